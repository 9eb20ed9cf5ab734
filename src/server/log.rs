//! One line of JSON for each event. Nothing that a client or a model wrote goes in.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use serde_json::{Value, json};

use crate::error::{Context, OrLog, Result};
use crate::observer::Observer;

/// Past this the file is set aside, in place of the one that was set aside before.
const MAX_BYTES: u64 = 8 << 20;

pub struct ServerLog {
    path: PathBuf,
    file: Mutex<File>,
    also_to_stderr: bool,
}

impl ServerLog {
    pub fn open(path: PathBuf, also_to_stderr: bool) -> Result<Self> {
        Ok(Self { file: Mutex::new(append_to(&path)?), path, also_to_stderr })
    }

    pub fn older_half(path: &Path) -> PathBuf {
        path.with_extension("log.1")
    }

    /// Lets go of the caller's terminal or pipes. A panic then goes to the log.
    pub fn capture_stdio(&self) -> Result<()> {
        let file = self.file.lock().unwrap();
        let redirect = rustix::stdio::dup2_stderr(&*file).and(rustix::stdio::dup2_stdout(&*file));
        Ok(redirect.map_err(std::io::Error::from)?)
    }

    pub fn info(&self, message: &str, fields: Value) {
        self.write("info", message, fields);
    }

    pub fn warn(&self, message: &str, fields: Value) {
        self.write("warn", message, fields);
    }

    /// A full disk stops no request.
    fn write(&self, level: &str, message: &str, fields: Value) {
        let time = format!("{:.3}", jiff::Timestamp::now());
        let mut line = json!({ "ts": time, "level": level, "msg": message });
        for (name, value) in fields.as_object().into_iter().flatten() {
            if !value.is_null() {
                line[name] = value.clone();
            }
        }
        let line = format!("{line}\n");
        let mut file = self.file.lock().unwrap();
        if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES)
            && fs_err::rename(&self.path, Self::older_half(&self.path)).is_ok()
            && let Ok(fresh) = append_to(&self.path)
        {
            *file = fresh;
        }
        file.write_all(line.as_bytes()).or_log("write the request log");
        if self.also_to_stderr {
            std::io::stderr().write_all(line.as_bytes()).ok();
        }
    }
}

impl Observer for ServerLog {
    fn notice(&self, line: &str) {
        self.warn(line, json!({}));
    }
}

fn append_to(path: &Path) -> Result<File> {
    let opened = File::options().create(true).append(true).mode(0o600).open(path);
    opened.context(format_args!("cannot open {}", path.display()))
}

/// A request's line, which is written when this is dropped: also if the client left.
pub struct RequestLog {
    log: Arc<ServerLog>,
    route: String,
    started: Instant,
    ending: Mutex<(u16, Option<&'static str>)>,
    warm: OnceLock<bool>,
}

impl RequestLog {
    /// The status that other servers log for a client that left.
    const LEFT: (u16, Option<&'static str>) = (499, Some("client_left"));

    pub fn new(log: Arc<ServerLog>, route: String) -> Self {
        let (started, ending) = (Instant::now(), Mutex::new(Self::LEFT));
        Self { log, route, started, ending, warm: Default::default() }
    }

    pub fn ended(&self, status: u16, code: Option<&'static str>) {
        *self.ending.lock().unwrap() = (status, code);
    }

    /// Whether the pool had something ready for it.
    pub fn started<T>(&self, from_pool: Option<T>) -> Option<T> {
        self.warm.get_or_init(|| from_pool.is_some());
        from_pool
    }
}

impl Drop for RequestLog {
    fn drop(&mut self) {
        let (status, code) = *self.ending.lock().unwrap();
        let (route, warm, time) =
            (&self.route, self.warm.get(), self.started.elapsed().as_millis());
        let fields =
            json!({ "route": route, "status": status, "code": code, "warm": warm, "ms": time });
        self.log.write(if status < 500 { "info" } else { "warn" }, "request", fields);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_is_set_aside() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("server.log");
        File::create(&path).unwrap().set_len(MAX_BYTES + 1).unwrap();
        ServerLog::open(path.clone(), false).unwrap().info("next", json!({}));
        assert_eq!(ServerLog::older_half(&path).metadata().unwrap().len(), MAX_BYTES + 1);
        let line: Value = serde_json::from_slice(&fs_err::read(path).unwrap()).unwrap();
        assert_eq!(line["msg"], "next");
    }
}
