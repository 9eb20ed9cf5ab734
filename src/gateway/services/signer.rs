//! Signs a container's commits and tags with the user's key, which stays on the host.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::ServiceServer;
use crate::error::{Error, Result};
use crate::files::{self, Untrusted};
use crate::gateway::notices::Notices;
use crate::home::commands::HostCommands;
use crate::host::Host;
use crate::protocol::Stream;
use crate::protocol::guest::{MAX_SIGNED_BYTES, Signed};
use crate::text;
use crate::workspace::{HostGit, OwnCommitter, Signing, SigningKey};

const READ_LIMIT: Duration = Duration::from_secs(10);
const MAX_SIGNATURE_BYTES: u64 = 64 << 10;

const NOT_AN_OBJECT: &str = "the host signs only commits and tags";
const FAILED: &str = "the host could not sign this, and tells the user why when the session ends. \
    Their key may be missing or locked: ask them to check it on the host, then try again";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignerSpec {
    pub signing: Signing,
    /// Nothing is signed in anyone else's name.
    pub committer: OwnCommitter,
    /// The folder whose git settings count.
    pub workspace: PathBuf,
}

pub struct Signer {
    signing: Signing,
    committer: OwnCommitter,
    /// It serves [`SigningKey::SshDefault`], and stays out of the plan since it may hold a secret.
    default_key_command: Vec<String>,
    commands: HostCommands,
    /// It signs one thing at a time, since the program may ask the user for a touch or a PIN.
    turn: Mutex<()>,
}

impl ServiceServer for Signer {
    fn serve<'a>(&'a self, stream: Stream, notices: &'a Notices) -> BoxFuture<'a, Option<()>> {
        Box::pin(self.answer(stream, notices))
    }
}

impl Signer {
    pub fn new(spec: &SignerSpec, host: &Host, writable: &[PathBuf]) -> Self {
        let default_key_command = HostGit::read(host, &spec.workspace).default_key_command();
        let mut host = host.clone();
        // What is typed on that terminal goes to the container, so no passphrase may be asked for there.
        host.variables.remove("GPG_TTY");
        let commands = HostCommands::new(&host, writable);
        let (signing, committer) = (spec.signing.clone(), spec.committer.clone());
        Self { signing, committer, default_key_command, commands, turn: Mutex::default() }
    }

    async fn answer(&self, mut stream: Stream, notices: &Notices) -> Option<()> {
        let answer: Signed = {
            let _turn = self.turn.lock().await;
            let mut object = Vec::new();
            let mut limited = (&mut stream).take(MAX_SIGNED_BYTES as u64 + 1);
            timeout(READ_LIMIT, limited.read_to_end(&mut object)).await.ok()?.ok()?;
            self.judge_and_sign(&object, notices).await
        };
        stream.write_all(&serde_json::to_vec(&answer).ok()?).await.ok()
    }

    async fn judge_and_sign(&self, object: &[u8], notices: &Notices) -> Signed {
        let who = if object.len() > MAX_SIGNED_BYTES { None } else { committer_or_tagger(object) };
        let Some(who) = who else {
            notices.once("refused to sign something that is neither a commit nor a tag".into());
            return Err(NOT_AN_OBJECT.into());
        };
        if !self.committer.is(&who) {
            let who = text::shortened(&text::printable(&who), 200);
            notices.once(format!(
                "refused to sign as {who}; if that is you, say so in your own git configuration, \
                 as with an includeIf for this folder"
            ));
            let own = self.committer.describe();
            return Err(format!("the host signs only as the user, {own}, and not as {who}"));
        }
        self.sign(object).await.map_err(|error| {
            notices.once(format!("cannot sign for git: {}", error.with_hints("; ")));
            FAILED.into()
        })
    }

