//! `--runtime-set` and `--runtime-remove`.

use crate::cli::question::AnswerFlags;
use crate::cli::ui;
use crate::engine::EngineKind;
use crate::error::{Error, Result};
use crate::files;
use crate::home::Home;
use crate::host::Host;

pub fn set(host: &Host, kind: EngineKind, answers: AnswerFlags) -> Result<()> {
    let home = Home::locate(host);
    if host.which(&kind.to_string()).is_none() {
        return Err(Error::new(format!("{kind} is not on PATH")).hint("install it first"));
    }
    if let Some(old) = files::read_text(&home.runtime_file())?
        && !answers.confirm(&format!("The engine is set to {}. Set it to {kind}?", old.trim()))?
    {
        return Ok(());
    }
    let _lock = home.lock()?;
    files::write(&home.runtime_file(), format!("{kind}\n"))?;
    ui::note(format_args!("clause now uses {kind}."));
    Ok(())
}

pub fn remove(home: &Home, answers: AnswerFlags) -> Result<()> {
    if !home.runtime_file().exists() {
        return Err(
            Error::new("no engine is set").hint("clause already prefers Podman, then Docker")
        );
    }
    if answers.confirm_typed("Forget the chosen engine?")? {
        fs_err::remove_file(home.runtime_file())?;
        ui::note("clause now prefers Podman, then Docker.");
    }
    Ok(())
}
