//! Brings what the set-up loads or includes from Claude's folder, and names what lies elsewhere.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::ImportPart;
use super::documents::{items, members};
use super::gather::Gatherer;
use super::references::{self, Reference, ReferenceKind, is_script};
use super::tree::FileCopy;
use crate::claude::is_among;
use crate::claude::scrub::Remedy;
use crate::{files, text};

/// What no hook can have copied by naming it: Claude's state, clause's files, and other parts.
const NOT_SCRIPTS: &str = "backups cache clause-sudo.log debug file-history gitconfig \
    history.jsonl ide keybindings.json local logs paste-cache plans plugins projects session-env \
    sessions shell-snapshots statsig telemetry todos";
/// Nor these, under any ending: a backup has the secrets that the import takes out of the file.
const SETTINGS: [&str; 3] = ["settings.json", "settings.local.json", ".claude.json"];
/// What a language adds to a module's name.
const MODULE_ENDINGS: [&str; 8] = ["", ".js", ".cjs", ".mjs", ".ts", ".json", ".py", ".rb"];
/// A larger file is data or a bundle.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;

impl Gatherer<'_> {
    pub fn named_files(&mut self) {
        let mut lines = Vec::new();
        for document in &self.documents {
            commands(&document.value, &mut |line| lines.push((document.part, line.to_owned())));
        }
        // A command runs in the project, and `needs` names what it lacks elsewhere.
        for (part, line) in lines {
            for Reference { path, kind } in references::in_script(&line) {
                if let Ok(place) = self.inside(&path).strip_prefix(&self.wanted.claude_dir) {
                    self.bring(part, place, kind);
                }
            }
        }
        // What comes in may name more.
        let mut searched = BTreeSet::new();
        loop {
            let places = self.files.keys().filter(|place| !searched.contains(*place));
            let places: Vec<_> = places.cloned().collect();
            if places.is_empty() {
                return;
            }
            for place in places {
                self.search(&place);
                searched.insert(place);
            }
        }
    }

    fn search(&mut self, place: &Path) {
        let referrer = self.files[place].clone();
        let is_whole = [ImportPart::Plugins, ImportPart::Conversations, ImportPart::Memory]
            .contains(&referrer.part)
            || place.iter().any(|name| name == "node_modules");
        let is_small = || referrer.from.metadata().is_ok_and(|it| it.len() <= MAX_SEARCHED_BYTES);
        if is_whole || referrer.is_link || !is_small() {
            return;
        }
        let Ok(Some(contents)) = referrer.read(&self.setup.host, &self.rewrites) else { return };
        let text = text::decode(&contents.bytes);
        let mut found;
        if is_script(place) || text.starts_with("#!") {
            found = references::in_script(&text);
            // It says whether a `.js` file is a module.
            if place.extension().is_some_and(|ending| ending == "js") {
                self.bring_nearest(&referrer, Path::new("package.json"), Path::new("package.json"));
            }
        } else {
            found = references::in_prompt(&text);
            // Any other mention may be of something private, as in "never read X".
            let is_guide = |path: &Path| {
                referrer.part != ImportPart::Instructions
                    && path.extension().is_some_and(|end| end == "md")
            };
            found.retain(|it| {
                it.kind == ReferenceKind::Include || is_script(&it.path) || is_guide(&it.path)
            });
        }
        found.iter().for_each(|reference| self.follow(&referrer, reference));
    }

    /// For a path that is absolute or below `~`. Any other stays relative.
    fn inside(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.wanted.claude_dir.parent()) {
            (Ok(rest), Some(home)) => files::without_dots(&home.join(rest)),
            _ => files::without_dots(path),
        }
    }

    fn follow(&mut self, referrer: &FileCopy, Reference { path, kind }: &Reference) {
        if *kind == ReferenceKind::Package {
            let all = Path::new("node_modules");
            return self.bring_nearest(referrer, &all.join(path), all);
        }
        let (claude_dir, home) = (&self.wanted.claude_dir, &self.setup.host.home);
        // The image has its own of what the rest of the system holds.
        let is_personal = path.starts_with(home) || path.starts_with(claude_dir);
        if path.is_absolute() && !is_personal && *kind != ReferenceKind::Include {
            return;
        }
        let (inside, on_host) = match path.strip_prefix("~") {
            Ok(rest) => (self.inside(path), home.join(rest)),
            Err(_) => {
                let beside = |file: &Path| files::without_dots(&file.join("..").join(path));
                (beside(&claude_dir.join(&referrer.to)), beside(&referrer.from))
            }
        };
        let place = inside.strip_prefix(claude_dir).ok();
        if place.is_some_and(|place| self.bring(referrer.part, place, *kind))
            || self.wanted.mounts_at(&inside)
        {
            return;
        }
        let Some(ending) = module_ending(&on_host) else { return };
        let on_host = with_ending(&on_host, ending);
        let is_program = on_host.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
        // A hook that guards a credential mentions it too, and must not get it mounted.
        if !(*kind == ReferenceKind::Include || is_script(&on_host) || is_program)
            || !on_host.is_file()
            || self.links.follow(&on_host, None).is_err()
        {
            return;
        }
        let source = self.shown(&on_host);
        let what = format!("{source}, which {} needs", referrer.to.display());
        let remedy = match place {
            Some(place) => Remedy::Link(self.shown(&self.folder.join(with_ending(place, ending)))),
            None => Remedy::Mount { source, target: with_ending(&inside, ending) },
        };
        self.leave(what, remedy);
    }

    /// Brings `whole` from the nearest folder above the referrer that has `sign`.
    fn bring_nearest(&mut self, referrer: &FileCopy, sign: &Path, whole: &Path) {
        let has_it = |folder: &&Path| self.folder.join(folder).join(sign).exists();
        if let Some(folder) = referrer.to.ancestors().skip(1).find(has_it) {
            self.copy_once(referrer.part, &folder.join(whole));
        }
    }

    /// Gives whether Claude's folder has it, even if it does not come in.
    fn bring(&mut self, part: ImportPart, place: &Path, kind: ReferenceKind) -> bool {
        let Some(top) = place.iter().next().map(|top| top.to_string_lossy()) else { return true };
        if self.is_copied(place) || self.is_shared(&top) {
            return true;
        }
        let Some(ending) = module_ending(&self.folder.join(place)) else { return false };
        let place = &with_ending(place, ending);
        let path = self.folder.join(place);
        let is_loaded = path.is_file() && (kind == ReferenceKind::Include || is_script(place));
        let is_hidden = place.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_log = place.extension().is_some_and(|ending| ending == "log" || ending == "jsonl");
        let is_copy_of_settings = SETTINGS.iter().any(|name| top.starts_with(name));
        // These often come from strangers, so they choose no file of the user's but scripts and prompts.
        let is_borrowed =
            [ImportPart::Skills, ImportPart::Agents, ImportPart::Commands].contains(&part);
        if is_log || is_copy_of_settings || is_among(NOT_SCRIPTS, &top) {
            if is_loaded && !self.is_copied(place) {
                self.leave(self.shown(&path), Remedy::Move);
            }
        } else if is_loaded {
            // A hook may load its neighbours without naming their folder.
            let brings_folder = is_script(place) && !is_hidden && !is_borrowed;
            match place.parent() {
                Some(folder) if brings_folder && folder != Path::new("") => {
                    self.copy_once(part, folder)
                }
                _ => self.copy_once(part, place),
            }
        } else if is_hidden {
            return true;
        } else if !is_borrowed {
            if path.is_file() || !scripts_in(&path).is_empty() {
                self.copy_once(part, place);
            }
        } else if path.is_dir() {
            scripts_in(&path).iter().for_each(|name| self.copy_once(part, &place.join(name)));
        } else if place.extension().is_some_and(|ending| ending == "md") {
            self.copy_once(part, place);
        } else {
            let (source, target) = (self.shown(&path), self.wanted.claude_dir.join(place));
            if !self.wanted.mounts_at(&target) {
                let what = format!("{source}, which a script of the {} names", part.label());
                self.leave(what, Remedy::Mount { source, target });
            }
        }
        true
    }

    fn is_copied(&self, place: &Path) -> bool {
        place.ancestors().any(|above| self.copied.contains(above))
    }

    fn copy_once(&mut self, part: ImportPart, place: &Path) {
        if !self.is_copied(place) {
            self.copy(part, &place.to_string_lossy(), &self.folder.join(place), place);
        }
    }
}

/// What must be added to the path for it to exist.
fn module_ending(path: &Path) -> Option<&'static str> {
    MODULE_ENDINGS.into_iter().find(|ending| with_ending(path, ending).exists())
}

fn with_ending(path: &Path, ending: &str) -> PathBuf {
    let mut path = path.to_owned();
    path.as_mut_os_string().push(ending);
    path
}

/// A folder with none is likely where a hook keeps what it records.
fn scripts_in(folder: &Path) -> BTreeSet<PathBuf> {
    let names = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.map(PathBuf::from).filter(|name| is_script(name)).collect()
}

fn commands(value: &Value, found: &mut dyn FnMut(&str)) {
    if let Some(command) = value["command"].as_str() {
        found(command);
        let args = items(&value["args"]).filter_map(Value::as_str);
        args.for_each(|arg| found(&format!("'{arg}'")));
    }
    let inner = members(value).map(|(_, member)| member).chain(items(value));
    inner.for_each(|inner| commands(inner, found));
}
