//! The `match` module.

use rocksalt_core::target::{self, Kind, ThisMinion};
use rocksalt_core::{Args, Dispatch, Error, ErrorKind, Map, Module, Result, Value, function, merge};

pub static MODULE: Module = Module {
    functions: &[
        COMPOUND,
        GLOB,
        LIST,
        PCRE,
        GRAIN,
        GRAIN_PCRE,
        PILLAR,
        PILLAR_PCRE,
        IPCIDR,
        FILTER_BY,
        SEARCH_BY,
        IFELSE,
    ],
    ..Module::named("match")
};

fn test(cx: &dyn Dispatch, kind: Kind, target: &Value, delimiter: &str, id: Option<&str>) -> Result<bool> {
    let expression = kind.expression(target);
    let minion = ThisMinion { cx, id: id.filter(|id| !id.is_empty()).unwrap_or(cx.opts().id()) };
    match target::matches(kind, &expression, delimiter, &minion) {
        Err(error) if error.kind() != ErrorKind::Pillar => {
            log::error!("The target '{expression}' matches nothing: {error}");
            Ok(false)
        }
        answer => answer,
    }
}

/// Whether the minion matches a compound target, such as `G@os:Debian and web*`.
#[function(pure)]
fn compound(cx: &dyn Dispatch, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    test(cx, Kind::Compound, &tgt, ":", minion_id.as_deref())
}

/// Whether the minion's id matches a glob.
#[function(pure)]
fn glob(cx: &dyn Dispatch, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    test(cx, Kind::Glob, &tgt, ":", minion_id.as_deref())
}

/// Whether the minion's id is in a list.
#[function(pure)]
fn list(cx: &dyn Dispatch, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    test(cx, Kind::List, &tgt, ":", minion_id.as_deref())
}

/// Whether the minion's id starts with a regular expression.
#[function(pure)]
fn pcre(cx: &dyn Dispatch, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    test(cx, Kind::Pcre, &tgt, ":", minion_id.as_deref())
}

/// Whether a grain matches, as in `os:Deb*`.
#[function(pure)]
fn grain(cx: &dyn Dispatch, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    test(cx, Kind::Grain, &tgt, &delimiter, None)
}

/// Whether a grain matches a regular expression, as in `os:Deb.*`.
#[function(pure)]
fn grain_pcre(cx: &dyn Dispatch, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    test(cx, Kind::GrainPcre, &tgt, &delimiter, None)
}

/// Whether a pillar value matches, as in `role:web*`.
#[function(pure)]
fn pillar(cx: &dyn Dispatch, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    test(cx, Kind::Pillar, &tgt, &delimiter, None)
}

/// Whether a pillar value matches a regular expression.
#[function(pure)]
fn pillar_pcre(cx: &dyn Dispatch, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    test(cx, Kind::PillarPcre, &tgt, &delimiter, None)
}

/// Whether the minion has this address, or one in this network.
#[function(pure)]
fn ipcidr(cx: &dyn Dispatch, tgt: Value) -> Result<bool> {
    test(cx, Kind::Ipcidr, &tgt, ":", None)
}

/// How a table's targets are matched.
#[derive(Args)]
struct Matcher {
    #[arg(default = "compound")]
    tgt_type: String,
    minion_id: Option<String>,
}

impl Matcher {
    fn matches(&self, cx: &dyn Dispatch, target: &Value) -> Result<bool> {
        test(cx, Kind::named(self.tgt_type.trim_end_matches('_'))?, target, ":", self.minion_id.as_deref())
    }
}

#[derive(Args)]
struct Addition {
    /// A dictionary to merge into the entry that matched.
    #[arg(default)]
    merge: Value,
    #[arg(default)]
    merge_lists: bool,
}

impl Addition {
    fn onto(&self, entry: &Value) -> Result<Value> {
        match (entry.clone(), &merge::deep_copy(&self.merge)) {
            (entry, addition) if !addition.is_truthy() => Ok(entry),
            (Value::None, Value::Map(_)) => Ok(self.merge.clone()),
            (Value::Map(mut entry), Value::Map(addition)) => {
                merge::update(&mut entry, addition, self.merge_lists);
                Ok(entry.into())
            }
            _ => Err(Error::exception("SaltException", "filter_by merge argument must be a dictionary.")),
        }
    }
}

/// Returns the entry of the first target in a table that matches.
#[function(pure)]
fn filter_by(
    cx: &dyn Dispatch,
    lookup: Map,
    #[arg(flatten)] matcher: Matcher,
    #[arg(flatten)] addition: Addition,
    #[arg(default = "default")] default: Value,
) -> Result<Value> {
    for (target, entry) in lookup.iter() {
        if matcher.matches(cx, target)? {
            return addition.onto(entry);
        }
    }
    Ok(lookup.get(&default).cloned().unwrap_or_default())
}

/// Lists the keys of a table, once for each of their targets that matches.
#[function(pure)]
fn search_by(cx: &dyn Dispatch, lookup: Map, #[arg(flatten)] matcher: Matcher) -> Result<Option<Vec<Value>>> {
    let mut found = Vec::new();
    for (key, targets) in lookup.iter() {
        for target in targets.one_or_many() {
            found.extend(matcher.matches(cx, target)?.then(|| key.clone()));
        }
    }
    Ok(Some(found).filter(|found| !found.is_empty()))
}

/// Takes pairs of a target or boolean and a value, and then a default. Returns the first value that applies.
#[function(pure)]
fn ifelse(
    cx: &dyn Dispatch,
    #[arg(rest)] args: Vec<Value>,
    #[arg(flatten)] matcher: Matcher,
    #[arg(flatten)] addition: Addition,
) -> Result<Value> {
    let (pairs, [default]) = args.as_chunks() else {
        return Err(Error::exception("SaltException", "The ifelse function must have an odd number of arguments!"));
    };
    for [condition, value] in pairs {
        if condition.as_bool().map_or_else(|| matcher.matches(cx, condition), Ok)? {
            return addition.onto(value);
        }
    }
    Ok(default.clone())
}
