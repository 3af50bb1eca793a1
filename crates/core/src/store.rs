//! The master's data.

use jiff::{SignedDuration, Timestamp};
use rocksalt_value::Map;

use crate::{Jid, MinionId, Result};

pub const CLAIMS_LAST: SignedDuration = SignedDuration::from_hours(24);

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

    /// The data of the first of `minions`, and of as many after it as are cheaper to fetch with it than later.
    fn data_ahead(&self, bank: Bank, minions: &[MinionId]) -> Result<Vec<Option<Map>>> {
        minions.iter().take(1).map(|minion| self.data(bank, minion)).collect()
    }

    /// Sorted by id. A large fleet's data takes much memory, unless `only` names the keys that are wanted.
    fn all_data(&self, bank: Bank, only: Option<&[&str]>) -> Result<Vec<(MinionId, Map)>>;

    fn set_data(&self, bank: Bank, minion: &MinionId, data: &Map) -> Result<()>;

    /// Loses no other edit that is made meanwhile. `change` may be called again, on newer data.
    fn edit_data(&self, bank: Bank, minion: &MinionId, change: &dyn Fn(&mut Map)) -> Result<()>;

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

    /// True for exactly one of all who claim `name`, on any master. A claim lasts for [`CLAIMS_LAST`].
    fn claim(&self, name: &str) -> Result<bool>;

    /// Removes the claims made before `time`.
    fn expire_claims(&self, time: Timestamp) -> Result<()>;
}