    async fn sign(&self, object: &[u8]) -> Result<String> {
        let Signing { program, key } = &self.signing;
        let signature = match key {
            SigningKey::OpenPgp(id) => {
                let argv = [program, "--status-fd=2", "-bsau", id].map(String::from);
                self.commands.output(&argv, object).await?
            }
            SigningKey::SshFile(path) => self.sign_by_ssh(object, Some(path), "").await?,
            SigningKey::SshAgent(public) => self.sign_by_ssh(object, None, public).await?,
            SigningKey::SshDefault => {
                let listed = self.commands.output(&self.default_key_command, b"").await?;
                let listed = text::decode(&listed);
                let public = listed.lines().next().and_then(SigningKey::literal);
                let public =
                    public.ok_or_else(|| Error::new("gpg.ssh.defaultKeyCommand printed no key"))?;
                self.sign_by_ssh(object, None, public).await?
            }
        };
        armoured(&text::decode(&signature), if key.is_ssh() { "SSH" } else { "PGP" })
            .ok_or_else(|| Error::new(format!("{program} gave no signature")))
    }

    /// Works through files, as git does, since a password manager's program takes nothing else.
    async fn sign_by_ssh(
        &self,
        object: &[u8],
        key_file: Option<&str>,
        public: &str,
    ) -> Result<Vec<u8>> {
        let (commands, object, public) =
            (self.commands.clone(), object.to_vec(), public.to_owned());
        let folder = files::off_thread(move || {
            let folder = tempfile::tempdir()?;
            commands.exposure.check(folder.path())?;
            fs_err::write(folder.path().join("object"), object)?;
            fs_err::write(folder.path().join("key.pub"), public)?;
            Ok(folder)
        })
        .await?;
        let at = |name| Path::join(folder.path(), name).display().to_string();
        let mut argv =
            [&self.signing.program, "-Y", "sign", "-n", "git", "-f"].map(String::from).to_vec();
        match key_file {
            Some(path) => argv.push(path.into()),
            None => argv.extend([at("key.pub"), "-U".into()]),
        }
        argv.push(at("object"));
        self.commands.output(&argv, b"").await?;
        let signature = Untrusted::open(folder.path())?.read("object.sig", MAX_SIGNATURE_BYTES)?;
        Ok(signature.unwrap_or_default())
    }
}

/// Cuts out the signature alone, so that nothing else which a wrapper prints reaches the container.
fn armoured(output: &str, kind: &str) -> Option<String> {
    let end = format!("-----END {kind} SIGNATURE-----");
    let rest = &output[output.find(&format!("-----BEGIN {kind} SIGNATURE-----"))?..];
    Some(format!("{}{end}\n", &rest[..rest.find(&end)?]))
}

/// Returns `NAME <ADDRESS>`, or `None` if the object is neither a commit nor a tag.
///
/// An OpenPGP signature does not say what it is for, so this alone keeps the key from signing an
/// archive or a push certificate. Text that a reader takes past a commit's header still passes.
fn committer_or_tagger(object: &[u8]) -> Option<String> {
    if object.contains(&0) {
        return None;
    }
    let text = String::from_utf8_lossy(object);
    let (head, _message) = text.split_once("\n\n")?;
    let mut lines = head.split('\n').peekable();
    let mut take = |name: &str| {
        let line = lines.next_if(|line| line.split_once(' ').is_some_and(|(it, _)| it == name))?;
        Some(&line[name.len() + 1..])
    };
    let (is_valid, who) = if let Some(tree) = take("tree") {
        let has_ids = is_id(tree) && std::iter::from_fn(|| take("parent")).all(is_id);
        (has_ids && person(take("author")?).is_some(), person(take("committer")?)?)
    } else {
        let (id, kind, name) = (take("object")?, take("type")?, take("tag")?);
        let is_kind = ["commit", "tag", "tree", "blob"].contains(&kind);
        (is_id(id) && is_kind && !name.is_empty(), person(take("tagger")?)?)
    };
    // Others may follow, such as `encoding` and the lines of a `mergetag`. Of two committers,
    // `git log` would show the last.
    let is_extra = |line: &str| match line.split_once(' ') {
        Some(("encoding", name)) => keeps_ascii(name),
        Some(_) => !line.starts_with("committer") && !line.starts_with("tagger"),
        None => false,
    };
    (is_valid && lines.all(is_extra)).then(|| who.into())
}

/// Git decodes the header too. In UTF-7 or ISO-2022-JP, another line could turn into a committer's.
fn keeps_ascii(encoding: &str) -> bool {
    const STARTS: &str =
        "utf8 iso8859 latin windows125 cp125 cp932 cp936 cp949 koi8 euc shiftjis sjis gb big5";
    let name = encoding.to_ascii_lowercase().replace(['-', '_'], "");
    // After a slash, iconv takes an order to skip the bytes that it cannot read.
    name.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && STARTS.split(' ').any(|start| name.starts_with(start))
}

