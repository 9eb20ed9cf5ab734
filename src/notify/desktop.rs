//! The program that shows a popup on each kind of desktop.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::Popup;
use crate::error::{Error, Result};
use crate::home::commands::HostCommands;
use crate::host::Host;

/// Other sessions' popups wait meanwhile.
const TIME_LIMIT: Duration = Duration::from_secs(15);

const BUS_CALL: &str = "busctl --user -- call org.freedesktop.Notifications \
    /org/freedesktop/Notifications org.freedesktop.Notifications Notify susssasa{sv}i clause 0";
const APPLE_SCRIPT: &str = "on run argv\n\
    display notification (item 3 of argv) with title (item 1 of argv) subtitle (item 2 of argv)\nend run";
/// Windows shows a toast only for a program that it knows, so this one passes as PowerShell's.
const POWERSHELL_SCRIPT: &str = "\
    $manager = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]; \
    $toast = $manager::GetTemplateContent('ToastText02'); \
    foreach ($line in @($toast.GetElementsByTagName('text'))) { \
    $text = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String([Console]::In.ReadLine())); \
    [void]$line.AppendChild($toast.CreateTextNode($text)) }; \
    $manager::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\\WindowsPowerShell\\v1.0\\powershell.exe')\
    .Show([Windows.UI.Notifications.ToastNotification]::new($toast))";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DesktopProgram {
    AppleScript,
    PowerShell,
    NotifySend,
    /// systemd's, for a desktop that lacks libnotify's program.
    BusControl,
}

/// One run of it. Only `command` is ever read as more than text.
#[derive(Debug, PartialEq)]
struct Call {
    command: Vec<&'static str>,
    texts: Vec<String>,
    input: String,
}

impl DesktopProgram {
    pub fn find(host: &Host) -> Option<Self> {
        let has_screen = host.var("DISPLAY").or(host.var("WAYLAND_DISPLAY")).is_some();
        let has_bus = host.var("DBUS_SESSION_BUS_ADDRESS").is_some();
        for (is_usable, name, program) in [
            (cfg!(target_os = "macos"), "osascript", Self::AppleScript),
            // WSL sets the display variables too, but nothing there shows notifications.
            (host.var("WSL_DISTRO_NAME").is_some(), "powershell.exe", Self::PowerShell),
            (has_screen || has_bus, "notify-send", Self::NotifySend),
            (has_screen, "busctl", Self::BusControl),
        ] {
            if is_usable && host.which(name).is_some() {
                return Some(program);
            }
        }
        None
    }

    pub async fn show(self, commands: &HostCommands, popup: Popup) -> Result<()> {
        let Call { command, texts, input } = self.call(popup);
        let command = Vec::from_iter(command.into_iter().map(String::from));
        let running = commands.output_with_texts(&command, texts, input.as_bytes());
        let ended = tokio::time::timeout(TIME_LIMIT, running).await;
        ended.map_err(|_| Error::new(format!("{} did not answer", command[0])))?.map(drop)
    }

    fn call(self, Popup { title, body }: Popup) -> Call {
        // Linux's desktops read a body as markup, with links and images.
        let escaped = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let (command, texts, input) = match self {
            Self::AppleScript => {
                (vec!["osascript", "-e", APPLE_SCRIPT, "clause"], vec![title, body], String::new())
            }
            Self::PowerShell => (
                vec![
                    "powershell.exe",
                    "-NoProfile",
                    "-NonInteractive",
                    "-Command",
                    POWERSHELL_SCRIPT,
                ],
                Vec::new(),
                [title, body].map(|text| BASE64_STANDARD.encode(text) + "\n").concat(),
            ),
            // It turns C's escapes in a body into characters.
            Self::NotifySend => (
                vec!["notify-send", "--app-name=clause", "--"],
                vec![title, escaped.replace('\\', "\\\\")],
                String::new(),
            ),
            // No icon, then no actions, no hints and the usual time.
            Self::BusControl => (
                BUS_CALL.split(' ').collect(),
                ["", &title, &escaped, "0", "0", "-1"].map(String::from).into(),
                String::new(),
            ),
        };
        Call { command, texts, input }
    }
}

#[cfg(test)]
mod tests {
    use super::DesktopProgram::*;
    use super::*;

    #[test]
    fn a_sessions_text_is_never_part_of_a_script_or_of_markup() {
        let (title, body) = ("-u \"a\" $(b)", r"<a href='x'>\074&");
        let call = |program: DesktopProgram| program.call(Popup::new(title, body));
        assert_eq!(call(AppleScript).texts, [title, body]);
        assert_eq!(call(NotifySend).texts, [title, r"&lt;a href='x'&gt;\\074&amp;"]);
        assert_eq!(call(NotifySend).command.last(), Some(&"--"));
        assert_eq!(call(BusControl).texts[1..3], [title, r"&lt;a href='x'&gt;\074&amp;"]);
        let Call { texts, input, .. } = call(PowerShell);
        let lines = input.lines().map(|line| BASE64_STANDARD.decode(line).unwrap());
        assert_eq!(Vec::from_iter(lines), [title.as_bytes(), body.as_bytes()]);
        assert!(texts.is_empty());
    }
}
