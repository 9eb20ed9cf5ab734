//! The host clipboard's image, given only just after the user has pressed the paste key.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::ServiceServer;
use crate::error::{Error, Result};
use crate::gateway::UserEvent;
use crate::gateway::notices::Notices;
use crate::host::Host;
use crate::protocol::Stream;

pub const PASTE_WINDOW: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(10);
pub const MAX_IMAGE_BYTES: usize = 32 << 20;
const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

const POWERSHELL_SCRIPT: &str = "Add-Type -AssemblyName System.Windows.Forms, System.Drawing; \
    $image = [Windows.Forms.Clipboard]::GetImage(); if ($image) { \
    $png = New-Object IO.MemoryStream; $image.Save($png, [Drawing.Imaging.ImageFormat]::Png); \
    [Console]::Out.Write([Convert]::ToBase64String($png.ToArray())) }";

/// A program of the host's that prints the clipboard's image.
#[derive(Clone)]
pub struct Clipboard {
    program: PathBuf,
    arguments: &'static [&'static str],
    encoding: Encoding,
    variables: BTreeMap<String, String>,
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Raw,
    Base64,
    /// The image is in hexadecimal, as in `«data PNGf89504E47…»`.
    AppleScript,
}

impl Clipboard {
    pub fn detect(host: &Host) -> Option<Self> {
        let set = |name| host.var(name).is_some();
        let osascript = &["-e", "the clipboard as «class PNGf»"][..];
        let powershell = &["-NoProfile", "-NonInteractive", "-Sta", "-Command", POWERSHELL_SCRIPT];
        let xclip = &["-selection", "clipboard", "-o", "-t", "image/png"];
        for (is_usable, program, arguments, encoding) in [
            (cfg!(target_os = "macos"), "osascript", osascript, Encoding::AppleScript),
            // WSL sets the display variables too, but offers no PNG through them.
            (set("WSL_DISTRO_NAME"), "powershell.exe", powershell, Encoding::Base64),
            (set("WAYLAND_DISPLAY"), "wl-paste", &["--type", "image/png"], Encoding::Raw),
            (set("DISPLAY"), "xclip", xclip, Encoding::Raw),
        ] {
            if is_usable && let Some(program) = host.which(program) {
                let variables = host.variables.clone();
                return Some(Self { program, arguments, encoding, variables });
            }
        }
        None
    }

    /// Returns `None` if the clipboard holds no image.
    async fn read(&self) -> Result<Option<Bytes>> {
        let mut child = Command::new(&self.program)
            .args(self.arguments)
            .env_clear()
            .envs(&self.variables)
            // It must not run in the workspace, where the container could leave something for it to
            // load.
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        // Hexadecimal doubles the size.
        let limit = 2 * MAX_IMAGE_BYTES + 64;
        let mut stdout = child.stdout.take().expect("stdout is piped").take(limit as u64);
        let mut output = Vec::new();
        (timeout(READ_TIMEOUT, stdout.read_to_end(&mut output)).await)
            .map_err(|_| Error::new(format!("{} did not answer", self.program.display())))??;
        let cut_short = output.len() == limit;
        let image = self.encoding.decode(output).unwrap_or_default();
        if cut_short || image.len() > MAX_IMAGE_BYTES {
            return Err(Error::new(format!("it is larger than {} MiB", MAX_IMAGE_BYTES >> 20)));
        }
        // xclip gives text when asked for an image, if text is what it has.
        Ok(image.starts_with(PNG_SIGNATURE).then(|| image.into()))
    }
}

impl Encoding {
    pub fn decode(self, output: Vec<u8>) -> Option<Vec<u8>> {
        match self {
            Self::Raw => Some(output),
            Self::Base64 => BASE64_STANDARD.decode(output.trim_ascii()).ok(),
            Self::AppleScript => {
                let text = str::from_utf8(&output).ok()?.trim();
                let digits = text.strip_prefix("«data PNGf")?.strip_suffix('»')?;
                let byte = |pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
                digits.as_bytes().chunks(2).map(byte).collect()
            }
        }
    }
}

pub struct Paste {
    clipboard: Clipboard,
    latest: Mutex<Option<Arc<Press>>>,
}

/// One press reads the clipboard once, however often the container asks.
struct Press {
    time: Instant,
    image: OnceCell<Option<Bytes>>,
}

impl Paste {
    pub fn new(clipboard: Clipboard) -> Self {
        Self { clipboard, latest: Mutex::default() }
    }

    pub fn key_pressed(&self, time: Instant) {
        *self.latest.lock().unwrap() = Some(Arc::new(Press { time, image: OnceCell::new() }));
    }

    pub async fn image(&self, now: Instant, notices: &Notices) -> Option<Bytes> {
        let press = self.latest.lock().unwrap().clone();
        let press = press.filter(|press| now.duration_since(press.time) <= PASTE_WINDOW)?;
        let read = || async {
            self.clipboard.read().await.unwrap_or_else(|error| {
                notices.always(&format!("cannot paste from the clipboard: {error}"));
                None
            })
        };
        press.image.get_or_init(read).await.clone()
    }
}

impl ServiceServer for Paste {
    fn serve<'a>(&'a self, mut stream: Stream, notices: &'a Notices) -> BoxFuture<'a, Option<()>> {
        Box::pin(async move {
            let image = self.image(Instant::now(), notices).await?;
            stream.write_all(&image).await.ok()
        })
    }

    fn hear(&self, event: UserEvent) {
        if let UserEvent::PasteKey = event {
            self.key_pressed(Instant::now());
        }
    }
}
