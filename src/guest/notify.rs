//! Stands in for `notify-send`. Only the summary and the body go to the host.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use crate::protocol::guest::NOTIFY_SOCKET;

const MAX_CHARS: usize = 300;
const WITH_VALUES: &str = "-A --action -a --app-name -c --category -h --hint -i --icon \
    -n --app-icon -r --replace-id -t --expire-time -u --urgency";

pub fn run(args: &[String]) -> io::Result<u8> {
    let texts = texts(args).ok_or_else(|| io::Error::other("usage: notify-send SUMMARY [BODY]"))?;
    let mut host = UnixStream::connect(NOTIFY_SOCKET)?;
    host.write_all(&serde_json::to_vec(&texts)?)?;
    host.shutdown(Shutdown::Write)?;
    io::copy(&mut host, &mut io::sink()).map(|_| 0)
}

fn texts(args: &[String]) -> Option<[String; 2]> {
    let (mut words, mut plain) = (args.iter(), Vec::new());
    while let Some(word) = words.next() {
        if word == "--" {
            plain.extend(words.by_ref());
        } else if WITH_VALUES.split(' ').any(|option| option == word) {
            words.next();
        } else if !word.starts_with('-') {
            plain.push(word);
        }
    }
    let short = |text: &&String| text.chars().take(MAX_CHARS).collect();
    Some([short(plain.first()?), plain.get(1).map(short).unwrap_or_default()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_left_out_wherever_they_stand() {
        let read = |line: &str| texts(&Vec::from_iter(line.split(' ').map(String::from)));
        assert_eq!(read("-u low Claude --icon=x done -t 5").unwrap(), ["Claude", "done"]);
        assert_eq!(read("-e -- -a").unwrap(), ["-a", ""]);
        assert_eq!(read("-i x"), None);
    }
}
