//! `network.managed`, `network.routes` and `network.system`. Each compares a file's lines before and after it is built.

use rocksalt_core::{Args, Dispatch, Error, ErrorKind, Map, Outcome, Result, State, StateCall, Value, args};
use rocksalt_host::{Tool, network};
use rocksalt_pycompat::difflib::unified_diff_lines;

use super::debian::bond;
use super::options::joined;
use super::{Lines, printed, provider_of, read, uses_ifupdown};

/// How a file differs: `Added` if there was none.
enum Difference {
    Added,
    Updated(String),
}

fn difference(old: &Lines, new: &Lines) -> Option<Difference> {
    match old {
        _ if old == new => None,
        _ if old.is_empty() => Some(Difference::Added),
        _ => Some(Difference::Updated(unified_diff_lines(old, new, ("", ""), 3, "").join("\n"))),
    }
}

impl Difference {
    /// `subject` ends with its verb, as in `Interface eth0 is`.
    fn preview(&self, subject: &str) -> Outcome {
        Outcome::pending(match self {
            Self::Added => format!("{subject} set to be added."),
            Self::Updated(diff) => format!("{subject} set to be updated:\n{diff}"),
        })
    }

    /// Notes the change under `key`, and returns the word for it.
    fn record(self, changes: &mut Map, key: &str, added: String) -> &'static str {
        let (text, word) = match self {
            Self::Added => (added, "added"),
            Self::Updated(diff) => (diff, "updated"),
        };
        changes.insert(key, text);
        word
    }
}

/// A state's own `test` makes it a dry run too.
fn with_test(settings: &Map, call: &StateCall<'_>) -> Map {
    let mut settings = settings.clone();
    settings.insert("test", call.test || settings.flag("test"));
    settings
}

/// Runs `work` on an outcome. A failure keeps the changes that were made before it.
fn converge(cx: &dyn Dispatch, settled: String, work: impl FnOnce(&mut Outcome) -> Result<()>) -> Result<Outcome> {
    let mut outcome = Outcome::success(settled);
    match work(&mut outcome) {
        Ok(()) => Ok(outcome),
        Err(error) if outcome.changes.is_empty() => Err(error.reword(ErrorKind::Failed, str::to_owned)),
        Err(error) => {
            cx.report(error.diagnostic().clone());
            Ok(Outcome::failure(error.message()).changes(outcome.changes))
        }
    }
}

/// Writes an interface's settings, and brings it up or down.
#[derive(Args)]
pub struct Managed {
    name: String,
    /// Whether it is up, now and after a boot.
    #[arg(default = true)]
    enabled: bool,
    /// Such as `eth`, `bond`, `slave`, `vlan` or `bridge`.
    #[arg(name = "type", default = "eth")]
    kind: String,
    /// The interface's settings. With `noifupdown`, only its file changes.
    #[arg(kwargs)]
    settings: Map,
}

impl State for Managed {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let mut settings = with_test(&self.settings, call);
        let warning = settings.remove("addr").map(|address| {
            let fate = match settings.contains_key("hwaddr") {
                true => "it has been ignored in favor of 'hwaddr'",
                false => "its value has been assigned to 'hwaddr' instead",
            };
            settings.get_or_insert("hwaddr", address);
            format!("'addr' is not a valid argument name, {fate}. Update your SLS file to get rid of this warning.")
        });
        let outcome = converge(call.cx, format!("Interface {} is up to date.", self.name), |outcome| {
            self.write(call.cx, &settings, outcome)?;
            if settings.flag("test") || self.kind == "source" { Ok(()) } else { self.activate(call.cx, outcome) }
        })?;
        Ok(warning.into_iter().fold(outcome, Outcome::warning))
    }
}

impl Managed {
    fn write(&self, cx: &dyn Dispatch, settings: &Map, outcome: &mut Outcome) -> Result<()> {
        let name = &self.name;
        let mut note = |found: Option<Difference>, subject: &str, key: &str, added: String| match found {
            Some(found) if settings.flag("test") => *outcome = found.preview(&format!("{subject} {name} is")),
            Some(found) => {
                outcome.comment = format!("{subject} {name} {}.", found.record(&mut outcome.changes, key, added))
            }
            None => {}
        };
        let old = super::get_interface(cx, name)?;
        let new = super::build_interface(cx, name, &self.kind, self.enabled, settings.clone())?;
        note(difference(&old, &new), "Interface", "interface", "Added network interface.".into());
        if self.kind == "bond" && uses_ifupdown(cx) {
            let (old, new) = (bond::get_bond(cx, name)?, bond::build_bond(cx, name, settings.clone())?);
            note(difference(&old, &new), "Bond interface", "bond", format!("Added bond {name}."));
        }
        Ok(())
    }

    /// An alias such as `eth0:1` is up if an address has its name.
    fn is_up(&self) -> Result<bool> {
        let all = network::interfaces()?;
        let mut labels =
            all.iter().flat_map(|interface| &interface.addresses).filter_map(|address| address.label.as_ref());
        let own = all.iter().find(|interface| interface.name == self.name);
        Ok(own.map_or_else(|| labels.any(|label| *label == self.name), |interface| interface.up))
    }

