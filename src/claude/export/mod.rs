//! Copies a project's conversations and memory to the host's Claude.
//!
//! A container wrote all that this reads, and the Claude that gets it has no sandbox.

mod drawn;
mod host;
pub mod listing;
mod memory;
mod message;
mod transcript;

use std::path::{Path, PathBuf};

use uuid::Uuid;

pub use self::memory::MemoryFile;

use self::host::HostFolder;
use self::transcript::HostLines;
use super::exchange::{self, ConversationTransfer};
use super::import::{Histories, ImportRequest, ImportedProject, LastImport, Rewrites};
use crate::claude_names;
use crate::error::{Error, Result};
use crate::files::Untrusted;
use crate::home::profile::REPLACED;
use crate::home::{Exposure, Setup};

/// What an export would do. Gathering it writes nothing.
pub struct Export {
    /// The newest comes first.
    pub conversations: Vec<ConversationTransfer>,
    /// Also the files that have nothing new.
    memory: Vec<MemoryFile>,
    /// Each thing, and why. None is safe to print as it is.
    pub left_out: Vec<String>,
    /// `None` if no session has run here.
    source: Option<Untrusted>,
    host_conversations: HostFolder,
    host_memory: HostFolder,
    folder: PathBuf,
    to_host: Rewrites,
}

impl Export {
    /// `places` says where a session has things, as it does for an import.
    pub fn gather(
        setup: &Setup,
        places: &ImportRequest,
        project: &ImportedProject,
    ) -> Result<Self> {
        let claude_dir = claude_names::host_folder(&setup.host);
        let histories = Histories::of(project, &claude_dir);
        let exposure = Exposure::new(&setup.host, &places.writable);
        let inside = |path: &Path| Untrusted::open(&setup.profile.claude_dir()).ok()?.below(path);
        let (mut to_inside, mut to_host) = (Rewrites::default(), Rewrites::default());
        let mut moves = vec![(claude_dir.clone(), places.claude_dir.clone())];
        moves.extend(places.mounts.iter().filter(|(source, _)| source.is_dir()).cloned());
        moves.extend(histories.moves(&places.claude_dir));
        for (on_host, in_session) in &moves {
            to_inside.add_folder(on_host, in_session, &setup.host.home);
            to_host.add(vec![in_session.display().to_string()], on_host);
        }
        let mut export = Self {
            conversations: Vec::new(),
            memory: Vec::new(),
            left_out: Vec::new(),
            source: inside(&histories.conversations),
            host_conversations: HostFolder::find(&histories.host_conversations, &exposure)?,
            host_memory: HostFolder::find(&histories.host_memory, &exposure)?,
            folder: project.folder.clone(),
            to_host,
        };
        if let Some(source) = &export.source {
            let open = host::open_conversations(&claude_dir);
            let transfers = exchange::plan_transfers(
                exchange::conversations_in(source)?.into_iter().map(|(id, _)| id),
                |id| export.open(id),
                export.host_conversations.open().as_ref(),
                host::retention(&setup.host, &claude_dir),
                |id, _| open.contains(&id),
            )?;
            export.conversations = transfers.planned;
            let refused = transfers.refused.iter();
            export.left_out.extend(refused.map(|(id, error)| format!("{id}: {error}")));
        }
        if let Some(source) = inside(&histories.memory) {
            let planner = memory::MemoryPlanner {
                source,
                place: &histories.memory,
                host: &export.host_memory,
                record: LastImport::read(&setup.profile)?,
                to_inside: &to_inside,
                to_host: &export.to_host,
            };
            export.memory = planner.plan(&mut export.left_out)?;
        }
        Ok(export)
    }

    fn open(&self, id: Uuid) -> Result<std::fs::File> {
        let file = self.source.as_ref().map(|source| source.file(exchange::file_name(id)));
        file.transpose()?.flatten().ok_or_else(|| Error::new(format!("conversation {id} is gone")))
    }

    pub fn changed_memory(&self) -> Vec<&MemoryFile> {
        self.memory.iter().filter(|file| !file.merged.changes.is_empty()).collect()
    }

    pub fn conversations_folder(&self) -> &Path {
        self.host_conversations.path()
    }

    pub fn memory_folder(&self) -> &Path {
        self.host_memory.path()
    }

    /// Gives those that stay behind, because either side has changed since they were listed.
    pub fn write_conversations(&self, setup: &Setup) -> Result<Vec<Uuid>> {
        let _lock = setup.home.lock()?;
        let folder = self.host_conversations.create()?;
        let (claude_dir, mut changed) = (claude_names::host_folder(&setup.host), Vec::new());
        for transfer in &self.conversations {
            let lines = HostLines {
                conversation: transfer.target,
                folder: &self.folder,
                to_host: &self.to_host,
                now: jiff::Timestamp::now(),
            };
            let is_written = !host::open_conversations(&claude_dir).contains(&transfer.target)
                && transfer.write(self.open(transfer.source)?, &folder, |it| lines.convert(it))?;
            if !is_written {
                changed.push(transfer.source);
            }
        }
        Ok(changed)
    }

    pub fn write_memory(&self, setup: &Setup) -> Result<WrittenMemory> {
        let _lock = setup.home.lock()?;
        let time = jiff::Timestamp::now().strftime("%FT%H%M%S%.3fZ").to_string();
        let backups = setup.profile.dir.join(REPLACED).join(time).join("host-memory");
        let folder = self.host_memory.create()?;
        let (mut record, mut changed) = (LastImport::read(&setup.profile)?, Vec::new());
        let written = self.memory.iter().try_for_each(|file| -> Result<()> {
            if file.write(&folder, &backups)? {
                record.memory.insert(file.id.clone(), file.merged.base.clone());
            } else {
                changed.push(file.name.clone());
            }
            Ok(())
        });
        record.write(&setup.profile)?;
        written?;
        Ok(WrittenMemory { changed, backups: backups.exists().then_some(backups) })
    }
}

pub struct WrittenMemory {
    /// The files that stay as they are, because the host's have changed since they were shown.
    pub changed: Vec<String>,
    /// The folder of the host's earlier files, if any was replaced.
    pub backups: Option<PathBuf>,
}
