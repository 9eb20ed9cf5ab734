//! Stands in for the programs with which git signs, and has the host do it.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::protocol::guest::{MAX_SIGNED_BYTES, SIGN_SOCKET, Signed};

/// The key that the arguments name is ignored: the host chooses it.
pub fn run(args: &[String]) -> io::Result<u8> {
    let words: Vec<&str> = args.iter().map(String::as_str).collect();
    match words[..] {
        ["-Y", "sign", .., file] => fs::write(format!("{file}.sig"), sign(File::open(file)?)?)?,
        [.., "-bsau", _] => {
            super::helpers::unbuffered_stdout()?.write_all(sign(io::stdin())?.as_bytes())?;
            // Git looks for this among gpg's status lines.
            eprintln!("\n[GNUPG:] SIG_CREATED ");
        }
        // Checking a signature needs no secret.
        _ => {
            let program = if words.first() == Some(&"-Y") { "ssh-keygen" } else { "gpg" };
            let cause = Command::new(program).args(args).exec();
            let message = format!("cannot run {program} to check a signature: {cause}");
            return Err(io::Error::other(message));
        }
    }
    Ok(0)
}

fn sign(input: impl Read) -> io::Result<String> {
    let mut object = Vec::new();
    if input.take(MAX_SIGNED_BYTES as u64 + 1).read_to_end(&mut object)? > MAX_SIGNED_BYTES {
        return Err(io::Error::other("the host signs at most 1 MiB: shorten the message"));
    }
    let mut host = UnixStream::connect(SIGN_SOCKET)?;
    host.write_all(&object)?;
    host.shutdown(Shutdown::Write)?;
    let answer: Signed = serde_json::from_reader(io::BufReader::new(host))?;
    answer.map_err(io::Error::other)
}
