//! The `event` states.

use rocksalt_core::{Args, Arguments, Map, Module, Outcome, Result, State, StateCall, StateFunction, Value, map};

pub static MODULE: Module = Module {
    states: &[
        StateFunction::of::<Fire>("send"),
        StateFunction::of::<Fire>("fire_master"),
        StateFunction::of::<Fire>("mod_watch"),
        StateFunction::of::<Wait>("wait"),
    ],
    ..Module::named("event")
};

/// Fires an event with the tag `name` on the master's bus. The other keywords are those of the function `event.send`.
#[derive(Args)]
struct Fire {
    name: String,
    #[arg(default)]
    data: Value,
    /// Have the tag and the data as the state's changes.
    #[arg(default = true)]
    show_changed: bool,
    #[arg(kwargs)]
    kwargs: Map,
}

impl State for Fire {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let changes = if self.show_changed {
            map! { "tag" => &self.name, "data" => &self.data }
        } else {
            Map::new()
        };
        if call.test {
            return Ok(Outcome::pending("Event would have been fired").changes(changes));
        }
        let mut named = self.kwargs.clone();
        named.insert("data", &self.data);
        let is_sent = call.cx.call("event.send", Arguments { positional: vec![self.name.as_str().into()], named })?;
        Ok(Outcome { result: Some(is_sent.is_truthy()), ..Outcome::success("Event fired").changes(changes) })
    }
}

/// Does as `event.send`, but only if a state that it watches has changed.
#[derive(Args)]
struct Wait {
    _name: String,
    _sfun: Option<String>,
    _data: Option<Value>,
}

impl State for Wait {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        Ok(Outcome::success(""))
    }
}
