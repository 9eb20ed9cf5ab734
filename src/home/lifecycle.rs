//! Creates and deletes profiles.

use super::profile::{
    DEFAULT_ARGS, DEFAULT_CLAUDE_SETTINGS, DEFAULT_CONTAINERFILE, DEFAULT_SETTINGS,
    INNER_GITCONFIG, is_record,
};
use super::projects::Storage;
use super::{Home, Profile, ProfileName, upgrade};
use crate::claude_names;
use crate::error::{Error, Result};
use crate::files::{self, Untrusted};
use crate::host::Host;

impl Profile {
    /// Adds whichever files are missing, except the Containerfile. Call it under the home's lock.
    pub fn complete(&self, host: &Host) -> Result<()> {
        files::create_private_dir(&self.claude_dir())?;
        self.restore_access()?;
        if !self.gitconfig().exists() {
            let text = super::git_identity::first_gitconfig(host);
            files::write(&self.first_gitconfig(), &text)?;
            files::write(&self.gitconfig(), text)?;
        }
        for (path, text) in
            [(self.args_file(), DEFAULT_ARGS), (self.settings_file(), DEFAULT_SETTINGS)]
        {
            if !path.exists() {
                files::write(&path, text)?;
            }
        }
        let state = Untrusted::open(&self.claude_dir())?;
        upgrade::profile(self, &state)?;
        upgrade::move_login(&state)?;
        for (name, text) in [
            (claude_names::STATE_FILE, "{}\n"),
            ("settings.json", DEFAULT_CLAUDE_SETTINGS),
            (INNER_GITCONFIG, "[include]\n\tpath = /home/claude/.gitconfig\n"),
        ] {
            if !state.contains(name) {
                state.write(name, text.as_bytes(), 0o600)?;
            }
        }
        Ok(())
    }

    /// Takes another profile's set-up, but not its login, history or logs.
    fn copy_setup_from(&self, other: &Profile) -> Result<()> {
        const CLAUDE_SETUP: &[&str] = &[
            "settings.json",
            "keybindings.json",
            "CLAUDE.md",
            INNER_GITCONFIG,
            "agents",
            "commands",
            "hooks",
            "output-styles",
            "rules",
            "skills",
            "themes",
            "workflows",
        ];
        files::create_private_dir(&self.claude_dir())?;
        let beside = Untrusted::open(&other.dir)?;
        let copy = Untrusted::open(&self.dir)?;
        for name in beside.names()? {
            if name != claude_names::FOLDER && !is_record(&name.to_string_lossy()) {
                beside.copy_to(&name, &copy)?;
            }
        }
        if let Some(source) = beside.folder(claude_names::FOLDER) {
            let copy = Untrusted::open(&self.claude_dir())?;
            for name in CLAUDE_SETUP.iter().filter(|name| source.contains(name)) {
                source.copy_to(name, &copy)?;
            }
        }
        Ok(())
    }
}

impl Home {
    /// Adds whichever of the profile's files are missing.
    pub fn complete(&self, profile: &Profile, host: &Host) -> Result<()> {
        let _lock = self.lock()?;
        profile.complete(host)
    }

    pub fn check_free(&self, name: &ProfileName) -> Result<()> {
        if self.profile(name).exists() || name.is_default() {
            return Err(Error::new(format!("profile '{name}' already exists")).hint(format!(
                "name a new one, as in `clause work -C`, or use it here: `clause {name} -m`"
            )));
        }
        name.check_new()
    }

    /// A copy of `original`, if there is one. It appears whole or not at all.
    pub fn create_profile(
        &self,
        name: &ProfileName,
        original: Option<&Profile>,
        host: &Host,
    ) -> Result<Profile> {
        let _lock = self.lock()?;
        self.check_free(name)?;
        let profiles = self.root.join("profiles");
        files::create_private_dir(&profiles)?;
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().permissions(private).tempdir_in(profiles)?;
        let draft = Profile { name: name.clone(), dir: folder.path().into() };
        if let Some(original) = original.filter(|original| original.exists()) {
            draft.copy_setup_from(original)?;
        }
        if !draft.containerfile().exists() {
            files::write(&draft.containerfile(), DEFAULT_CONTAINERFILE)?;
        }
        draft.complete(host)?;
        let profile = self.profile(name);
        fs_err::rename(&draft.dir, &profile.dir)?;
        Ok(profile)
    }

    /// With its mappings, and all that it stores for workspaces.
    pub fn delete_profile(&self, profile: &Profile) -> Result<()> {
        // Moved away first: a session can leave files that cannot be deleted, and half a profile
        // would still launch, without its settings.
        let remains = self.root.join(format!("deleted-{}", uuid::Uuid::new_v4().simple()));
        let stored = (self.project_dirs().into_iter())
            .flat_map(|project| Storage::ALL.map(|kind| project.join(kind.of(&profile.name))));
        self.change_mappings(|mappings| {
            fs_err::rename(&profile.dir, &remains)?;
            mappings.remove_profile(&profile.name);
            Ok(())
        })?;
        let left: Vec<_> = (stored.chain([remains]))
            .filter(|folder| files::remove_tree(folder).is_err())
            .map(|folder| folder.display().to_string())
            .collect();
        if left.is_empty() {
            return Ok(());
        }
        Err(Error::new(format!(
            "profile '{}' is gone, but some of its files are not yours to delete",
            profile.name
        ))
        .hint(format!("sudo rm -rf {}", shell_words::join(left))))
    }
}
