//! Says what an image holds, in a container of its own.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::protocol::survey::{
    FoundProgram, ImageContents, Platform, Question, SurveyRequest, User,
};

const PROGRAMS: [&str; 6] = ["bash", "claude", "git-lfs", "npm", "sudo", "zsh"];
const GLIBC_FOLDERS: [&str; 5] =
    ["lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64", "usr/lib64", "usr/lib"];
const RUN_LIMIT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 64 << 10;

pub fn run(args: &[String]) -> io::Result<u8> {
    let mut out = super::helpers::unbuffered_stdout()?;
    match serde_json::from_str(&args.concat())? {
        SurveyRequest::Contents(question) => serde_json::to_writer(out, &contents(&question))?,
        SurveyRequest::Lacking(mut names) => {
            names.retain(|name| find(name).is_none());
            serde_json::to_writer(out, &names)?;
        }
        SurveyRequest::Program(name) => {
            serde_json::to_writer(out, &program(&name).unwrap_or_default())?
        }
        SurveyRequest::File(path) => drop(io::copy(&mut File::open(path)?, &mut out)?),
    }
    Ok(0)
}

fn contents(Question { user, shell_flags }: &Question) -> ImageContents {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let found = account(user, &read("/etc/passwd"), &read("/etc/group"));
    let shell_path = found.as_ref().and_then(|(user, shell)| {
        if shell_flags.is_empty() {
            return None;
        }
        let mut command = Command::new(shell);
        command.args([shell_flags, r#"printf "\npath %s\n" "$PATH""#]).env("HOME", &user.home);
        let said = output(command)?;
        said.lines().rev().find_map(|line| line.strip_prefix("path ")).map(String::from)
    });
    ImageContents {
        platform: platform(Path::new("/")),
        programs: PROGRAMS
            .into_iter()
            .filter(|name| find(name).is_some())
            .map(Into::into)
            .collect(),
        user: found.map(|(user, _)| user),
        shell_path,
        package_sources: package_sources(Path::new("/etc")),
    }
}

/// The host of each URL in the lists of apt, apk and dnf. One at another port than the web's is a
/// cache, and says nothing of what its machine serves at those.
fn package_sources(etc: &Path) -> Vec<String> {
    let mut files = vec![etc.join("apt/sources.list"), etc.join("apk/repositories")];
    for folder in ["apt/sources.list.d", "yum.repos.d"] {
        files.extend(
            etc.join(folder).read_dir().into_iter().flatten().flatten().map(|it| it.path()),
        );
    }
    let mut hosts = BTreeSet::new();
    for text in files.iter().flat_map(fs::read_to_string) {
        let uncommented = text.lines().flat_map(|line| line.split('#').next());
        for (_, url) in
            uncommented.flat_map(str::split_whitespace).flat_map(|word| word.split_once("://"))
        {
            let authority = url.split('/').next().and_then(|start| start.rsplit('@').next());
            let authority = authority.unwrap_or_default();
            if let (host, "80" | "443") = authority.split_once(':').unwrap_or((authority, "80")) {
                hosts.insert(host.to_owned());
            }
        }
    }
    hosts.into_iter().collect()
}

/// glibc wins, since Debian can have musl too. The image may be for another processor than this
/// program is, where the engine emulates one.
fn platform(root: &Path) -> Option<Platform> {
    let glibc = GLIBC_FOLDERS.map(|folder| (format!("{folder}/libc.so.6"), false));
    let musl = ["x86_64", "aarch64"].map(|machine| (format!("lib/ld-musl-{machine}.so.1"), true));
    let found = glibc.into_iter().chain(musl).filter_map(|(path, is_musl)| {
        let is_arm = match elf_machine(&root.join(path))? {
            libc::EM_X86_64 => false,
            libc::EM_AARCH64 => true,
            _ => return None,
        };
        Some(Platform { is_arm, is_musl })
    });
    found.min_by_key(|platform| platform.is_arm != cfg!(target_arch = "aarch64"))
}

/// `None` for any other kind of file.
fn elf_machine(path: &Path) -> Option<u16> {
    let mut header = [0; 20];
    File::open(path).ok()?.read_exact(&mut header).ok()?;
    header.starts_with(b"\x7fELF").then(|| u16::from_le_bytes([header[18], header[19]]))
}

/// The user of this name or uid, and their shell.
fn account(wanted: &str, passwd: &str, group: &str) -> Option<(User, String)> {
    let fields = |line: &str| line.split(':').map(String::from).collect::<Vec<_>>();
    let entries = passwd.lines().filter_map(|line| <[String; 7]>::try_from(fields(line)).ok());
    let [name, _, uid, gid, _, home, shell] =
        entries.into_iter().find(|entry| entry[0] == wanted || entry[2] == wanted)?;
    let joined = group.lines().filter_map(|line| {
        let [_, _, own, members] = <[String; 4]>::try_from(fields(line)).ok()?;
        (own != gid && members.split(',').any(|member| member == name)).then_some(own)
    });
    let groups = [gid.clone()].into_iter().chain(joined).flat_map(|gid| gid.parse()).collect();
    Some((User { name, uid: uid.parse().ok()?, groups, home: home.into() }, shell))
}

/// An absolute path that exists, or a program on the PATH.
fn find(name: &str) -> Option<PathBuf> {
    if name.starts_with('/') {
        return Some(PathBuf::from(name)).filter(|path| path.exists());
    }
    let runs = |found: fs::Metadata| found.is_file() && found.permissions().mode() & 0o111 != 0;
    let folders = std::env::var_os("PATH")?;
    let mut paths = std::env::split_paths(&folders).map(|folder| folder.join(name));
    paths.find(|path| path.metadata().is_ok_and(runs))
}

fn program(name: &str) -> Option<FoundProgram> {
    let path = find(name)?.canonicalize().ok()?;
    let mut command = Command::new(&path);
    command.arg("--version");
    let is_native = path.to_str()?.contains(name) && elf_machine(&path).is_some();
    let native = is_native.then_some((path.metadata().ok()?.len(), path));
    Some(FoundProgram { version: output(command).unwrap_or_default(), native })
}

/// What it has printed when it ends. A start-up file may leave a daemon that keeps the pipe open.
fn output(mut command: Command) -> Option<String> {
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().ok()?;
    let (mut pipe, mut said, began) = (child.stdout.take()?, Vec::new(), Instant::now());
    rustix::io::ioctl_fionbio(&pipe, true).ok()?;
    loop {
        let is_over = child.try_wait().ok()?.is_some() || began.elapsed() > RUN_LIMIT;
        // The pipe does not block, so this fails whenever it is empty.
        (&mut pipe).take(1 << 20).read_to_end(&mut said).ok();
        said.drain(..said.len().saturating_sub(MAX_OUTPUT_BYTES));
        if is_over {
            return Some(String::from_utf8_lossy(&said).into());
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_c_library_gives_the_platform() {
        let platform_of = |libraries: &[(&str, u16)]| {
            let root = tempfile::tempdir().unwrap();
            for (name, machine) in libraries {
                let path = root.path().join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, [&b"\x7fELF"[..], &[0; 14], &machine.to_le_bytes()].concat())
                    .unwrap();
            }
            platform(root.path()).map(|platform| platform.to_string())
        };
        let (x64, arm64) = (libc::EM_X86_64, libc::EM_AARCH64);
        let both = [("lib/ld-musl-x86_64.so.1", x64), ("lib64/libc.so.6", x64)];
        assert_eq!(platform_of(&both).unwrap(), "linux-x64");
        assert_eq!(
            platform_of(&[("lib/ld-musl-aarch64.so.1", arm64)]).unwrap(),
            "linux-arm64-musl"
        );
        assert_eq!(platform_of(&[("usr/lib/libc.so.6", libc::EM_S390)]), None);
        assert_eq!(platform_of(&[]), None);
    }

    #[test]
    fn package_sources_are_read_from_each_kind_of_list() {
        let etc = tempfile::tempdir().unwrap();
        for (name, text) in [
            (
                "apt/sources.list",
                "deb [a=b] http://me:pw@one.test:80/d x main # http://no.test\r\n",
            ),
            (
                "apt/sources.list.d/a.sources",
                "# http://no.test\nURIs: https://two.test http://one.test",
            ),
            ("apk/repositories", "https://three.test/alpine\nhttp://cache.test:3142/alpine\n"),
            ("yum.repos.d/a.repo", "[a]\nbaseurl=https://four.test/$releasever\n"),
        ] {
            fs::create_dir_all(etc.path().join(name).parent().unwrap()).unwrap();
            fs::write(etc.path().join(name), text).unwrap();
        }
        assert_eq!(
            package_sources(etc.path()),
            ["four.test", "one.test", "three.test", "two.test"]
        );
    }

    #[test]
    fn a_user_is_found_by_name_or_uid_with_their_groups() {
        let passwd = "root:x:0:0::/root:/bin/sh\n\ndev:x:1000:100::/home/dev:/bin/zsh\n";
        let group = "users:x:100:dev\nnvm:x:998:other,dev\ndevs:x:5:developer\n";
        let user = User {
            name: "dev".into(),
            uid: 1000,
            groups: vec![100, 998],
            home: "/home/dev".into(),
        };
        for wanted in ["dev", "1000"] {
            assert_eq!(account(wanted, passwd, group), Some((user.clone(), "/bin/zsh".into())));
        }
        assert_eq!(["", "node"].map(|wanted| account(wanted, passwd, group)), [None, None]);
    }
}