    fn set_link(&self, cx: &dyn Dispatch, up: bool) -> Result<()> {
        match provider_of(cx, &self.name)?.set_link(cx, &self.name, &self.kind, up)? {
            Some(done) if !done.succeeded() => {
                let direction = if up { "up" } else { "down" };
                Err(Error::failed(format!(
                    "Failed to bring interface {} {direction}: {}",
                    self.name,
                    printed(Some(done))
                )))
            }
            _ => Ok(()),
        }
    }

    fn activate(&self, cx: &dyn Dispatch, outcome: &mut Outcome) -> Result<()> {
        let (name, has_changed) = (&self.name, !outcome.changes.is_empty());
        // Red Hat's ranges of aliases are not interfaces that `ifup` knows.
        if name.contains("range") {
            outcome.result = Some(!has_changed || cx.call("service.restart", args!["network"])?.is_truthy());
            outcome.comment =
                if has_changed { "network restarted for change of ranged interfaces" } else { "no change, passing it" }
                    .into();
            return Ok(());
        }
        let was_up = self.is_up()?;
        if !self.settings.contains_key("noifupdown") {
            let status = match (self.enabled, was_up) {
                (true, true) if has_changed => {
                    // It is coming up again whether or not the old settings could be undone.
                    super::down(cx, name, &self.kind)?;
                    Some("restart to validate")
                }
                (true, false) => Some("is up"),
                (false, true) => Some("down"),
                _ => None,
            };
            if let Some(status) = status {
                self.set_link(cx, self.enabled)?;
                outcome.changes.insert("status", format!("Interface {name} {status}"));
            }
            if self.kind == "bond" && self.enabled {
                self.enslave(cx, &mut outcome.changes)?;
            }
        }
        if self.enabled && was_up { Ok(()) } else { cx.refresh_grains() }
    }

    fn enslave(&self, cx: &dyn Dispatch, changes: &mut Map) -> Result<()> {
        let present = read(format!("/sys/class/net/{}/bonding/slaves", self.name))?;
        let wanted = joined(self.settings.get("slaves").unwrap_or(&Value::None), " ");
        let missing: Vec<&str> =
            wanted.split_whitespace().filter(|slave| !present.split_whitespace().any(|has| has == *slave)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        match Tool::new("ifenslave") {
            Ok(tool) => drop(tool.args([self.name.as_str()]).args(missing.iter().copied()).run(cx)?),
            Err(error) => log::error!("{error}"),
        }
        changes.insert("enslave", format!("Added slaves '{}' to master '{}'", missing.join(" "), self.name));
        Ok(())
    }
}

/// As in Salt, the state succeeds once the files are written.
fn put_into_effect(cx: &dyn Dispatch, settings: Map) -> Result<()> {
    if !super::apply_network_settings(cx, settings)? {
        log::warn!(
            "The network's settings are written, but not in effect: restarting it or renaming the machine failed"
        );
    }
    Ok(())
}

/// Writes an interface's static routes, and restarts the network if they have changed.
#[derive(Args)]
pub struct Routes {
    name: String,
    /// `routes` is a list, each with `ipaddr` and perhaps `netmask`, `gateway`, `metric` and `name`.
    /// `require_reboot` leaves the network running.
    #[arg(kwargs)]
    settings: Map,
}

impl State for Routes {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, settings, subject) =
            (call.cx, with_test(&self.settings, call), format!("Interface {} routes", self.name));
        converge(cx, format!("{subject} are up to date."), |outcome| {
            let old = super::get_routes(cx, &self.name)?;
            match difference(&old, &super::build_routes(cx, &self.name, settings.clone())?) {
                Some(found) if settings.flag("test") => *outcome = found.preview(&format!("{subject} are")),
                Some(found) => {
                    let word = found.record(
                        &mut outcome.changes,
                        "network_routes",
                        format!("Added interface {} routes.", self.name),
                    );
                    outcome.comment = format!("{subject} {word}.");
                    put_into_effect(cx, settings)?;
                }
                None => {}
            }
            Ok(())
        })
    }
}

/// Writes the settings that all interfaces share, and restarts the network if they have changed.
#[derive(Args)]
pub struct System {
    _name: String,
    /// Such as `enabled`, `hostname`, `gateway`, `search`, `apply_hostname` and `require_reboot`.
    #[arg(kwargs)]
    settings: Map,
}

impl State for System {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (cx, settings) = (call.cx, with_test(&self.settings, call));
        converge(cx, "Global network settings are up to date.".into(), |outcome| {
            let old = super::get_network_settings(cx)?;
            match difference(&old, &super::build_network_settings(cx, settings.clone())?) {
                Some(found) if settings.flag("test") => *outcome = found.preview("Global network settings are"),
                Some(found) => {
                    found.record(&mut outcome.changes, "network_settings", "Added global network settings.".into());
                    put_into_effect(cx, settings)?;
                }
                None => {}
            }
            Ok(())
        })
    }
}
