//! `--effort` in the args file beats `effortLevel` in Claude's settings.

use super::ImportPart;
use super::documents::{HostDocument, members};
use super::stored::LastImport;
use crate::error::Result;
use crate::files;
use crate::home::Profile;
use crate::home::args::Args;
use crate::home::profile::DEFAULT_ARGS;

pub const SETTING: &str = "effortLevel";
const OPTION: &str = "--effort";

/// The profile's arguments name another effort than the host's settings.
pub struct EffortConflict {
    /// The host's.
    pub level: String,
    /// What the arguments name.
    pub argument: String,
    /// The args file without that, if the user never edited it.
    pub mended: Option<String>,
}

impl EffortConflict {
    pub fn find(
        documents: &[HostDocument],
        profile: &Profile,
        record: &LastImport,
    ) -> Result<Option<Self>> {
        let wanted = (ImportPart::Settings, "settings.json");
        let found = documents.iter().find(|it| (it.part, it.file) == wanted);
        let Some(HostDocument { value: settings, .. }) = found else { return Ok(None) };
        // Newer models take theirs only from `modelSettings`.
        let models = members(&settings["modelSettings"]).map(|(_, model)| model);
        let levels: Vec<_> =
            models.chain([settings]).filter_map(|it| it[SETTING].as_str()).collect();
        if levels.is_empty() {
            return Ok(None);
        }
        let text = files::read_text(&profile.args_file())?.unwrap_or_else(|| DEFAULT_ARGS.into());
        let words = Args::parse(&text, &profile.args_file().to_string_lossy())?.words;
        let words = words.iter().flat_map(|word| word.splitn(2, '='));
        let argument = words.skip_while(|word| *word != OPTION).nth(1);
        let Some(argument) = argument else { return Ok(None) };
        let Some(level) = levels.into_iter().find(|level| *level != argument) else {
            return Ok(None);
        };
        let is_untouched = text == DEFAULT_ARGS && !record.took_effort;
        let mended = is_untouched.then(|| text.replace(&format!("{OPTION} {argument} "), ""));
        Ok(Some(Self { level: level.into(), argument: argument.into(), mended }))
    }
}
