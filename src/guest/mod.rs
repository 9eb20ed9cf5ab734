//! All of clause that runs inside: the container's main process, and its helpers.
//!
//! It needs nothing from the image, holds no policy, and is not trusted. It is also built on its
//! own, so it uses only `protocol` and `files::three_way`. It looks up no name and no account
//! through the C library, which would load the image's modules.

mod account;
mod changed;
mod children;
mod docker;
#[cfg(target_os = "linux")]
mod engine;
mod files;
mod first_process;
pub mod helpers;
mod hook;
mod host_ports;
mod init;
mod links;
mod mounts;
mod network;
mod notify;
pub mod ports;
mod pty;
mod reclaim;
mod records;
mod run;
mod seed;
mod sign;
mod survey;
mod trust;
pub mod uplink;
mod worktrees;

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::protocol::guest::{PROGRAM, Role};

static CHECKED: AtomicBool = AtomicBool::new(false);

/// Whether this program calls [`run_if_inside`], and so can be the guest.
pub fn has_checked() -> bool {
    CHECKED.load(Ordering::Relaxed)
}

/// Returns at once, unless this program was started from the guest's folder.
pub fn run_if_inside() {
    CHECKED.store(true, Ordering::Relaxed);
    let mut words = std::env::args_os();
    if words.next().is_none_or(|program| program != PROGRAM) {
        return;
    }
    let started_by = words.next().unwrap_or_default();
    let name = Path::new(&started_by).file_name().unwrap_or_default();
    let args: Vec<String> = words.map(|word| word.to_string_lossy().into()).collect();
    let work = async {
        // Before `main`, Rust has not yet turned this signal into an error.
        let _pipe = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::pipe())?;
        match Role::ALL.into_iter().find(|role| name == role.name()) {
            Some(Role::Init) => init::run(&args).await,
            Some(Role::Browser) => helpers::browser(&args),
            Some(Role::Open) => helpers::open(&args),
            Some(Role::Clipboard) => helpers::clipboard(&args),
            Some(Role::Tunnel) => {
                helpers::tunnel(&args, io::stdin(), helpers::unbuffered_stdout()?, io::stderr())
            }
            Some(Role::Bridge) => helpers::bridge(&args).await,
            Some(Role::Seed) => seed::run(&args),
            Some(Role::Reclaim) => reclaim::run(&args),
            Some(Role::Sign) => sign::run(&args),
            Some(Role::Survey) => survey::run(&args),
            Some(Role::Hook) => Ok(hook::run()),
            Some(Role::Notify) => notify::run(&args),
            #[cfg(target_os = "linux")]
            Some(Role::Engine) => engine::run(&args).await,
            #[cfg(target_os = "linux")]
            Some(Role::MapIds) => engine::map_ids(),
            #[cfg(target_os = "linux")]
            Some(Role::Runc) => engine::runc(&args),
            #[cfg(target_os = "linux")]
            Some(Role::DockerProxy) => engine::docker_proxy(&args).await,
            _ => Err(io::Error::other("this is clause's guest, which clause starts")),
        }
    };
    // One thread, so that a fork is safe and the limit on processes is the user's to spend.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let code = runtime.and_then(|runtime| runtime.block_on(work)).unwrap_or_else(|cause| {
        eprintln!("clause: {cause}");
        1
    });
    std::process::exit(code.into());
}
