//! The lists of `publisher_acl`, `peer` and `external_auth`.

use rocksalt_core::args::split_keyword;
use rocksalt_core::{Arguments, Config, Map, MinionId, Value};
use rocksalt_fleet::Roster;
use rocksalt_pycompat::re::Regex;

/// What someone may run. Each is a pattern of functions, `@runner` or the like, or either of those or a target with
/// patterns of functions below it.
#[derive(Clone, Default)]
pub struct Rules(pub Vec<Value>);

/// On whom a job may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permit {
    Nobody,
    /// Only on the minions that were checked.
    Those,
    Anyone,
}

impl Rules {
    /// Those of `external_auth`. The rules under `*` count for a user who is not named, or else only `with_everyones`.
    pub fn listed(config: &Config, eauth: &str, name: &str, groups: &[String], with_everyones: bool) -> Self {
        let entries = crate::system(config, eauth).and_then(Value::as_map).into_iter().flat_map(Map::iter);
        let entries = entries.map(|(who, rules)| (who.to_string(), rules)).filter(|(who, _)| !who.starts_with('^'));
        let is_named = entries.clone().any(|(who, _)| who == name && !who.ends_with('%'));
        let applies = |who: &str| match who.strip_suffix('%') {
            Some(group) => groups.iter().any(|own| own == group),
            None => who == name || (who == "*" && (with_everyones || !is_named)),
        };
        Self(entries.filter(|(who, _)| applies(who)).flat_map(|(_, rules)| rules.one_or_many().to_vec()).collect())
    }

    /// `load` has a job's `fun` and `arg`. Every function of it must be allowed, and not just one of them.
    pub fn permit(&self, roster: Roster<'_>, load: &Map, minions: &[MinionId]) -> Permit {
        let (functions, arguments) = (load.get("fun").unwrap_or(&Value::None), load.get("arg").unwrap_or(&Value::None));
        let permits = functions.one_or_many().iter().enumerate().map(|(index, function)| {
            let own = if functions.as_list().is_some() {
                arguments.one_or_many().get(index).unwrap_or(&Value::None)
            } else {
                arguments
            };
            self.permit_call(roster, &function.to_string(), &as_minions_read(own.one_or_many()), minions)
        });
        permits.min().unwrap_or(Permit::Nobody)
    }

    fn permit_call(&self, roster: Roster<'_>, function: &str, arguments: &Arguments, minions: &[MinionId]) -> Permit {
        let permit = |rule: &Value| match rule.as_map().and_then(Map::first) {
            None if rule.as_map().is_none() && starts_with(rule, function) => Permit::Anyone,
            Some((target, allowed)) if !target.to_string().starts_with('@') && allows(allowed, function, arguments) => {
                let covers = |id| roster.certainly_includes(id, target, "compound");
                if minions.iter().all(covers) { Permit::Those } else { Permit::Nobody }
            }
            _ => Permit::Nobody,
        };
        self.0.iter().map(permit).max().unwrap_or(Permit::Nobody)
    }

    /// Whether a rule has every function, for whichever minion there may ever be.
    pub fn allow_all_jobs(&self) -> bool {
        self.0.iter().any(|rule| match rule.as_map().and_then(Map::first) {
            Some((target, allowed)) => target == "*" && allows(allowed, Self::ANY_FUNCTION, &Arguments::default()),
            None => starts_with(rule, Self::ANY_FUNCTION),
        })
    }

    /// A name that only a pattern for all functions fits.
    pub const ANY_FUNCTION: &str = "?.?";

    /// `client` is `runner` or `wheel`.
    pub fn allow_on_master(&self, client: &str, function: &str, arguments: &Arguments) -> bool {
        let Some((module, short_name)) = function.split_once('.') else { return false };
        // The function's name as the patterns below `@what` see it, if that covers it.
        let seen_below = |what: &Value| match what.as_str()?.strip_prefix('@')? {
            what if what == client || what.strip_suffix('s') == Some(client) => Some(function),
            what => (what == module).then_some(short_name),
        };
        self.0.iter().any(|rule| match rule.as_map().and_then(Map::first) {
            Some((what, allowed)) => seen_below(what).is_some_and(|name| allows(allowed, name, arguments)),
            None => seen_below(rule).is_some(),
        })
    }
}

