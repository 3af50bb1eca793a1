//! The setting `engines`, and keeping each engine running for as long as its daemon does.

use std::time::{Duration, Instant};

use rocksalt_core::{Arguments, Config, Error, ErrorKind, Map, Plugin, Result, Span, Value};
use rocksalt_pyworker::Kind;

use crate::{Complaints, Sessions, guarded, misconfigured, spawn};

/// The pause before a restart doubles from the first to the longest. A run as long as that starts it afresh.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const OF_SALT: [&str; 5] = ["reactor", "script", "test", "thorium", "webhook"];
const KIND: Kind = Kind::Plugin(Plugin::Engine);

pub struct Engine {
    name: String,
    pub module: String,
    /// The keywords for its `start`.
    pub options: Map,
    place: Option<Span>,
}

/// An item is a name, or names with their options. The whole is a list of items, or one.
pub fn configured(config: &Config) -> Vec<Result<Engine>> {
    let engine = |name: &Value, options: &Value, place: Option<Span>| {
        let place = place.or_else(|| config.span("engines"));
        let options = if options.is_none() { Some(Map::new()) } else { options.as_map().cloned() };
        let Some((name, mut options)) = name.as_str().zip(options) else {
            let error = misconfigured("Each item of `engines` must be a name, or a name with a dictionary of options");
            return Err(error.at(place));
        };
        let module = options.remove("engine_module").map_or_else(|| name.to_owned(), |module| module.to_string());
        Ok(Engine { name: name.to_owned(), module, options, place })
    };
    let mut engines = Vec::new();
    for item in config.get("engines").filter(|given| given.is_truthy()).map(Value::one_or_many).unwrap_or_default() {
        match item.as_map() {
            Some(named) => engines.extend(
                named.with_origins().map(|(name, options, at)| engine(name, options, at.map(|at| at.key.clone()))),
            ),
            None => engines.push(engine(item, &Value::None, None)),
        }
    }
    engines
}

/// Starts a thread for each engine, but for that of the module `own`, which the daemon has built in.
pub fn start(config: &Config, own: Option<&str>, sessions: &Sessions) {
    for engine in configured(config) {
        let started = engine.and_then(|engine| match Some(&*engine.module) == own {
            true => Ok(()),
            false => {
                let (config, sessions) = (config.clone(), Sessions::clone(sessions));
                spawn("engine", move || engine.keep_running(&config, &sessions))
            }
        });
        started.unwrap_or_else(|error| log::error!("{}", error.diagnostic().report(false)));
    }
}

impl Engine {
    fn keep_running(&self, config: &Config, sessions: &Sessions) {
        let mut complaints = Complaints::new(format!("The engine '{}'", self.name), self.place.clone());
        let mut pause = FIRST_PAUSE;
        loop {
            let (started, files) = (Instant::now(), rocksalt_pyworker::names(KIND, config));
            let ending = guarded(|| self.run(sessions));
            if started.elapsed() > LONGEST_PAUSE {
                (pause, complaints.last) = (FIRST_PAUSE, None);
            }
            match ending {
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    complaints.log("is not running", self.explained(error));
                    // A sync brings the file, and then it starts without delay.
                    while rocksalt_pyworker::names(KIND, config) == files
                        && !files.contains(&self.module)
                        && started.elapsed() < LONGEST_PAUSE
                    {
                        std::thread::sleep(FIRST_PAUSE);
                    }
                    pause = if files.contains(&self.module) { pause } else { Duration::ZERO };
                }
                Err(error) => complaints.log("failed, and will be restarted", error),
                Ok(()) => log::info!("The engine '{}' has ended, and will be restarted", self.name),
            }
            std::thread::sleep(pause);
            pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// The interpreter ends with the session, so each run has a new one.
    fn run(&self, sessions: &Sessions) -> Result<()> {
        let cx = rocksalt_pyworker::resident(sessions)?;
        let start = cx.plugin(Plugin::Engine, &format!("{}.start", self.module))?;
        log::info!("Starting the engine '{}'", self.name);
        start.call(&*cx, &Arguments { positional: Vec::new(), named: self.options.clone() }).map(drop)
    }

    fn explained(&self, error: Error) -> Error {
        let module = &self.module;
        if error.diagnostic().code != "unavailable" || !OF_SALT.contains(&&**module) {
            return error;
        }
        Error::unsupported(format!("Salt's engine '{module}' here"))
            .hint(format!("if Salt is installed, `rocksalt_borrow: [{module}]` borrows it"))
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    fn read(text: &str) -> Vec<Option<(String, Map)>> {
        let engines = configured(&map! { "engines" => rocksalt_yaml::load_str(text).unwrap() }.into());
        engines.into_iter().map(|engine| engine.ok().map(|engine| (engine.module, engine.options))).collect()
    }

    #[test]
    fn a_list_and_a_dictionary_say_the_same() {
        let both = [Some(("a".to_owned(), Map::new())), Some(("c".to_owned(), map! { "n" => 1 }))];
        assert_eq!(read("[a, {b: {engine_module: c, n: 1}}]"), both);
        assert_eq!(read("{a: null, b: {engine_module: c, n: 1}}"), both);
    }

    #[test]
    fn a_malformed_item_spoils_no_other() {
        assert_eq!(read("[{a: [1]}, [b], c]"), [None, None, Some(("c".to_owned(), Map::new()))]);
    }
}
