//! A terminal for a command.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use rustix::termios::{self, InputModes, OptionalActions, Winsize};

use crate::protocol::process::Size;

const TERMINFO: [&str; 3] = ["/usr/share/terminfo", "/lib/terminfo", "/etc/terminfo"];

/// The guest's end, and the command's.
pub fn open(size: Size) -> io::Result<(OwnedFd, OwnedFd)> {
    let own = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
    unlockpt(&own)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let other = rustix::fs::open(ptsname(&own, Vec::new())?, flags, Mode::empty())?;
    // So that Backspace takes a whole character.
    let mut modes = termios::tcgetattr(&other)?;
    modes.input_modes |= InputModes::IUTF8;
    termios::tcsetattr(&other, OptionalActions::Now, &modes)?;
    resize(&own, size);
    Ok((own, other))
}

pub fn resize(terminal: impl AsFd, Size { rows, columns }: Size) {
    let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    termios::tcsetwinsize(terminal, size).ok();
}

/// The user's kind of terminal if the image describes it, else one that every image does.
pub fn known_kind(wanted: Option<&String>) -> &str {
    let described = |name: &&String| {
        let initial = name.get(..1).unwrap_or_default();
        TERMINFO.iter().any(|folder| Path::new(folder).join(initial).join(name).is_file())
    };
    wanted.filter(described).map_or("xterm-256color", String::as_str)
}

/// Makes the command the foreground job of the terminal on its stdout.
///
/// The kernel ignores Ctrl-Z for a job whose parent is outside its session. So the child stays
/// behind as that parent, as a shell would: it stops when the job stops, and ends as the job ends.
#[allow(unsafe_code)]
pub fn run_as_job(command: &mut std::process::Command) -> io::Result<()> {
    let names = std::fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
    let highest = names.filter_map(|name| name.to_str()?.parse().ok()).max().unwrap_or(0);
    // Starting the command opens a few more.
    let descriptors = 3..highest + 16;
    // SAFETY: the guest has one thread, and all of these calls may be made after a fork.
    unsafe {
        command.pre_exec(move || {
            rustix::process::setsid()?;
            rustix::process::ioctl_tiocsctty(rustix::stdio::stdout())?;
            let job = libc::fork();
            if job < 0 {
                return Err(io::Error::last_os_error());
            }
            if job == 0 {
                libc::setpgid(0, 0);
                libc::signal(libc::SIGTTOU, libc::SIG_IGN);
                libc::tcsetpgrp(1, libc::getpid());
                libc::signal(libc::SIGTTOU, libc::SIG_DFL);
                return Ok(());
            }
            libc::signal(libc::SIGTERM, libc::SIG_DFL);
            for descriptor in descriptors.clone() {
                libc::close(descriptor);
            }
            loop {
                let mut status = 0;
                if libc::waitpid(job, &mut status, libc::WUNTRACED) != job {
                    continue;
                }
                if libc::WIFEXITED(status) {
                    libc::_exit(libc::WEXITSTATUS(status));
                } else if libc::WIFSIGNALED(status) {
                    libc::_exit(128 + libc::WTERMSIG(status));
                }
                libc::kill(libc::getpid(), libc::SIGSTOP);
                libc::kill(-job, libc::SIGCONT);
            }
        });
    }
    Ok(())
}
