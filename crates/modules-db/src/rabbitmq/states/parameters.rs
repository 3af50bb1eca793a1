//! `rabbitmq_policy` and `rabbitmq_upstream`.

use rocksalt_core::args::given;
use rocksalt_core::{Args, Map, Outcome, Result, State, StateCall, Value, map};

use super::{as_comment, change, printed};
use crate::rabbitmq::control::Control;
use crate::rabbitmq::parameters::{self, Upstream, definition_text, from_json};

/// Makes sure that a policy exists, as described.
#[derive(Args)]
pub struct PolicyPresent {
    name: String,
    /// A regular expression for the names of queues and exchanges.
    pattern: String,
    /// A dictionary, or JSON.
    definition: Value,
    #[arg(default)]
    priority: i64,
    #[arg(default = "/")]
    vhost: String,
    #[arg(flatten)]
    control: Control,
    /// `queues`, `exchanges` or `all`.
    apply_to: Option<String>,
}

impl PolicyPresent {
    fn differences(&self, found: &Map) -> Result<Vec<&'static str>> {
        let text = |key| found.str(key).unwrap_or_default();
        let differences = [
            ("Pattern", text("pattern") != self.pattern),
            ("Definition", from_json(text("definition"))? != from_json(&definition_text(&self.definition)?)?),
            ("Applyto", given(&self.apply_to).is_some_and(|wanted| text("apply_to") != wanted)),
            ("Priority", text("priority") != self.priority.to_string()),
        ];
        Ok(differences.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name).collect())
    }
}

impl State for PolicyPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, pattern, definition, priority, vhost, control, apply_to } = self;
        let found = match parameters::find_policy(call.cx, vhost, name, control) {
            // An earlier state may be about to add the virtual host.
            Err(_) if call.test && !crate::rabbitmq::users::vhost_exists(call.cx, vhost, control)? => None,
            found => found?,
        };
        let (verb, changes) = match found.map(|found| (self.differences(&found), found)) {
            None => ("created", map! { "old" => Map::new(), "new" => name }),
            Some((Ok(none), _)) if none.is_empty() => {
                return Ok(Outcome::success(format!("Policy {vhost} {name} is already present")));
            }
            Some((differences, found)) => ("updated", map! { "old" => found, "new" => differences? }),
        };
        let set =
            || parameters::set_policy(call.cx, vhost, name, pattern, definition, *priority, control, apply_to.clone());
        change(call, format!("Policy {vhost} {name} is set to be {verb}"), changes, || set().map(printed))
    }
}

/// Makes sure that there is no such policy.
#[derive(Args)]
pub struct PolicyAbsent {
    name: String,
    #[arg(default = "/")]
    vhost: String,
    #[arg(flatten)]
    control: Control,
}

impl State for PolicyAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, vhost, control } = self;
        if !parameters::policy_exists(call.cx, vhost, name, control)? {
            return Ok(Outcome::success(format!("Policy '{vhost} {name}' is not present.")));
        }
        let delete = || parameters::delete_policy(call.cx, vhost, name, control).map(|_| "Deleted".into());
        change(call, format!("Policy '{vhost} {name}' will be removed."), map! { "new" => "", "old" => name }, delete)
    }
}

/// Makes sure that an upstream exists, with exactly these settings.
#[derive(Args)]
pub struct UpstreamPresent {
    name: String,
    #[arg(flatten)]
    upstream: Upstream,
    #[arg(flatten)]
    control: Control,
}

impl State for UpstreamPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (Self { name, upstream, control }, wanted) = (self, self.upstream.settings());
        let (verb, changes) = match parameters::find_upstream(call.cx, name, control).map_err(as_comment)? {
            Some(Value::Map(found)) if found == wanted => {
                return Ok(Outcome::success(format!("Upstream \"{name}\" already present as specified.")));
            }
            Some(Value::Map(found)) => {
                let only_in = |this: &Map, other: &Map| {
                    this.iter().filter(|(key, value)| other.get(*key) != Some(value)).collect::<Map>()
                };
                let mut changes = map! { "old" => only_in(&found, &wanted), "new" => only_in(&wanted, &found) };
                changes.retain(|_, side| side.is_truthy());
                ("update", changes)
            }
            _ => ("create", map! { "old" => (), "new" => wanted }),
        };
        if call.test {
            return Ok(Outcome::pending(format!("Upstream \"{name}\" would have been {verb}d.")));
        }
        parameters::set_upstream(call.cx, name, upstream, control)
            .map_err(|error| error.into_comment(&format!("Error trying to {verb} upstream: ")))?;
        Ok(Outcome::success(format!("Upstream \"{name}\" {verb}d.")).changes(changes))
    }
}

/// Makes sure that there is no such upstream.
#[derive(Args)]
pub struct UpstreamAbsent {
    name: String,
    #[arg(flatten)]
    control: Control,
}

impl State for UpstreamAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, control } = self;
        if !parameters::upstream_exists(call.cx, name, control).map_err(as_comment)? {
            return Ok(Outcome::success(format!("The upstream \"{name}\" is already absent.")));
        }
        if call.test {
            return Ok(Outcome::pending(format!("Upstream \"{name}\" would have been deleted.")));
        }
        parameters::delete_upstream(call.cx, name, control).map_err(as_comment)?;
        Ok(Outcome::success(format!("Upstream \"{name}\" has been deleted."))
            .changes(map! { "old" => name, "new" => () }))
    }
}
