//! The guest's small programs, which others inside start.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use tokio::signal::unix::{SignalKind, signal};

use crate::protocol::accept_patiently;
use crate::protocol::guest::{BROWSER_SOCKET, CLIPBOARD_SOCKET, LINK_OFFERED};

/// Stands in for a browser. It fails, so that its caller shows the link as well.
pub fn browser(args: &[String]) -> io::Result<u8> {
    let url = args.last().ok_or_else(|| io::Error::other("usage: browser URL"))?;
    offer(url)?;
    Err(io::Error::other(format!("open this in your own browser: {url}")))
}

/// Stands in for xdg-open.
pub fn open(args: &[String]) -> io::Result<u8> {
    let [url] = args else { return Err(io::Error::other("usage: xdg-open URL")) };
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return Err(io::Error::other("only http and https links open; serve a file, or name it"));
    }
    if !offer(url).unwrap_or(false) {
        return Err(io::Error::other(format!("open this in your own browser: {url}")));
    }
    eprintln!("clause: the user can open this from the panel: {url}");
    Ok(0)
}

/// Whether the host has put the link in its panel.
fn offer(url: &str) -> io::Result<bool> {
    let (mut host, mut answer) = (UnixStream::connect(BROWSER_SOCKET)?, Vec::new());
    host.write_all(url.as_bytes())?;
    host.shutdown(Shutdown::Write)?;
    host.read_to_end(&mut answer)?;
    Ok(answer == LINK_OFFERED)
}

/// Stands in for xclip, so that Claude's paste key can fetch an image from the host's clipboard.
pub fn clipboard(args: &[String]) -> io::Result<u8> {
    let Some(output) = clipboard_output(args, CLIPBOARD_SOCKET.as_ref())? else { return Ok(1) };
    unbuffered_stdout()?.write_all(&output).map(|()| 0)
}

pub fn clipboard_output(args: &[String], socket: &Path) -> io::Result<Option<Vec<u8>>> {
    let has = |words: &[&str]| args.iter().any(|arg| words.contains(&arg.as_str()));
    let mut image = Vec::new();
    if has(&["TARGETS", "image/png"]) && has(&["-o", "-out"]) {
        UnixStream::connect(socket)?.read_to_end(&mut image)?;
    }
    let found = Some(image).filter(|image| !image.is_empty());
    Ok(found.map(|image| if has(&["TARGETS"]) { b"TARGETS\nimage/png\n".into() } else { image }))
}

/// Joins stdin and stdout to a host and port, through the gateway's proxy.
pub fn tunnel(
    args: &[String],
    mut input: impl Read + Send + 'static,
    mut output: impl Write,
    mut errors: impl Write,
) -> io::Result<u8> {
    let [proxy_port, host, port] = args else {
        return Err(io::Error::other("usage: tunnel PROXY_PORT HOST PORT"));
    };
    let host = if host.contains(':') { &format!("[{host}]") } else { host };
    let mut proxy = TcpStream::connect(loopback(proxy_port)?)?;
    proxy.set_nodelay(true)?;
    proxy.write_all(format!("CONNECT {host}:{port} HTTP/1.1\r\n\r\n").as_bytes())?;
    let (mut reply, mut head) = (BufReader::new(proxy.try_clone()?), String::new());
    while reply.read_line(&mut head)? > 2 {}
    if head.split(' ').nth(1) != Some("200") {
        io::copy(&mut reply, &mut errors)?;
        return Ok(1);
    }
    // Through `dyn`, or `copy` would splice, which locks ssh's pipe while it waits for the socket.
    std::thread::spawn(move || {
        io::copy(&mut input as &mut dyn Read, &mut proxy).and(proxy.shutdown(Shutdown::Write))
    });
    io::copy(&mut reply as &mut dyn Read, &mut output)?;
    Ok(0)
}

fn loopback(port: &str) -> io::Result<(Ipv4Addr, u16)> {
    Ok((Ipv4Addr::LOCALHOST, port.parse().map_err(io::Error::other)?))
}

pub fn unbuffered_stdout() -> io::Result<std::fs::File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

/// For a CLI in a sandbox with no network, which can dial an address but not a socket's path.
pub async fn bridge(args: &[String]) -> io::Result<u8> {
    let [socket, port, program, args @ ..] = args else {
        return Err(io::Error::other("usage: bridge SOCKET PORT COMMAND..."));
    };
    let (listener, socket) =
        (tokio::net::TcpListener::bind(loopback(port)?).await?, socket.clone());
    tokio::spawn(async move {
        loop {
            let (mut inside, _) = accept_patiently(|| listener.accept()).await;
            let socket = socket.clone();
            tokio::spawn(async move {
                inside.set_nodelay(true)?;
                let mut outside = tokio::net::UnixStream::connect(socket).await?;
                tokio::io::copy_bidirectional(&mut inside, &mut outside).await
            });
        }
    });
    let mut changes = signal(SignalKind::child())?;
    let mut child = std::process::Command::new(program).args(args).spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().unwrap_or(128 + status.signal().unwrap_or_default()) as u8);
        }
        changes.recv().await;
    }
}
