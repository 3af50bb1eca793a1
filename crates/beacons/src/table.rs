//! Which beacons a minion has, and its answers to the questions that read or change that.

use rocksalt_core::{Map, Span, Value, map};

use crate::settings::{is_enabled, merged, without};

/// The key with which an answer names its question. Salt's minions don't repeat it.
pub const QUESTION_ID: &str = "rocksalt_question";

/// The tag of the answer to a question.
pub fn answer_tag(question: &str) -> Option<String> {
    let name = match question {
        "list" => "beacons_list",
        "list_available" => "beacons_list_available",
        "validate_beacon" => "beacon_validation",
        "add" => "beacon_add",
        "modify" => "beacon_modify",
        "delete" => "beacon_delete",
        "enable" => "beacons_enabled",
        "disable" => "beacons_disabled",
        "enable_beacon" => "beacon_enabled",
        "disable_beacon" => "beacon_disabled",
        "reset" => "beacon_reset",
        _ => return None,
    };
    Some(format!("/salt/minion/minion_{name}_complete"))
}

#[derive(Clone)]
pub struct Configured {
    pub name: String,
    pub config: Value,
    pub place: Option<Span>,
}

/// Each of the two has beacons by name, and may have `enabled` beside them.
#[derive(Default)]
pub struct Table {
    /// From the config, and from the `beacons` functions.
    pub own: Map,
    pub of_pillar: Map,
}

impl Table {
    /// The beacons that are to run. Of two with one name, that is the pillar's.
    pub fn enabled(&self) -> Vec<Configured> {
        let mut all = self.own.clone();
        all.update(&self.of_pillar);
        if !is_enabled(if self.own.contains_key("enabled") { &self.own } else { &all }) {
            return Vec::new();
        }
        let beacons = all.with_origins().filter(|(name, config, _)| *name != "enabled" && is_enabled(&merged(config)));
        let configured = beacons.map(|(name, config, origin)| Configured {
            name: name.to_string(),
            config: without(config, &["enabled"]),
            place: origin.map(|origin| origin.key.clone()),
        });
        configured.collect()
    }

    /// For the questions that need no plug-in.
    pub fn answer(&mut self, question: &str, data: &Map) -> Map {
        let name = data.get("name").map(Value::to_string).unwrap_or_default();
        let refusal = match question {
            "list" => return map! { "complete" => true, "beacons" => self.listed(data) },
            _ if !self.of_pillar.contains_key(&name) => None,
            "add" => Some(format!("Cannot update beacon item {name}, because it is configured in pillar.")),
            _ => {
                let verb = question.trim_end_matches("_beacon");
                Some(format!("Cannot {verb} beacon item {name}, it is configured in pillar."))
            }
        };
        let is_complete = refusal.is_none();
        let comment = refusal.unwrap_or_else(|| self.change(question, &name, data.get("beacon_data").into()));
        map! { "complete" => is_complete, "comment" => comment, "beacons" => self.own.clone() }
    }

    fn listed(&self, data: &Map) -> Map {
        let mut own = self.own.clone();
        // Salt forgets `enabled: True` at a beacon's first turn.
        for (_, config) in own.iter_mut().filter(|(_, config)| merged(config).flag("enabled") && is_enabled(&self.own))
        {
            *config = without(config, &["enabled"]);
        }
        let mut all = Map::new();
        for (option, beacons) in [("include_pillar", &self.of_pillar), ("include_opts", &own)] {
            if data.get(option).is_none_or(Value::is_truthy) {
                all.update(beacons);
            }
        }
        all
    }

    /// Gives the answer's comment.
    fn change(&mut self, question: &str, name: &str, config: Value) -> String {
        match question {
            "add" | "modify" => match self.own.insert(name, config) {
                Some(_) => format!("Updating settings for beacon item: {name}"),
                None => format!("Added new beacon item: {name}"),
            },
            "delete" if self.own.remove(name).is_some() => format!("Deleting beacon item: {name}"),
            "enable_beacon" if self.switch(name, true) => format!("Enabling beacon item {name}"),
            "disable_beacon" if self.switch(name, false) => format!("Disabling beacon item {name}"),
            "enable" | "disable" => {
                self.own.insert("enabled", question == "enable");
                String::new()
            }
            "reset" => {
                self.own = Map::new();
                "Beacons have been reset".to_owned()
            }
            _ => format!("Beacon item {name} not found."),
        }
    }

    /// Turns one of our own beacons on or off. Says whether there is such a one.
    pub fn switch(&mut self, name: &str, is_on: bool) -> bool {
        let Some(config) = self.own.get_mut(name) else { return false };
        *config = without(config, &["enabled"]);
        match config {
            Value::List(items) => items.push(map! { "enabled" => is_on }),
            Value::Map(older) => drop(older.insert("enabled", is_on)),
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use rocksalt_core::list;

    use super::*;

    #[test]
    fn the_config_and_the_pillar_add_up_and_one_switch_stops_both() {
        let percent = |level: i64| list![map! { "percent" => level }];
        let mut table = Table {
            own: map! { "a" => percent(1), "b" => percent(2), "off" => map! { "enabled" => false } },
            of_pillar: map! { "b" => percent(3), "enabled" => true },
        };
        let running: Map = table.enabled().into_iter().map(|beacon| (beacon.name, beacon.config)).collect();
        assert_eq!(running, map! { "a" => percent(1), "b" => percent(3) });
        table.answer("disable", &Map::new());
        assert!(table.enabled().is_empty());
    }
}
