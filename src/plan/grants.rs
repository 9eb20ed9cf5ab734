//! What each kind of session gets of the user's. Nothing reaches a session unless it is listed here.

use serde::{Deserialize, Serialize};

use super::request::{Maintenance, Purpose, Request, ServerGrant, Workspace};
use crate::error::Result;
use crate::home::settings::{
    ContainerSettings, GitIdentity, GitSettings, HomeFolder, HostAccess, Layers, NetworkMode,
    Private, SessionSettings, Settings, TimeZone, WorkspacePath, WorkspaceSettings,
};

/// Each lets a session follow some settings. [`Grants::settings`] says which.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// Without it, a session reaches only the model's API.
    Network,
    /// The variables that describe the terminal or choose models, the time zone and the history's name.
    Preferences,
    /// `container.env` and `pass_env`.
    Variables,
    /// `container.mounts` and `host.share`.
    Mounts,
    HostServices,
    SshAgent,
    EngineOptions,
    Image,
    OnCreate,
    /// A Docker engine of its own, by the setting or by the user's word in the panel.
    Docker,
    Checkpoint,
    PrivateBuilds,
    /// The workspace is where `workspace.path` says, and otherwise at `/workspace`.
    ChosenPath,
    /// The workspace has the host's path, whatever the settings say.
    HostPath,
    Repository,
    DevContainer,
    Home,
    Secrets,
    /// The user's git identity and preferences, and a copy of the repository's hooks.
    Git,
    Signing,
    /// Hooks report Claude's turns to the host.
    Turns,
    Ports,
    Standby,
    Clipboard,
    Editor,
    /// Links are offered in the panel, and the answer of a sign-in page is brought inside.
    Browser,
    Notifications,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Grants(Vec<Grant>);

impl Grants {
    pub fn of(request: &Request) -> Self {
        use Grant::*;
        use Workspace::{Copy, Folder, Scratch};
        let least = &[Network, Preferences, EngineOptions][..];
        let basics = &[least, &[Variables, Mounts, HostServices, SshAgent]].concat()[..];
        // Whoever can call a server steers its sessions, so they get only what its flags name.
        let named = request.granted.iter().filter_map(|named| match named {
            ServerGrant::Mounts => Some(Mounts),
            ServerGrant::Variables => Some(Variables),
            ServerGrant::Services => Some(HostServices),
            ServerGrant::SshAgent => Some(SshAgent),
            // That is no setting, but the request's `state`.
            ServerGrant::ClaudeFolder => None,
        });
        let served = &[least, &named.collect::<Vec<_>>()].concat()[..];
        let tools = &[Image, OnCreate][..];
        let own_tools = &[Image, OnCreate, Docker][..];
        let folder = &[Checkpoint, PrivateBuilds][..];
        let project =
            &[ChosenPath, Repository, DevContainer, Home, Secrets, Git, Signing, Turns][..];
        // Other sessions would take ports and waiting containers from the user's own.
        let exclusive = &[Ports, Standby][..];
        let news = &[Notifications][..];
        let terminal = &[Clipboard, Browser][..];
        Self(match (request.purpose, &request.workspace) {
            (Purpose::Terminal, Folder { .. }) => {
                [basics, own_tools, folder, project, exclusive, terminal, news, &[Editor]].concat()
            }
            // These are Claude's own commands, such as `auth status`, which run beside real sessions.
            (Purpose::Terminal, Scratch) => [basics, &[Image], terminal].concat(),
            (Purpose::Terminal, Copy(_)) => [basics, own_tools, exclusive, terminal, news].concat(),
            (Purpose::Headless, Folder { .. }) => {
                [basics, own_tools, folder, project, exclusive, news].concat()
            }
            (Purpose::Headless, Scratch) => [basics, own_tools, exclusive].concat(),
            // No later command could use a waiting container that mounts a copy.
            (Purpose::Headless, Copy(_)) => [basics, own_tools, &[Ports]].concat(),
            (Purpose::Server, Folder { .. }) => [served, tools, folder].concat(),
            (Purpose::Server, Copy(_) | Scratch) => [served, tools].concat(),
            (Purpose::Maintenance(Maintenance::Login), _) => basics.to_vec(),
            (Purpose::Maintenance(Maintenance::Check), _) => [basics, &[Image, Docker]].concat(),
            (Purpose::Maintenance(Maintenance::AddWorktree), _) => [basics, &[HostPath]].concat(),
            (Purpose::Sealed { .. }, _) => Vec::new(),
        })
    }

