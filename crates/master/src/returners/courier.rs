//! Empties an outbox into its returner. It tries until that works, unless the event itself is at fault.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rocksalt_core::{Dispatch, Error, ErrorKind, Plugin, Result, Value, args, map};
use rocksalt_runtime::Session;

use super::outbox::{Batching, Frame, event_in};
use super::{Destination, Role, is_built_in};
use crate::Master;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const REMINDER_INTERVAL: Duration = Duration::from_secs(60);
/// The same data would raise these again.
const FAULTS_OF_DATA: [&str; 7] =
    ["ValueError", "TypeError", "KeyError", "IndexError", "AttributeError", "UnicodeEncodeError", "UnicodeDecodeError"];

struct Courier<'a> {
    master: &'a Master,
    destination: &'a Destination,
    /// Holds the connection, or the Python worker.
    session: Option<Session>,
    outage: Option<Outage>,
}

struct Outage {
    pause: Duration,
    logged: Instant,
}

enum Attempt {
    Taken,
    Refused(Error),
    Failed(Error),
}

pub(super) fn deliver_all(master: &Master, destination: &Destination, batching: Batching) {
    let (mut courier, outbox) = (Courier { master, destination, session: None, outage: None }, &destination.outbox);
    // The events of a refused batch, among which the one at fault is yet to be found.
    let mut suspects = 0_usize;
    loop {
        let batch = outbox.next_batch(if suspects > 0 { Batching::SINGLY } else { batching });
        let refusal = match courier.attempt(&batch) {
            Attempt::Taken => None,
            Attempt::Refused(_) if batch.len() > 1 => {
                suspects = batch.len();
                continue;
            }
            Attempt::Refused(error) => Some(error),
            Attempt::Failed(error) => {
                courier.sit_out(&error);
                continue;
            }
        };
        courier.resume();
        if let Some(error) = &refusal {
            let tag = event_in(&batch[0]).map_or("an event".into(), |event| event.tag);
            log::error!("{outbox} refuses {tag}, which is left out: {}", error.diagnostic().report(false));
        }
        outbox.remove(0..batch.len(), refusal.is_some());
        suspects = suspects.saturating_sub(1);
    }
}

impl Courier<'_> {
    fn attempt(&mut self, batch: &[Frame]) -> Attempt {
        let Err(error) = self.hand_over(batch) else { return Attempt::Taken };
        if matches!(error.kind(), ErrorKind::Exception(name) if FAULTS_OF_DATA.contains(&name)) {
            return Attempt::Refused(error);
        }
        // Any other exception of a user's returner may be about its server or the event. It is about the event
        // if the returner takes another, and then still fails on this one.
        let outbox = &self.destination.outbox;
        match outbox.newest_alike(batch.len()).filter(|_| !is_built_in(&outbox.returner)) {
            Some((position, other)) if self.hand_over(std::slice::from_ref(&other)).is_ok() => {
                outbox.remove(position..position + 1, false);
                self.hand_over(batch).map_or_else(Attempt::Refused, |()| Attempt::Taken)
            }
            _ => Attempt::Failed(error),
        }
    }

    fn hand_over(&mut self, batch: &[Frame]) -> Result<()> {
        let (master, Destination { role, outbox }) = (self.master, self.destination);
        let session = self.session.take().map_or_else(|| master.session(), Ok)?;
        let work = || {
            let mut events = batch.iter().map(|frame| event_in(frame));
            if let Role::JobCache(cache) = role {
                return events.try_for_each(|event| cache.write(master, &session, &outbox.returner, event?));
            }
            let events = events.map(|event| event.map(|event| map! { "data" => event.data, "tag" => event.tag }));
            let function = session.plugin(Plugin::Returner, &format!("{}.event_return", outbox.returner))?;
            function.call(&session, &args![events.collect::<Result<Value>>()?]).map(drop)
        };
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let outcome = outcome.map_err(|_| Error::exception("ValueError", "it ended unexpectedly"))?;
        self.session = Some(session);
        outcome
    }

    /// The next attempt starts afresh, and so also finds a returner that has been synced or mended meanwhile.
    fn sit_out(&mut self, error: &Error) {
        let (outbox, known) = (&self.destination.outbox, self.outage.take());
        self.session = None;
        outbox.set_failing(true);
        let pause = known.as_ref().map_or(FIRST_PAUSE, |outage| LONGEST_PAUSE.min(outage.pause * 2));
        let logged = known.map(|outage| outage.logged).filter(|logged| logged.elapsed() < REMINDER_INTERVAL);
        if logged.is_none() {
            let (waiting, report) = (outbox.status().waiting, error.diagnostic().report(false));
            log::error!("{outbox} fails, and is tried again until it works ({waiting} waiting): {report}");
        }
        self.outage = Some(Outage { pause, logged: logged.unwrap_or_else(Instant::now) });
        std::thread::sleep(pause);
    }

    fn resume(&mut self) {
        if self.outage.take().is_some() {
            self.destination.outbox.set_failing(false);
            log::warn!("{} works again", self.destination.outbox);
        }
    }
}
