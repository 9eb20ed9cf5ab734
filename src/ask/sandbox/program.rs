//! Finds what must run on the host, and vets all of it.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::vet;
use crate::ask::ErrorKind;
use crate::ask::builder::AskConfig;
use crate::ask::error::Result;
use crate::host::Host;
use crate::suggestion::Hint;

/// The longest `#!` line that Linux or macOS reads.
const SHEBANG_BYTES: u64 = 512;

#[derive(Debug, Default)]
pub struct Program {
    /// The binary, after its interpreter if it is a script.
    pub argv: Vec<String>,
    /// What a sandbox must show for it to run: each real path, and where it is looked for.
    pub needs: Vec<(PathBuf, PathBuf)>,
}

impl Program {
    /// PATH is not searched: it can hold a project's own folders, which a container has written.
    pub fn pinned(config: &AskConfig) -> Result<Self> {
        let AskConfig { setup, adapter, .. } = config;
        let from_settings = setup.settings.ask.binaries.get(adapter).map(|path| &path.0);
        if let Some(path) = config.binary.as_ref().or(from_settings) {
            return Self::vetted(&setup.host, &setup.host.resolve(path));
        }
        let found = setup.host.which(&adapter.to_string());
        let path = found.map_or("PATH".into(), |path| path.display().to_string());
        let path = shell_words::quote(&path);
        let pin = format!("config set ask.binaries.{adapter} {path}");
        Err(ErrorKind::UntrustedBinary
            .error(format!("no binary is pinned for {adapter}"))
            .hint(format!("pass `--binary {path}`"))
            .with(Hint::with_command("or pin it with {}", setup.command(&pin))))
    }

    fn vetted(host: &Host, path: &Path) -> Result<Self> {
        let binary = vet::program(path, host.uid)?;
        let mut program = Self::default();
        if let Some((interpreter, args)) = shebang(&binary) {
            program = Self::interpreter(host, &interpreter)?;
            program.argv.extend(args);
            for package in packages(&binary) {
                program.needs.push((vet::package(&package, host.uid)?, package));
            }
        }
        program.add(binary)?;
        Ok(program)
    }

    /// Takes a path, or a name to find on PATH.
    pub fn interpreter(host: &Host, name: &str) -> Result<Self> {
        let path = if name.starts_with('/') { Some(name.into()) } else { host.which(name) };
        let path = path.ok_or_else(|| {
            let message = format!("cannot find {}", crate::text::printable(name));
            ErrorKind::UntrustedBinary.error(message).hint("install it, or add its folder to PATH")
        })?;
        let real = vet::program(&path, host.uid)?;
        // A version manager's shim picks the real program only when it runs.
        if shebang(&real).is_some() {
            let message = format!("the interpreter {} is itself a script", real.display());
            let hint = "put the folder of the real program first on PATH";
            return Err(ErrorKind::UntrustedBinary.error(message).hint(hint));
        }
        let mut program = Self::default();
        // A Node from conda keeps its libraries beside it.
        let libraries = real.parent().and_then(Path::parent).map(|prefix| prefix.join("lib"));
        let own = libraries.filter(|folder| folder.with_file_name("conda-meta").is_dir());
        program.needs.extend(own.map(|folder| (folder.clone(), folder)));
        program.add(real)?;
        Ok(program)
    }

    fn add(&mut self, path: PathBuf) -> Result<()> {
        self.argv.push(utf8(&path)?);
        self.needs.push((path.clone(), path));
        Ok(())
    }
}

pub fn utf8(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        ErrorKind::Config.error(format!("{} is not UTF-8", path.display())).hint("rename it")
    })
}

/// A script's interpreter and its arguments, looking through `env`.
fn shebang(path: &Path) -> Option<(String, Vec<String>)> {
    let mut head = Vec::new();
    std::fs::File::open(path).ok()?.take(SHEBANG_BYTES).read_to_end(&mut head).ok()?;
    let line = String::from_utf8_lossy(head.strip_prefix(b"#!")?);
    let mut words = line.lines().next()?.split_whitespace().map(str::to_owned);
    let mut interpreter = words.next()?;
    if interpreter.ends_with("/env") {
        interpreter = words.find(|word| word != "-S")?;
    }
    Some((interpreter, words.collect()))
}

/// The npm package that holds a script, and those beside it that hold its native parts.
fn packages(script: &Path) -> Vec<PathBuf> {
    let is_package = |folder: &&Path| {
        let mut above = folder.ancestors().skip(1).take(2);
        above.any(|above| above.ends_with("node_modules")) && folder.join("package.json").is_file()
    };
    let Some(package) = script.ancestors().filter(is_package).last() else { return Vec::new() };
    let prefix = format!("{}-", package.display());
    let beside = package.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten();
    let parts = beside.flatten().map(|entry| entry.path());
    let parts = parts.filter(|path| path.to_string_lossy().starts_with(&prefix));
    parts.chain([package.to_owned()]).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    const SCRIPT: &str = "node_modules/@maker/tool/bin/tool.js";

    fn set_mode(path: &Path, mode: u32) {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    }

    fn install() -> (tempfile::TempDir, Host) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, contents) in [
            (SCRIPT, "#!/usr/bin/env -S runner --fast\r\n"),
            ("node_modules/@maker/tool/package.json", "{}"),
            ("node_modules/@maker/tool-linux/native", ""),
            ("node_modules/@maker/other/package.json", "{}"),
            ("bin/runner", "\x7fELF"),
        ] {
            let path = root.join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, contents).unwrap();
            path.ancestors()
                .take_while(|part| part.starts_with(&root))
                .for_each(|part| set_mode(part, 0o755));
        }
        std::os::unix::fs::symlink(SCRIPT, root.join("tool")).unwrap();
        let variables = [("PATH".into(), root.join("bin").display().to_string())].into();
        let uid = rustix::process::geteuid().as_raw();
        (folder, Host { variables, uid, cwd: root, ..Host::default() })
    }

    #[test]
    fn a_script_runs_by_its_real_path_and_needs_only_its_own_packages() {
        let (_folder, host) = install();
        let program = Program::vetted(&host, &host.resolve("tool")).unwrap();
        let short = |path: &str| path.replace(&format!("{}/", host.cwd.display()), "");
        let argv: Vec<_> = program.argv.iter().map(|word| short(word)).collect();
        assert_eq!(argv, ["bin/runner", "--fast", SCRIPT]);
        let needs: Vec<_> =
            program.needs.iter().map(|need| short(&need.0.to_string_lossy())).collect();
        let packages = ["node_modules/@maker/tool-linux", "node_modules/@maker/tool"];
        assert_eq!(needs, ["bin/runner", packages[0], packages[1], SCRIPT]);
    }

    #[test]
    fn any_part_that_others_can_write_is_named() {
        for (part, mode) in [
            (SCRIPT, 0o775),
            ("node_modules", 0o757),
            ("node_modules/@maker/tool", 0o1777),
            ("node_modules/@maker/tool-linux/native", 0o757),
            ("bin/runner", 0o775),
            ("bin", 0o777),
        ] {
            let (_folder, host) = install();
            set_mode(&host.resolve(part), mode);
            let error = Program::vetted(&host, &host.resolve("tool")).unwrap_err();
            assert!(
                error.to_string().ends_with(&format!("/{part} is writable by others")),
                "{error}"
            );
        }
    }
}