    pub fn has(&self, grant: Grant) -> bool {
        self.0.contains(&grant)
    }

    /// The settings that hold for the session. Every field that shapes a container is named, so a
    /// new one does not compile until it has a grant or is given to all.
    pub fn settings(&self, own: &Settings) -> Result<Settings> {
        use Grant::*;
        let mut withheld = Layers::default().settings()?;
        withheld.network.mode = NetworkMode::Allowlist;
        withheld.workspace.path =
            if self.has(HostPath) { WorkspacePath::Host } else { WorkspacePath::Fixed };
        withheld.container.home = HomeFolder::Fresh;
        withheld.container.timezone = TimeZone::Image;
        withheld.git.identity = GitIdentity::Profile;
        let by = |grant| if self.has(grant) { own } else { &withheld };

        let mut pass_env = by(Variables).container.pass_env.clone();
        pass_env.retain(|name| !own.secrets.owns_variable(&name.0));
        Ok(Settings {
            standby: by(Standby).standby,
            secrets: by(Secrets).secrets.clone(),
            network: by(Network).network.clone(),
            workspace: WorkspaceSettings {
                path: by(ChosenPath).workspace.path,
                repository: self.has(Repository) && own.workspace.repository,
                checkpoint: self.has(Checkpoint) && own.workspace.checkpoint,
                history: by(Preferences).workspace.history,
                private: Private {
                    builds: self.has(PrivateBuilds) && own.workspace.private.builds,
                    named: own.workspace.private.named.clone(),
                },
                // What only takes something away holds for every session, as the limits do.
                hide: own.workspace.hide.clone(),
            },
            container: ContainerSettings {
                image: by(Image).container.image.clone(),
                devcontainer: self.has(DevContainer) && own.container.devcontainer,
                home: by(Home).container.home,
                timezone: by(Preferences).container.timezone,
                env: by(Variables).container.env.clone(),
                pass_env,
                mounts: by(Mounts).container.mounts.clone(),
                on_create: by(OnCreate).container.on_create.clone(),
                docker: self.has(Docker) && own.container.docker,
                shm: by(EngineOptions).container.shm,
                runtime: by(EngineOptions).container.runtime.clone(),
                selinux: by(EngineOptions).container.selinux,
                memory: own.container.memory,
                cpus: own.container.cpus,
                pids: own.container.pids,
            },
            git: GitSettings {
                identity: by(Git).git.identity,
                sign: self.has(Signing) && own.git.sign,
            },
            host: HostAccess {
                ports: by(Ports).host.ports.clone(),
                services: by(HostServices).host.services.clone(),
                share: by(Mounts).host.share.clone(),
                ssh_agent: self.has(SshAgent) && own.host.ssh_agent,
                clipboard: self.has(Clipboard) && own.host.clipboard,
                // On a network that others share, the bridge's port would be theirs too.
                editor: self.has(Editor) && own.host.editor && !own.network.is_shared(),
            },
            session: SessionSettings {
                notify: self.has(Notifications) && own.session.notify,
                // The rest is about the user's own terminal, and gives a container nothing.
                ..own.session.clone()
            },
            // These say what clause itself does on the host, and give a container nothing.
            auth: own.auth,
            build: own.build.clone(),
            claude: own.claude.clone(),
            ask: own.ask.clone(),
        })
    }
}
