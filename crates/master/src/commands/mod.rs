//! The sealed commands. The list is closed: a name that is not here reaches no code.

mod events;
mod files;
mod peers;
mod pillar;
mod tops;
mod uploads;

pub use files::{FileCommand, FileServer};
pub use peers::run_runner;
pub use pillar::{compile_pillar, pillar};
use rocksalt_core::{ErrorKind, Map, Result, Value, map};
use rocksalt_fleet::{KeyState, Removal, mine};

use crate::sessions::Proven;
use crate::{Master, cluster};

#[derive(Clone, Copy)]
pub enum Command {
    /// Every minion may read every file.
    Files(FileCommand),
    Pillar,
    Return,
    Runner,
    Own(OwnCommand),
}

/// What a minion does in its own name.
#[derive(Clone, Copy)]
pub enum OwnCommand {
    Mine,
    MineDelete,
    MineFlush,
    MineGet,
    Event,
    Upload,
    Offers,
    RevokeKey,
    Publish,
    PeerReturns,
    Tops,
}

impl Command {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "_serve_file" => Self::Files(FileCommand::Serve),
            "_file_hash" => Self::Files(FileCommand::Hash),
            "_file_hash_and_stat" => Self::Files(FileCommand::HashAndStat),
            "_file_find" => Self::Files(FileCommand::Find),
            "_file_list" => Self::Files(FileCommand::Files),
            "_dir_list" => Self::Files(FileCommand::Dirs),
            "_file_list_emptydirs" => Self::Files(FileCommand::EmptyDirs),
            "_symlink_list" => Self::Files(FileCommand::Symlinks),
            "_file_envs" => Self::Files(FileCommand::Environments),
            "_master_opts" => Self::Files(FileCommand::Options),
            "_pillar" => Self::Pillar,
            "_master_tops" | "_ext_nodes" => Self::Own(OwnCommand::Tops),
            "_return" => Self::Return,
            "_mine" => Self::Own(OwnCommand::Mine),
            "_mine_delete" => Self::Own(OwnCommand::MineDelete),
            "_mine_flush" => Self::Own(OwnCommand::MineFlush),
            "_mine_get" => Self::Own(OwnCommand::MineGet),
            "_minion_event" => Self::Own(OwnCommand::Event),
            "_file_recv" => Self::Own(OwnCommand::Upload),
            "_rocksalt_offers" => Self::Own(OwnCommand::Offers),
            "revoke_auth" => Self::Own(OwnCommand::RevokeKey),
            "minion_pub" => Self::Own(OwnCommand::Publish),
            "pub_ret" => Self::Own(OwnCommand::PeerReturns),
            "minion_runner" => Self::Runner,
            _ => return None,
        })
    }
}

impl OwnCommand {
    pub fn run(self, master: &Master, sender: &Proven, load: &Map) -> Result<Value> {
        let (id, roster) = (sender.id(), master.roster());
        let field = |name: &str| load.get(name).cloned().unwrap_or_default();
        match self {
            Self::Mine => mine::edit(roster, id, |mine| {
                if load.flag("clear") {
                    *mine = Map::new();
                }
                mine.update(&field("data").as_map().cloned().unwrap_or_default());
            })?,
            Self::MineDelete => mine::edit(roster, id, |mine| drop(mine.remove(&field("fun"))))?,
            Self::MineFlush => mine::edit(roster, id, |mine| *mine = Map::new())?,
            Self::MineGet => {
                let kind = load.str("tgt_type").or(load.str("expr_form")).unwrap_or("glob");
                return match mine::get(roster, Some(id), &field("tgt"), kind, &field("fun")) {
                    // A malformed target means nobody. A store that failed has no true answer.
                    Err(error) if error.kind() != ErrorKind::Command => {
                        log::warn!("The mine.get of {id} matches nobody: {error}");
                        Ok(Map::new().into())
                    }
                    found => found.map(Value::Map),
                };
            }
            Self::Event => events::fire(master, sender, load),
            Self::Tops => return Ok(tops::tops(master, id, load).into()),
            Self::Upload => return uploads::receive(master, sender, load).map(Value::Bool),
            Self::Publish => return peers::publish(master, sender, load),
            Self::PeerReturns => return peers::returns(master, sender, load),
            Self::Offers => {
                let jobs =
                    master.store.offers(id, cluster::offers_since(master, load))?.into_iter().map(|job| job.load);
                return Ok(map! { "jobs" => jobs.collect::<Value>() }.into());
            }
            Self::RevokeKey if !master.config.flag("allow_minion_key_revoke") => return Ok(false.into()),
            Self::RevokeKey => {
                master.keys().delete(KeyState::Accepted, id)?;
                let mut removal = Removal::configured(&master.config);
                removal.preserve_data |= load.flag("preserve_minion_cache");
                master.keys().after_removal(std::slice::from_ref(id), &*master.store, removal)?;
            }
        }
        Ok(true.into())
    }
}