fn is_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Takes `NAME <ADDRESS>` from a text of the form `NAME <ADDRESS> SECONDS ZONE`.
fn person(text: &str) -> Option<&str> {
    let (rest, zone) = text.rsplit_once(' ')?;
    let (who, seconds) = rest.rsplit_once(' ')?;
    let is_time = seconds.parse::<i64>().is_ok()
        && zone.starts_with(['+', '-'])
        && zone.parse::<i32>().is_ok();
    (is_time && who.contains('<') && who.ends_with('>')).then_some(who)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_commit_or_tag(object: &[u8]) -> bool {
        committer_or_tagger(object).is_some()
    }

    #[test]
    fn the_one_committer_or_tagger_counts_and_not_the_author() {
        let (id, ada, bob) = ("a".repeat(40), "Ada <a@a.test> 1 +0000", "Bob <b@a.test> 1 +0000");
        let commit = format!("tree {id}\nauthor {bob}\ncommitter {ada}\n");
        let tag = format!("object {id}\ntype commit\ntag v1\ntagger {ada}\n");
        for head in [commit, tag] {
            let found = |more: &str| committer_or_tagger(format!("{head}{more}\n").as_bytes());
            let merged = format!("mergetag object {id}\n tagger {bob}\n");
            assert_eq!(found(&merged).unwrap(), "Ada <a@a.test>");
            assert_eq!(found(&format!("committer {bob}\n")), None);
            assert_eq!(found(&format!("tagger {bob}\n")), None);
            assert_eq!(found(&format!("encoding UTF-7\nx +AAo-committer {bob}\n")), None);
            for (encoding, is_signed) in [
                ("ISO-8859-1", true),
                ("Shift_JIS", true),
                ("ISO-2022-JP", false),
                ("UTF-8//IGNORE", false),
            ] {
                assert_eq!(found(&format!("encoding {encoding}\n")).is_some(), is_signed);
            }
        }
    }

    #[test]
    fn only_a_whole_commit_or_tag_is_signed() {
        let (id, who) = ("a".repeat(40), "Ada <ada@example.com> 1700000000 -0130");
        let commit =
            format!("tree {id}\nparent {id}\nparent {id}\nauthor {who}\ncommitter {who}\n");
        let tag = format!("object {}\ntype commit\ntag v1\ntagger {who}\n", "0".repeat(64));
        for head in [&commit, &tag] {
            assert!(is_commit_or_tag(&[head.as_bytes(), b"\nLatin-1: \xe9\n"].concat()));
            let whole = format!("{head}\n");
            assert!(is_commit_or_tag(whole.as_bytes()));
            assert!((0..whole.len()).all(|end| !is_commit_or_tag(&whole.as_bytes()[..end])));
            for line in head.lines().filter(|line| !line.starts_with("parent")) {
                let name = line.split(' ').next().unwrap();
                for other in [String::new(), format!("{name} \n")] {
                    let broken = whole.replace(&format!("{line}\n"), &other);
                    assert!(!is_commit_or_tag(broken.as_bytes()), "{broken}");
                }
            }
            for other in [format!("\n{whole}"), format!("{whole}\0"), format!("{head}word\n\n")] {
                assert!(!is_commit_or_tag(other.as_bytes()), "{other}");
            }
        }
        assert!(is_commit_or_tag(
            format!("{commit}mergetag object {id}\n \n v1\n\nm\n").as_bytes()
        ));
        let push = format!("certificate version 0.1\npusher {who}\n\n{id} {id} refs/heads/main\n");
        assert!(!is_commit_or_tag(push.as_bytes()));
    }

    #[test]
    fn only_the_signature_is_passed_on() {
        let signature = "-----BEGIN PGP SIGNATURE-----\n\nAA\n-----END PGP SIGNATURE-----\n";
        assert_eq!(armoured(&format!("token\n{signature}more"), "PGP").unwrap(), signature);
        assert_eq!(armoured(signature, "SSH"), None);
    }
}
