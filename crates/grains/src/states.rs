//! The `grains` states.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rocksalt_core::{Args, Converge, Module, Outcome, Plan, Result, State, StateCall, StateFunction, Value, map};
use rocksalt_pycompat::re::Regex;

use crate::edit::{Liberties, Place, store};

pub static MODULE: Module = Module {
    states: &[
        StateFunction::of::<Exists>("exists"),
        StateFunction::of::<Present>("present"),
        StateFunction::of::<Absent>("absent"),
        StateFunction::of::<Append>("append"),
        StateFunction::of::<ListPresent>("list_present"),
        StateFunction::of::<ListAbsent>("list_absent"),
    ],
    ..Module::named("grains")
};

/// The grain that a state is about.
#[derive(Args)]
struct Target {
    /// The grain's path.
    name: String,
    /// A regular expression for what separates the steps of the path.
    #[arg(default = ":")]
    delimiter: String,
}

/// A grain as it was found. It displays as its path, with colons, which is also the name in the state's return.
struct Grain {
    path: String,
    value: Option<Value>,
}

impl Target {
    fn find(&self, call: &StateCall<'_>) -> Result<Grain> {
        let path = match self.delimiter.as_str() {
            ":" => self.name.clone(),
            other => Regex::new(other)?.sub(":", &self.name, 0)?,
        };
        let value = Place { cx: call.cx, path: &path, delimiter: ":" }.get();
        Ok(Grain { path, value })
    }
}

impl Grain {
    fn place<'a>(&'a self, call: &StateCall<'a>) -> Place<'a> {
        Place { cx: call.cx, path: &self.path, delimiter: ":" }
    }

    fn named(&self, outcome: Outcome) -> Outcome {
        outcome.with("name", &self.path)
    }

    fn settled<Change>(&self, outcome: Outcome) -> Result<Plan<Change>> {
        Ok(Plan::Settled(self.named(outcome)))
    }

    fn not_a_list(&self) -> Outcome {
        Outcome::failure(format!("Grain {self} is not a valid list"))
    }

    fn changing<More>(self, preview: Outcome, more: More) -> Result<Plan<(Self, More)>> {
        Ok(Plan::Change { preview: self.named(preview), change: (self, more) })
    }

    fn filled(&self) -> Option<&Value> {
        self.value.as_ref().filter(|value| value.is_truthy())
    }
}

impl std::fmt::Display for Grain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.path)
    }
}

/// Succeeds if the grain is set.
#[derive(Args)]
struct Exists {
    #[arg(flatten)]
    target: Target,
}

impl State for Exists {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let grain = self.target.find(call)?;
        Ok(grain.named(match grain.value {
            Some(_) => Outcome::success("Grain exists"),
            None => Outcome::failure("Grain does not exist"),
        }))
    }
}

/// Gives a grain this value.
#[derive(Args)]
struct Present {
    #[arg(flatten)]
    target: Target,
    value: Value,
    /// Replace a list or a dictionary, or put one in place of a plain value.
    #[arg(default)]
    force: bool,
}

impl Converge for Present {
    type Found = Grain;
    type Change = (Grain, ());

    fn observe(&self, call: &StateCall<'_>) -> Result<Grain> {
        self.target.find(call)
    }

    fn plan(&self, grain: Grain) -> Result<Plan<Self::Change>> {
        let (verb, changes) = match &grain.value {
            Some(old) if *old == self.value => return grain.settled(Outcome::success("Grain is already set")),
            Some(_) => ("changed", map! { "changed" => map! { &grain.path => &self.value } }),
            None => ("added", map! { "new" => &grain.path }),
        };
        let preview = Outcome::pending(format!("Grain {grain} is set to be {verb}")).changes(changes);
        grain.changing(preview, ())
    }

    fn apply(&self, call: &StateCall<'_>, (grain, ()): Self::Change) -> Result<Outcome> {
        let liberties = Liberties { force: self.force, destructive: false };
        let mut outcome = grain.place(call).set(self.value.clone(), liberties)?;
        if !outcome.changes.is_empty() {
            outcome.comment = format!("Set grain {grain} to {}", self.value);
        }
        Ok(grain.named(outcome))
    }
}

/// Sets a grain to `None`, or removes it.
#[derive(Args)]
struct Absent {
    #[arg(flatten)]
    target: Target,
    /// Remove the key as well as the value.
    #[arg(default)]
    destructive: bool,
    /// Do so even to a list or a dictionary.
    #[arg(default)]
    force: bool,
}