pub fn starts_with(pattern: &Value, text: &str) -> bool {
    Regex::new(&pattern.to_string()).and_then(|regex| regex.is_match_at_start(text)).unwrap_or(false)
}

/// A minion reads `name=value` as a keyword, wherever it stands.
fn as_minions_read(given: &[Value]) -> Arguments {
    let mut arguments = Arguments::default();
    for argument in given {
        let keywords = argument.as_map().filter(|map| map.contains_key("__kwarg__"));
        match (keywords, argument.as_str().and_then(split_keyword)) {
            (Some(keywords), _) => arguments.named.update(keywords),
            (_, Some((name, value))) => drop(arguments.named.insert(name, value)),
            _ => arguments.positional.push(argument.clone()),
        }
    }
    arguments
}

/// `allowed` has patterns of functions, each perhaps with patterns of its `args` and `kwargs` below it.
fn allows(allowed: &Value, function: &str, Arguments { positional, named }: &Arguments) -> bool {
    let fits = |pattern: &Value, given: Option<&Value>| {
        given.is_some_and(|given| pattern.is_none() || starts_with(pattern, &given.to_string()))
    };
    let has_shape = |shape: &Map| {
        let mut wanted = shape.get("args").map(Value::one_or_many).unwrap_or_default().iter().enumerate();
        let mut keywords = shape.get("kwargs").and_then(Value::as_map).into_iter().flat_map(Map::iter);
        wanted.all(|(index, pattern)| fits(pattern, positional.get(index)))
            && keywords.all(|(name, pattern)| fits(pattern, named.get(name)))
    };
    allowed.one_or_many().iter().any(|allowed| match allowed.as_map().and_then(Map::first) {
        Some((functions, shapes)) => {
            starts_with(functions, function) && shapes.one_or_many().iter().filter_map(Value::as_map).any(has_shape)
        }
        None => starts_with(allowed, function),
    })
}

#[cfg(test)]
mod tests {
    use rocksalt_core::args::typed;
    use rocksalt_core::{args, map};

    use super::*;

    #[test]
    fn a_name_is_never_a_pattern_a_group_or_a_setting() {
        let users = typed("{file: {^filename: /f, ann: [a], ops%: [o], '*': [any]}}");
        let config = map! { "external_auth" => users }.into();
        let rules = |name, groups: &[String], all| Value::from(Rules::listed(&config, "file", name, groups, all).0);
        assert_eq!(rules("ann", &["ops".into()], false), typed("[a, o]"));
        assert_eq!(rules("ann", &[], true), typed("[a, any]"));
        for name in ["*", ".*", "a*", "ops%", "^filename"] {
            assert_eq!(rules(name, &[], false), typed("[any]"), "{name}");
        }
    }

    #[test]
    fn runners_and_wheels_need_a_rule_with_an_at_sign() {
        let listed = "['.*', '@jobs', {'@wheel': [key.list]}, {'@test': [{arg: {args: [a$], kwargs: {b: null}}}]}]";
        let rules = Rules(typed(listed).one_or_many().to_vec());
        assert!(rules.allow_on_master("runner", "jobs.active", &args![]));
        assert!(rules.allow_on_master("wheel", "key.list_all", &args![]));
        assert!(rules.allow_on_master("runner", "test.arg", &args!["a"; "b" => 1]));
        assert!(!rules.allow_on_master("runner", "test.arg", &args!["ab"; "b" => 1]));
        assert!(!rules.allow_on_master("runner", "test.arg", &args!["a"]));
        assert!(!rules.allow_on_master("runner", "key.list_all", &args![]));
        assert!(!rules.allow_on_master("wheel", "key.delete", &args!["*"]));
    }
}
