//! Says which control strings a container may send to the user's terminal.
//!
//! Terminals keep gaining strings that read the host's clipboard or files, or run its programs. So
//! this lists those that only draw, copy, notify or ask about the terminal itself.

use super::copies::Copies;
use crate::tty::ESCAPE;

/// tmux within tmux, and so on.
const MAX_WRAPPERS: usize = 4;
/// GNU screen drops a longer piece.
const SCREEN_PIECE: usize = 200;
const TERMINATOR: &str = "\x1b\\";
pub const TMUX: &str = "\x1bPtmux;";

const HARMLESS_COMMANDS: &[&[&str]] = &[
    // Titles, the current folder, links, the pointer's shape and the size of text.
    &["0", "1", "2", "7", "8", "22", "66"],
    // Colours: to set, to ask for, to reset and to stack.
    &["4", "5", "10", "11", "12", "13", "14", "17", "19", "21", "104", "105"],
    &["110", "111", "112", "113", "114", "117", "119", "30001", "30101"],
    // Notifications, progress, a tab's status and the marks around a prompt.
    &["99", "133", "633", "21337"],
];

/// Of iTerm2's, which WezTerm and others follow.
const HARMLESS_ITERM_COMMANDS: &[&str] = &[
    "Capabilities",
    "ClearScrollback",
    "Copy",
    "CopyToClipboard",
    "CurrentDir",
    "CursorShape",
    "EndCopy",
    "FileEnd",
    "FilePart",
    "HighlightCursorLine",
    "RemoteHost",
    "ReportCellSize",
    "RequestAttention",
    "SetBadgeFormat",
    "SetColors",
    "SetMark",
    "SetUserVar",
    "ShellIntegrationVersion",
];

/// What to send for one whole string, from its `ESC` to its terminator.
pub fn string(sequence: &str, copies: &mut Copies) -> String {
    let mut passed = String::new();
    for part in allowed_parts(sequence, 0, copies) {
        passed += &part;
        // GNU screen passes tmux's wrapper on too, but only up to the `ESC` of a terminator in it.
        // Text could then continue that `ESC`, so this has screen cancel it. Others ignore it.
        if part.contains("\x1b\x1b\\") {
            passed += "\x1bP\x18\x1b\\";
        }
    }
    passed
}

/// The same for a command that came in GNU screen's wrappers. It gets new ones.
pub fn through_screen(command: &str, copies: &mut Copies) -> Option<String> {
    let command = for_wrapper(&plain(command, copies)?);
    let (mut passed, mut length) = (String::from("\x1bP"), 0);
    for character in command.chars() {
        // Any other terminal reads each piece as a string. None knows one that starts with a capital.
        if length >= SCREEN_PIECE && character.is_ascii_uppercase() {
            passed += "\x1b\\\x1bP";
            length = 0;
        }
        passed.push(character);
        length += 1;
    }
    Some(passed + TERMINATOR)
}

/// Each sequence in one of tmux's wrappers is judged alone, and gets a wrapper of its own.
fn allowed_parts(sequence: &str, wrappers: usize, copies: &mut Copies) -> Vec<String> {
    let Some(wrapped) = sequence.strip_prefix(TMUX) else {
        return Vec::from_iter(plain(sequence, copies));
    };
    if wrappers == MAX_WRAPPERS {
        return Vec::new();
    }
    let inner = wrapped.strip_suffix(TERMINATOR).unwrap_or_default().replace("\x1b\x1b", "\x1b");
    let (mut parts, mut rest) = (Vec::new(), inner.as_str());
    while rest.starts_with('\x1b') {
        let first;
        (first, rest) = rest.split_at(first_length(rest));
        if is_string(first) {
            parts.extend(allowed_parts(first, wrappers + 1, copies));
        } else if first.bytes().skip(1).all(|byte| matches!(byte, b' '..=b'~')) {
            parts.push(first.into());
        }
    }
    let wrap = |part: &String| for_wrapper(part).replace('\x1b', "\x1b\x1b");
    parts.iter().map(|part| format!("{TMUX}{}{TERMINATOR}", wrap(part))).collect()
}

/// All but a control sequence and the two that save and restore the cursor count as one.
fn is_string(sequence: &str) -> bool {
    !matches!(sequence.as_bytes().get(1), Some(b'[' | b'7' | b'8'))
}

/// The length of the sequence with which a wrapper's contents start.
fn first_length(contents: &str) -> usize {
    if contents.starts_with(TMUX) {
        return contents.len();
    }
    let Some(end) = memchr::memchr2(ESCAPE, 0x07, &contents.as_bytes()[1..]) else {
        return contents.len();
    };
    match &contents.as_bytes()[1 + end..] {
        [0x07, ..] => end + 2,
        [ESCAPE, b'\\', ..] if is_string(contents) => end + 3,
        _ => end + 1,
    }
}