impl Absent {
    fn changes(&self, grain: &Grain) -> rocksalt_core::Map {
        if self.destructive {
            map! { "deleted" => &grain.path }
        } else {
            map! { "grain" => &grain.path, "value" => Value::None }
        }
    }

    fn is_cleared(&self, grain: &Grain) -> bool {
        !self.destructive && grain.value == Some(Value::None)
    }
}

impl Converge for Absent {
    type Found = Grain;
    type Change = (Grain, ());

    fn observe(&self, call: &StateCall<'_>) -> Result<Grain> {
        self.target.find(call)
    }

    fn plan(&self, grain: Grain) -> Result<Plan<Self::Change>> {
        let comment = match grain.value {
            None => return grain.settled(Outcome::success(format!("Grain {grain} does not exist"))),
            // Salt's dry run announces a change here, though its real one makes none.
            _ if self.is_cleared(&grain) => return grain.changing(Outcome::pending(""), ()),
            _ if self.destructive => format!("Grain {grain} is set to be deleted"),
            _ => format!("Value for grain {grain} is set to be deleted (None)"),
        };
        let preview = Outcome::pending(comment).changes(self.changes(&grain));
        grain.changing(preview, ())
    }

    fn apply(&self, call: &StateCall<'_>, (grain, ()): Self::Change) -> Result<Outcome> {
        let liberties = Liberties { force: self.force, destructive: self.destructive };
        let outcome = grain.place(call).set(Value::None, liberties)?;
        let comment = match outcome.result {
            Some(true) if self.destructive => format!("Grain {grain} was deleted"),
            Some(true) if !self.is_cleared(&grain) => format!("Value for grain {grain} was set to None"),
            _ => return Ok(grain.named(outcome)),
        };
        Ok(grain.named(Outcome::success(comment).changes(self.changes(&grain))))
    }
}

/// Adds a value to a list that exists.
#[derive(Args)]
struct Append {
    #[arg(flatten)]
    target: Target,
    value: Value,
    /// First make a list of a plain value.
    #[arg(default)]
    convert: bool,
}

impl Converge for Append {
    type Found = Grain;
    type Change = (Grain, ());

    fn observe(&self, call: &StateCall<'_>) -> Result<Grain> {
        let mut grain = self.target.find(call)?;
        // Salt takes an empty value for a missing one, except at the top.
        grain.value = grain.value.filter(|value| value.is_truthy() || !grain.path.contains(':'));
        Ok(grain)
    }

    fn plan(&self, grain: Grain) -> Result<Plan<Self::Change>> {
        let value = &self.value;
        let comment = match &grain.value {
            None => return grain.settled(Outcome::failure(format!("Grain {grain} does not exist"))),
            Some(Value::List(items)) if items.contains(value) => {
                let comment = format!("Value {value} is already in the list for grain {grain}");
                return grain.settled(Outcome::success(comment));
            }
            Some(Value::List(_)) => format!("Value {value} in grain {grain} is set to be added"),
            Some(_) if self.convert => {
                format!("Grain {grain} is set to be converted to list and value {value} will be added")
            }
            Some(_) => return grain.settled(grain.not_a_list()),
        };
        grain.changing(Outcome::pending(comment).changes(map! { "added" => value }), ())
    }

    fn apply(&self, call: &StateCall<'_>, (grain, ()): Self::Change) -> Result<Outcome> {
        let value = &self.value;
        if let Some(Value::List(_)) = grain.value {
            grain.place(call).append(value, false)?;
        } else {
            let items: Value = grain.value.iter().filter(|old| !old.is_none()).chain([value]).collect();
            store(call.cx, map! { &grain.path => items }, false)?;
        }
        let comment = format!("Value {value} was added to grain {grain}");
        Ok(grain.named(Outcome::success(comment).changes(map! { "added" => value })))
    }
}

/// Puts one value or several in a list, which is made if it is missing.
#[derive(Args)]
struct ListPresent {
    #[arg(flatten)]
    target: Target,
    value: Value,
}

/// The values that this run's states have claimed for each list, so that a dry run announces each once.
#[derive(Default)]
struct Claimed(RefCell<BTreeMap<String, Vec<Value>>>);

/// The wanted values, by whether the list has them or is about to.
#[derive(Default)]
struct Sorted {
    known: Vec<Value>,
    new: Vec<Value>,
}

fn values_of(value: &Value) -> &[Value] {
    if let Value::List(items) = value { items } else { std::slice::from_ref(value) }
}

impl Converge for ListPresent {
    type Found = (Grain, Sorted);
    /// With what to append, and the start of the comment.
    type Change = (Grain, (Value, String));

