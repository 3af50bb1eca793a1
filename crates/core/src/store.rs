//! The master's data.

use jiff::Timestamp;
use rocksalt_value::Map;

use crate::{Jid, MinionId, Result};

/// What the master keeps for each minion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    Grains,
    Pillar,
    Mine,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub jid: Jid,
    /// As it is published: `fun`, `arg`, `tgt`, `tgt_type`, `user` and so on.
    pub load: Map,
    /// Those that the target was known to mean.
    pub minions: Vec<MinionId>,
    /// Until then, a targeted minion that connects and has not returned is offered the job again.
    pub offered_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Return {
    pub jid: Jid,
    pub minion: MinionId,
    /// `return`, `retcode`, `success`, `out` and whatever else the minion sent.
    pub load: Map,
}

/// The daemon and the commands beside it may each have the store open.
pub trait Store: Send + Sync {
    fn data(&self, bank: Bank, minion: &MinionId) -> Result<Option<Map>>;

    /// Sorted by id.
    fn all_data(&self, bank: Bank) -> Result<Vec<(MinionId, Map)>>;

    fn set_data(&self, bank: Bank, minion: &MinionId, data: &Map) -> Result<()>;

    fn remove_data(&self, bank: Bank, minion: &MinionId) -> Result<()>;

    /// Durable when it returns. `false` if the id is taken.
    fn add_job(&self, job: &Job) -> Result<bool>;

    fn job(&self, jid: &Jid) -> Result<Option<Job>>;

    /// Oldest first.
    fn jobs(&self) -> Result<Vec<Job>>;

    /// The jobs still on offer at `now` that `minion` has not answered, oldest first.
    fn offers(&self, minion: &MinionId, now: Timestamp) -> Result<Vec<Job>>;

    /// Stores all in one durable commit. Says for each whether it is new: a repeat changes nothing.
    fn add_returns(&self, returns: &[Return]) -> Result<Vec<bool>>;

    fn returns(&self, jid: &Jid) -> Result<Vec<Return>>;

    /// Removes, with their returns, the jobs stored before `time` that are no longer on offer.
    fn expire_jobs(&self, time: Timestamp) -> Result<()>;
}