/// GNU screen passes on only the low byte of each character in a wrapper, which may start a string.
fn for_wrapper(text: &str) -> String {
    let starts_string = |character: char| {
        !character.is_ascii() && matches!(character as u8, ESCAPE | 0x90 | 0x9d | 0x9f)
    };
    text.replace(starts_string, "\u{fffd}")
}

/// Terminals disagree on which control characters a string ignores, so it goes on without any.
fn plain(sequence: &str, copies: &mut Copies) -> Option<String> {
    let (start, rest) = sequence.split_at_checked(2)?;
    let end = if rest.ends_with('\x07') && start == "\x1b]" { "\x07" } else { TERMINATOR };
    let body = rest.strip_suffix(end)?;
    if body.contains('\x1b') {
        return None;
    }
    let body = body.replace(char::is_control, "");
    let is_allowed = match start {
        "\x1b]" => allows_command(&body),
        "\x1bP" => allows_device_string(&body),
        "\x1b_" => allows_kitty_image(&body),
        _ => false,
    };
    if is_allowed && start == "\x1b]" {
        copies.see_command(&body);
    }
    is_allowed.then(|| format!("{start}{body}{end}"))
}

/// An operating system command (OSC).
pub fn allows_command(body: &str) -> bool {
    // A terminal that does not read UTF-8 takes this byte of a character for another command.
    if body.as_bytes().windows(2).any(|pair| pair[0] == 0x9d && pair[1].is_ascii_digit()) {
        return false;
    }
    let (number, rest) = body.split_once(';').unwrap_or((body, ""));
    match number {
        "9" => allows_conemu_command(rest),
        "52" => is_copy(rest),
        "777" => rest.starts_with("notify;"),
        "1337" => allows_iterm_command(rest),
        "5522" => is_kitty_copy(rest),
        _ => HARMLESS_COMMANDS.iter().any(|group| group.contains(&number)),
    }
}

/// This is a notification, unless it starts with a number. ConEmu's other numbers run programs and
/// macros, so only progress, the current folder and the prompt's mark pass.
fn allows_conemu_command(arguments: &str) -> bool {
    let first = arguments.split(';').next().unwrap_or_default();
    let is_number = !first.is_empty() && first.bytes().all(|byte| byte.is_ascii_digit());
    !is_number || matches!(first, "4" | "9" | "12")
}

/// `?` in place of the data asks for the clipboard, and `!` clears it.
fn is_copy(arguments: &str) -> bool {
    let Some((selections, data)) = arguments.split_once(';') else { return false };
    selections.bytes().all(|byte| byte.is_ascii_alphanumeric()) && (data == "!" || is_base64(data))
}

fn is_kitty_copy(arguments: &str) -> bool {
    let (metadata, data) = arguments.split_once(';').unwrap_or((arguments, ""));
    let is_other_key = |pair: &str| {
        let key = pair.split('=').next().unwrap_or_default();
        key != "type" && key.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let mut pairs = metadata.split(':');
    matches!(pairs.next(), Some("type=write" | "type=wdata" | "type=walias"))
        && pairs.all(is_other_key)
        && arguments.is_ascii()
        && is_base64(data)
}

fn allows_iterm_command(command: &str) -> bool {
    let (name, arguments) = command.split_once('=').unwrap_or((command, ""));
    if name != "File" && name != "MultipartFile" {
        return HARMLESS_ITERM_COMMANDS.contains(&name);
    }
    // A file that is not shown inline is saved on the host.
    let options = arguments.split(':').next().unwrap_or_default();
    let inline = options.split(';').filter(|option| option.trim_start().starts_with("inline"));
    options.is_ascii() && inline.eq(["inline=1"])
}

/// A device control string (DCS): a sixel image, a question about a setting or a capability, or
/// the old way to hold output back.
fn allows_device_string(body: &str) -> bool {
    let action = body.trim_start_matches(|character| matches!(character, '0'..='9' | ';'));
    let is_known = action.starts_with('q')
        || body.starts_with("$q")
        || body.starts_with("+q")
        || matches!(body, "=1s" | "=2s");
    is_known && body.is_ascii()
}

/// The key `t` says where the image is. With any value but `d`, the data names a file or shared
/// memory of the host's.
fn allows_kitty_image(body: &str) -> bool {
    let Some(command) = body.strip_prefix('G') else { return false };
    let (controls, data) = command.split_once(';').unwrap_or((command, ""));
    let is_harmless = |control: &str| match control.as_bytes() {
        [] => true,
        [b't', value @ ..] => value == b"=d",
        [key, b'=', value @ ..] => {
            key.is_ascii_alphabetic()
                && value.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
        }
        _ => false,
    };
    controls.split(',').all(is_harmless) && is_base64(data)
}

fn is_base64(data: &str) -> bool {
    data.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'='))
}
