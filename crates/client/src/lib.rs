//! Publishes jobs through the master on this machine, and collects their returns.

mod answer;
mod batch;
mod bus;
pub mod external;
mod minion_bus;
pub mod presence;
mod publish;
mod target;
mod watch;

pub use answer::Answer;
pub use batch::{Batch, Stage};
pub use bus::{Bus, Heard};
pub use minion_bus::MinionBus;
pub use publish::{Published, Request, operator_name, seconds};
use rocksalt_core::{Config, Result, Store};
pub use target::Target;

/// Salt's `LocalClient`. It can wait for several jobs at once.
pub struct Client<'a> {
    config: &'a Config,
    /// Read only for returns that the bus did not bring.
    store: &'a dyn Store,
    bus: Bus,
    waiting: watch::Waiting,
}

impl<'a> Client<'a> {
    /// Listens from now on, so that no return comes too early.
    pub fn connect(config: &'a Config, store: &'a dyn Store) -> Result<Self> {
        let bus = Bus::connect(&config.path("sock_dir")).map_err(publish::unreachable)?;
        Ok(Self { config, store, bus, waiting: watch::Waiting::default() })
    }

    /// Publishes a job whose answers [`Client::next_answer`] then gives. `None` if the target means nobody.
    pub fn start(&mut self, request: &Request) -> Result<Option<Published>> {
        let published = request.publish(self.config)?;
        published.iter().for_each(|job| self.waiting.add(job, request));
        Ok(published)
    }

    /// Has `watcher` told of a minion and the state that it is running, in jobs with the extra `rocksalt_progress`.
    pub fn watch_states(&mut self, watcher: impl Fn(&str, &str) + Send + 'static) {
        self.waiting.watcher = Some(Box::new(watcher));
    }

    /// Runs a job to its end, and gives the answers sorted by minion.
    pub fn run(&mut self, request: &Request) -> Result<Vec<Answer>> {
        self.start(request)?;
        let mut answers: Vec<_> = std::iter::from_fn(|| self.next_answer(None)).collect();
        answers.iter().for_each(Answer::log_master_diagnostics);
        answers.sort_by(|left, right| left.minion.cmp(&right.minion));
        Ok(answers)
    }
}
