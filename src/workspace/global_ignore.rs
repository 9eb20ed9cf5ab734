//! The user's global git ignore file, found without running git.

use std::path::Path;

use super::git_config;
use crate::files;
use crate::host::Host;

/// Git's own limit.
const MAX_INCLUDE_DEPTH: usize = 10;

/// Its rules. A file that cannot be read ignores nothing.
pub fn read(host: &Host) -> String {
    let folder = host.resolve(host.var("XDG_CONFIG_HOME").unwrap_or("~/.config")).join("git");
    let configs = match host.var("GIT_CONFIG_GLOBAL") {
        Some(named) => vec![host.resolve(named)],
        None => vec![host.home.join(".gitconfig"), folder.join("config")],
    };
    let named = configs.iter().find_map(|config| excludes_file(host, config, 0));
    text_of(&named.map_or(folder.join("ignore"), |path| host.resolve(path))).unwrap_or_default()
}

/// The last value of `core.excludesFile` in a file and in what it always includes.
fn excludes_file(host: &Host, config: &Path, depth: usize) -> Option<String> {
    let mut settings = git_config::parse(&text_of(config)?)?.into_iter().rev();
    settings.find_map(|setting| match setting.key.as_str() {
        "core.excludesfile" => Some(setting.value),
        "include.path" if depth < MAX_INCLUDE_DEPTH => {
            let included = match setting.value.starts_with('~') {
                true => host.resolve(setting.value),
                false => config.parent()?.join(setting.value),
            };
            excludes_file(host, &included, depth + 1)
        }
        _ => None,
    })
}

/// Dotfiles may lie in a workspace, where a session can leave a FIFO in their place.
fn text_of(path: &Path) -> Option<String> {
    path.is_file().then(|| files::read_text(path).ok()?)?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_that_the_settings_name_wins_over_the_usual_one() {
        let home = tempfile::tempdir().unwrap();
        let host = Host { home: home.path().into(), ..Host::default() };
        let write = |name: &str, text: &str| std::fs::write(home.path().join(name), text).unwrap();
        assert_eq!(read(&host), "");
        std::fs::create_dir_all(home.path().join(".config/git")).unwrap();
        write(".config/git/ignore", "usual\n");
        assert_eq!(read(&host), "usual\n");
        write(".gitconfig", "\u{feff}[include]\r\n\tpath = more # mine\r\n");
        write("more", "[core]\nexcludesFile = ~/rules\n");
        write("rules", "\u{feff}named\r\n");
        assert_eq!(read(&host), "named\n");
        write("more", "[include]\npath = more\n");
        assert_eq!(read(&host), "usual\n");
    }
}
