//! Getting the returns in the spool to a master.

use std::collections::BTreeSet;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use rocksalt_core::{Error, Jid, Map, MasterLink, Result, Value, map};

use crate::connection::{Connection, Minion};
use crate::spool::RETURN_JID;
use crate::{Link, cluster, job};

/// Returns that were not taken are tried again after this long, or up to twice as long.
const RETRY: Duration = Duration::from_secs(5);

impl Minion {
    pub fn hand_over(&self, jid: &Jid, job: &Map) {
        if job.get(RETURN_JID).is_some_and(Value::is_none) {
            return self.spool.close(jid).unwrap_or_else(|error| log::error!("{error}"));
        }
        let sent_it = |connection: &&Connection| job.get("masters") == Some(&connection.link.masters().to_vec().into());
        if let Some(connection) = self.connections.iter().find(sent_it).or(self.connections.first()) {
            let _ = connection.deliveries.send(Some(jid.clone()));
        }
    }

    pub fn deliver(&self, index: usize, outbox: &Receiver<Option<Jid>>) {
        let (link, mut waiting) = (&self.connections[index].link, BTreeSet::new());
        loop {
            let patience = if waiting.is_empty() { Duration::MAX } else { RETRY.mul_f64(1.0 + fastrand::f64()) };
            waiting.extend(outbox.recv_timeout(patience).into_iter().chain(outbox.try_iter()).flatten());
            let mut master_is_away = link.credentials().is_none();
            waiting.retain(|jid| {
                let is_kept = master_is_away
                    || self.send_return(link, jid).is_err_and(|error| {
                        log::warn!("The return of {jid} is kept for later: {error}");
                        master_is_away = crate::link::is_unreachable(&error) && link.sign_in().is_err();
                        true
                    });
                is_kept
                    && !(master_is_away && self.stand_ins(index, jid).any(|link| self.send_return(link, jid).is_ok()))
            });
        }
    }

    fn send_return(&self, link: &Link, jid: &Jid) -> Result<()> {
        let unreadable =
            |error: Error| Some(job::failure(&map! { "jid" => jid }, &format!("its return was damaged: {error}")));
        self.spool.answer_of(jid).unwrap_or_else(unreadable).map(|load| link.request("_return", load)).transpose()?;
        self.spool.close(jid)
    }

    /// The other masters that share a store with the one that sent a job, and so may take its return.
    fn stand_ins(&self, index: usize, jid: &Jid) -> impl Iterator<Item = &Link> {
        let others = self.connections.iter().enumerate().filter(move |(other, _)| *other != index);
        let was_sent_by = move |name: String| self.spool.job(jid).is_ok_and(|job| job.str("cluster") == Some(&*name));
        others.map(|(_, other)| &*other.link).filter(move |link| cluster::name_at(link).is_some_and(was_sent_by))
    }
}
