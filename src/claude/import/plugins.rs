//! Finds the installed plugins, and the marketplaces without which Claude loads none.

use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value, json};

use super::ImportPart;
use super::documents::{items, keys, members};
use super::gather::Gatherer;
use crate::claude::scrub::{Remedy, Scrubber};
use crate::claude_names::INSTALLED;

const MARKETPLACES: &str = "plugins/known_marketplaces.json";
const CATALOGUE: &str = ".claude-plugin/marketplace.json";

fn is_below(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl Gatherer<'_> {
    pub fn plugins(&mut self) {
        if !self.wants(ImportPart::Plugins) {
            return;
        }
        if let Some(mut known) = self.json(&self.folder.join(MARKETPLACES)) {
            known.retain(|name, entry| self.marketplace(name, entry));
            let names = known.keys().map(|name| format!("marketplace {name}")).collect();
            self.document(ImportPart::Plugins, MARKETPLACES, None, names, known.into());
        }
        let Some(installed) = self.json(&self.folder.join(INSTALLED)) else { return };
        let installed = Value::Object(installed);
        for project in [None].into_iter().chain(self.wanted.project.as_ref().map(Some)) {
            let mut plugins = Map::new();
            for (name, all) in members(&installed["plugins"]) {
                let mut own = all.as_array().cloned().unwrap_or_default();
                own.retain_mut(|one| {
                    match (one["projectPath"].as_str().map(Path::new), project) {
                        (None, None) => {}
                        (Some(path), Some(project)) if path == project.folder => {
                            one["projectPath"] = json!(project.workdir);
                        }
                        _ => return false,
                    }
                    self.installation(name, one)
                });
                if !own.is_empty() {
                    plugins.insert(name.clone(), own.into());
                }
            }
            let mut value = json!({});
            if !plugins.is_empty() {
                value = json!({ "version": installed["version"], "plugins": plugins });
            }
            self.document(ImportPart::Plugins, INSTALLED, project, keys(&value["plugins"]), value);
        }
    }

    /// Where Claude's own copy of something belongs in the profile.
    fn place_of(&self, path: &Path) -> Option<PathBuf> {
        let inside = PathBuf::from(self.rewrites.text(path.to_str()?));
        let place = inside.strip_prefix(&self.wanted.claude_dir).ok()?;
        let is_plugins = place.starts_with("plugins") && place.iter().count() > 2;
        (is_plugins && is_below(place)).then(|| place.into())
    }

    fn is_mounted(&self, path: &Path) -> bool {
        self.wanted.mounts.iter().any(|(source, _)| path.starts_with(source))
    }

    fn installation(&mut self, name: &str, installation: &Value) -> bool {
        let path = Path::new(installation["installPath"].as_str().unwrap_or_default());
        match self.place_of(path) {
            Some(place) if path.is_dir() => self.copy(ImportPart::Plugins, name, path, &place),
            _ if self.is_mounted(path) => {}
            _ => {
                self.leave(format!("the plugin {name}, whose files are missing"), Remedy::Plugin);
                return false;
            }
        }
        true
    }

    fn marketplace(&mut self, name: &str, entry: &mut Value) -> bool {
        let shown = format!("marketplace {name}");
        let path = PathBuf::from(entry["installLocation"].as_str().unwrap_or_default());
        if !Scrubber(&mut self.left_out).member(&format!("the {shown}"), "", entry) {
            return false;
        }
        if let Some(place) = self.place_of(&path) {
            self.copy(ImportPart::Plugins, &shown, &path, &place);
            return true;
        }
        if self.is_mounted(&path) {
            return true;
        }
        if !is_below(Path::new(name)) || !path.is_absolute() || !path.join(CATALOGUE).is_file() {
            self.leave(format!("the {shown}, whose files are missing"), Remedy::Plugin);
            return false;
        }
        // A folder of the user's, which may hold much else.
        let place = Path::new("plugins/imported").join(name);
        let catalogue = Value::from(self.json(&path.join(CATALOGUE)).unwrap_or_default());
        let root = Path::new(catalogue["metadata"]["pluginRoot"].as_str().unwrap_or_default());
        let sources = items(&catalogue["plugins"]).filter_map(|plugin| plugin["source"].as_str());
        let sources = sources.flat_map(|source| [source.into(), root.join(source)]);
        for source in sources.chain([CATALOGUE.into()]).filter(|path: &PathBuf| is_below(path)) {
            let below = |top: &Path| PathBuf::from_iter(top.join(&source).components());
            self.copy(ImportPart::Plugins, &shown, &below(&path), &below(&place));
        }
        self.moves(&path, &self.wanted.claude_dir.join(place));
        true
    }
}