    fn observe(&self, call: &StateCall<'_>) -> Result<Self::Found> {
        let (grain, mut sorted) = (self.target.find(call)?, Sorted::default());
        let present = match grain.filled() {
            Some(Value::List(items)) => &items[..],
            Some(_) => return Ok((grain, sorted)),
            None => &[],
        };
        let claims = call.cx.memo().get::<Claimed>();
        let mut claims = claims.0.borrow_mut();
        let claimed = claims.entry(grain.path.clone()).or_default();
        for value in values_of(&self.value) {
            if present.contains(value) || claimed.contains(value) {
                sorted.known.push(value.clone());
            } else {
                claimed.push(value.clone());
                sorted.new.push(value.clone());
            }
        }
        Ok((grain, sorted))
    }

    fn plan(&self, (grain, Sorted { known, new }): Self::Found) -> Result<Plan<Self::Change>> {
        let (wanted, filled) = (&self.value, grain.filled().is_some());
        if grain.filled().is_some_and(|value| !matches!(value, Value::List(_))) {
            return grain.settled(grain.not_a_list());
        }
        if new.is_empty() {
            return grain.settled(Outcome::success(match filled {
                true => format!("Value {wanted} is already in grain {grain} (or pending)"),
                false => format!("Value {wanted} is already pending in grain {grain}"),
            }));
        }
        let value = if let Value::List(_) = wanted { new.into() } else { wanted.clone() };
        let known = Value::from(known);
        let note = match (known.is_truthy(), filled) {
            (false, _) => String::new(),
            (true, true) => {
                format!("Removed value {known} from update due to value found in \"{grain}\" (or pending).\n")
            }
            (true, false) => {
                format!("Removed value {known} from update due to value already pending in \"{grain}\".\n")
            }
        };
        let comment = match filled {
            true => format!("Value {value} is set to be appended to grain {grain}"),
            false => format!("Grain {grain} is set to be added"),
        };
        let changes = map! { "new" => grain.value.clone().unwrap_or_else(|| "".into()) };
        grain.changing(Outcome::pending(comment).changes(changes), (value, note))
    }

    fn apply(&self, call: &StateCall<'_>, (grain, (value, note)): Self::Change) -> Result<Outcome> {
        let stored = grain.place(call).append(&value, false)?;
        Ok(grain.named(match grain.place(call).get() {
            Some(Value::List(items)) if values_of(&value).iter().all(|value| items.contains(value)) => {
                Outcome::success(format!("{note}Append value {value} to grain {grain}"))
                    .changes(map! { "new" => stored })
            }
            _ => Outcome::failure(format!("Failed append value {value} to grain {grain}")),
        }))
    }
}

/// Takes one value or several out of a list.
#[derive(Args)]
struct ListAbsent {
    #[arg(flatten)]
    target: Target,
    value: Value,
}

impl ListAbsent {
    /// A line for each value. `deletion` words the lines of those in `doomed`.
    fn comment(&self, grain: &Grain, doomed: &[Value], deletion: impl Fn(&Value) -> String) -> String {
        let line = |value| match doomed.contains(value) {
            true => deletion(value),
            false => format!("Value {value} is absent from grain {grain}"),
        };
        values_of(&self.value).iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

impl Converge for ListAbsent {
    type Found = Grain;
    type Change = (Grain, Vec<Value>);

    fn observe(&self, call: &StateCall<'_>) -> Result<Grain> {
        self.target.find(call)
    }

    fn plan(&self, grain: Grain) -> Result<Plan<Self::Change>> {
        let items = match grain.filled() {
            Some(Value::List(items)) => items,
            Some(_) => return grain.settled(grain.not_a_list()),
            None => return grain.settled(Outcome::success(format!("Grain {grain} does not exist"))),
        };
        let doomed: Vec<Value> = values_of(&self.value).iter().filter(|value| items.contains(value)).cloned().collect();
        let comment =
            self.comment(&grain, &doomed, |value| format!("Value {value} in grain {grain} is set to be deleted"));
        if doomed.is_empty() {
            return grain.settled(Outcome::success(comment));
        }
        grain.changing(Outcome::pending(comment).changes(map! { "deleted" => doomed.clone() }), doomed)
    }

    fn apply(&self, call: &StateCall<'_>, (grain, doomed): Self::Change) -> Result<Outcome> {
        for value in &doomed {
            grain.place(call).remove(value)?;
        }
        let comment = self.comment(&grain, &doomed, |value| format!("Value {value} was deleted from grain {grain}"));
        Ok(grain.named(Outcome::success(comment).changes(map! { "deleted" => doomed })))
    }
}
