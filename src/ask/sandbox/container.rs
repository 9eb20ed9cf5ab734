//! The `container` tier: a sealed session of the profile's image.

use std::path::Path;

use super::{Sealed, unavailable};
use crate::ask::access::Access;
use crate::ask::adapter::{CliJob, Inside};
use crate::ask::builder::AskConfig;
use crate::ask::deadline::Deadline;
use crate::ask::error::Result;
use crate::ask::{Adapter, Error, ErrorKind};
use crate::plan::Isolation;
use crate::plan::guest::SEALED_HOME;
use crate::protocol::guest::BROKER_PORT;
use crate::protocol::process::Command;
use crate::{claude_names, text};

pub async fn start(
    config: &AskConfig,
    job: &CliJob<'_>,
    access: Access,
    deadline: &mut Deadline,
) -> Result<Sealed> {
    let session = super::open(config, Isolation::Container, &access, deadline).await?;
    let broker = format!("http://127.0.0.1:{BROKER_PORT}");
    let launch = job.launch(&Inside::new(SEALED_HOME, &access, &session, &broker));
    let argv = [program(config)].into_iter().chain(launch.args);
    let command = Command { env: launch.env, ..Command::new(argv) };
    let spawn = async {
        for (name, contents) in &launch.files {
            session.write_file(&Path::new(SEALED_HOME).join(name), contents).await?;
        }
        session.spawn(command.clone()).await
    };
    let process = deadline.limit(async { spawn.await.map_err(unavailable) }).await?;
    Ok(Sealed::new(process, session, access, command))
}

fn program(config: &AskConfig) -> String {
    config.binary.as_ref().map_or(config.adapter.to_string(), |path| path.display().to_string())
}

pub fn lacks_program(config: &AskConfig) -> Error {
    let package = match config.adapter {
        Adapter::Claude => claude_names::NPM_PACKAGE,
        Adapter::Codex => "@openai/codex",
        Adapter::Gemini => "@google/gemini-cli",
        Adapter::OpenCode => "opencode-ai",
    };
    let (image, program) = (config.setup.profile.image(), text::printable(&program(config)));
    let error = ErrorKind::Cli.error(format!("the image '{image}' has no {program}"));
    error.hint(match config.binary {
        Some(_) => {
            "here --binary is a path in the image; for one on this machine, use --sandbox os".into()
        }
        None => format!(
            "add `RUN npm install --global {package}` to a profile's Containerfile, and build it"
        ),
    })
}
