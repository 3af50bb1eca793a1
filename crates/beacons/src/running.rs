//! A minion daemon's beacons: keeps a watcher for each that the table has enabled.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rocksalt_core::{Config, Map, Plugin, Result, Value, map};
use rocksalt_pyworker::Kind;
use rocksalt_wire::events::Event;

use crate::table::{QUESTION_ID, Table, answer_tag};
use crate::watcher::Watcher;
use crate::{BEACONS, Complaints, Sessions, misconfigured, settings};

/// Each takes a thread, and one in Python an interpreter.
const MAX_BEACONS: usize = 200;

pub struct Beacons {
    pub(crate) sessions: Sessions,
    /// Takes the events of one turn, each with its `tag` and `data`.
    pub(crate) send: Box<dyn Fn(Vec<Map>) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    table: Table,
    is_started: bool,
    watchers: BTreeMap<String, Watcher>,
}

/// The entry `beacons` of the config or the pillar.
fn beacons_in(data: &Map, what: &str) -> Map {
    let given = data.get("beacons").filter(|given| given.is_truthy());
    if given.is_some_and(|given| given.as_map().is_none()) {
        let error = misconfigured("Beacons must be of type dict.").hint("write each as `NAME:`, without a dash");
        let place = data.origin("beacons").map(|origin| origin.key.clone());
        Complaints::new(format!("The beacons of the {what}"), place).log("are not running", error);
    }
    given.and_then(Value::as_map).cloned().unwrap_or_default()
}

impl Beacons {
    /// None runs before [`Beacons::follow`] is called.
    pub fn new(config: &Config, sessions: Sessions, send: impl Fn(Vec<Map>) + Send + Sync + 'static) -> Arc<Self> {
        let table = Table { own: beacons_in(config, "config"), ..Table::default() };
        Arc::new(Self { sessions, send: Box::new(send), state: State { table, ..State::default() }.into() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs the beacons, with those of `pillar`. Without one, as when it has failed, those of the last one stay.
    pub fn follow(self: &Arc<Self>, pillar: Option<&Map>) {
        self.change(|state| {
            state.is_started = true;
            if let Some(pillar) = pillar {
                state.table.of_pillar = beacons_in(pillar, "pillar");
            }
        });
    }

    /// A beacon whose configuration stays the same is left alone, and so misses nothing.
    fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let result = change(&mut state);
        let wanted = if state.is_started { state.table.enabled() } else { Vec::new() };
        state.watchers.retain(|_, watcher| wanted.iter().any(|beacon| watcher.runs(beacon)));
        for beacon in wanted {
            if state.watchers.contains_key(&beacon.name) {
                continue;
            }
            let started = match state.watchers.len() {
                MAX_BEACONS.. => Err(misconfigured(format!("a minion runs at most {MAX_BEACONS} beacons"))),
                _ => Watcher::start(Arc::clone(self), beacon.clone()),
            };
            match started {
                Ok(watcher) => drop(state.watchers.insert(beacon.name, watcher)),
                Err(error) => beacon.complaints().log("is not running", error),
            }
        }
        result
    }

    pub(crate) fn disable(self: &Arc<Self>, name: &str) {
        self.change(|state| !state.table.of_pillar.contains_key(name) && state.table.switch(name, false));
    }

    /// Has those in Python loaded again, and those that were missing looked for.
    pub fn reload(&self) {
        self.state().watchers.values().for_each(Watcher::reload);
    }

    /// To be called now and then, since a beacon that hangs can't say so itself.
    pub fn report_hung(&self) {
        self.state().watchers.values().for_each(Watcher::report_if_hung);
    }

    /// Whether the answer to a question may take time, since it runs users' Python.
    pub fn is_slow(question: &Map) -> bool {
        matches!(question.str("func"), Some("list_available" | "validate_beacon"))
    }

    /// Answers the data of an event with the tag [`crate::MANAGE`].
    pub fn answer(self: &Arc<Self>, data: &Map) -> Option<Event> {
        let question = data.str("func").unwrap_or_default();
        let Some(tag) = answer_tag(question) else {
            log::error!("There is no question {question:?} about beacons");
            return None;
        };
        let mut answer = match question {
            "list_available" => map! { "complete" => true, "beacons" => self.available().unwrap_or_default() },
            "validate_beacon" => {
                let (is_valid, comment) = self.validate(data).unwrap_or_else(|error| (false, error.to_string()));
                map! { "complete" => true, "valid" => is_valid, "vcomment" => comment }
            }
            _ => self.change(|state| state.table.answer(question, data)),
        };
        answer.extend(data.get(QUESTION_ID).map(|id| (QUESTION_ID, id)));
        Some(Event::new(tag, answer))
    }

    fn available(&self) -> Result<Vec<&'static str>> {
        let mut modules = rocksalt_pyworker::all_modules(&*(self.sessions)("")?, Kind::Plugin(Plugin::Beacon));
        modules.extend(BEACONS);
        modules.retain(|module| module.functions.iter().any(|function| function.name == "beacon"));
        let mut names: Vec<_> = modules.iter().map(|module| module.name).collect();
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }

    fn validate(&self, data: &Map) -> Result<(bool, String)> {
        let config = data.get("beacon_data").unwrap_or(&Value::None);
        settings::seconds(&settings::merged(config), "interval")?;
        let module = settings::module_of(data.str("name").unwrap_or_default(), config);
        settings::validate(&*(self.sessions)("")?, &module, config)
    }
}
