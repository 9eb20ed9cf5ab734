//! Commands in a running container.

use std::collections::BTreeMap;
use std::time::Duration;

use bollard::models::ExecConfig;
use bollard::query_parameters::ResizeExecOptions;

use super::{Attached, Engine};
use crate::error::Result;

/// An exec's detach keys cannot be turned off, and the default's first is Ctrl-P, which Claude
/// uses. The engine holds back only the first key, and nobody types the whole.
const DETACH_KEYS: &str = "ctrl-^,ctrl-],ctrl-^,ctrl-],ctrl-^,ctrl-@,ctrl-^,ctrl-]";

pub struct ExecSpec {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub user: String,
    pub workdir: String,
    pub tty: bool,
}

pub struct Exec {
    engine: Engine,
    id: String,
}

impl Engine {
    pub async fn exec(&self, container: &str, spec: ExecSpec) -> Result<(Exec, Attached)> {
        let config = ExecConfig {
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            detach_keys: Some(DETACH_KEYS.into()),
            tty: Some(spec.tty),
            env: Some(spec.env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            cmd: Some(spec.argv),
            user: Some(spec.user),
            working_dir: Some(spec.workdir),
            ..Default::default()
        };
        let created = self.api().await?.create_exec(container, config).await;
        let id = created.map_err(|cause| self.failure("run a command", cause))?.id;
        let body = format!(r#"{{"Detach":false,"Tty":{}}}"#, spec.tty);
        let attached = self.hijack(&format!("/exec/{id}/start"), &body, spec.tty).await?;
        Ok((Exec { engine: self.clone(), id }, attached))
    }
}

impl Exec {
    /// A failure means that the command has just ended, which its output will show.
    pub async fn resize(&self, rows: u16, columns: u16) {
        let size = ResizeExecOptions { h: rows.into(), w: columns.into() };
        if let Ok(api) = self.engine.api().await {
            api.resize_exec(&self.id, size).await.ok();
        }
    }

    /// Call it once the output has ended. `None` if the container went first.
    pub async fn exit_code(&self) -> Result<Option<u8>> {
        let mut pause = Duration::from_millis(1);
        loop {
            let inspected = self.engine.api().await?.inspect_exec(&self.id).await;
            match self.engine.if_found("report the command's status", inspected)? {
                Some(state) if state.running == Some(true) => tokio::time::sleep(pause).await,
                state => return Ok(state.and_then(|state| state.exit_code).map(|code| code as u8)),
            }
            pause = (pause * 2).min(Duration::from_millis(200));
        }
    }
}
