//! What `salt` prints.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rocksalt_client::{Answer, presence};
use rocksalt_core::store::Bank;
use rocksalt_core::{Map, MinionId, Result, Value, map};

use super::{NO_RETURN, Salt};
use crate::console;

const RULE: &str = "-------------------------------------------";

#[derive(Default)]
struct Tally {
    returned: usize,
    failed: Vec<String>,
    not_connected: Vec<String>,
    not_responding: Vec<String>,
}

pub fn no_return() -> u8 {
    console::err("ERROR: No return received");
    NO_RETURN
}

impl Salt<'_> {
    pub(super) fn announce(&self, jid: &str) {
        if self.config.flag("verbose") {
            console::out(&format!("Executing job with jid {jid}\n{RULE}\n"));
        } else if self.config.flag("show_jid") {
            console::out(&format!("jid: {jid}"));
        }
    }

    pub(super) fn show_all(&mut self, data: &Value) -> Result<u8> {
        self.printer.print("", data, 0)?;
        Ok(if data.is_truthy() { 0 } else { no_return() })
    }

    /// Prints each answer as it comes.
    pub(super) fn show_each(&mut self, answers: impl Iterator<Item = Answer>) -> Result<u8> {
        let (mut tally, connected) = (Tally::default(), OnceCell::new());
        let shows_silence = self.config.flag("show_timeout") || self.config.flag("verbose");
        for answer in answers {
            let (minion, retcode, mut value) = (answer.minion.clone(), answer.retcode(), answer.value_or_excuse());
            if answer.load.is_some() {
                tally.returned += 1;
                tally.failed.extend((retcode != 0).then_some(minion));
            } else if self.is_disconnected(&minion, &connected) {
                value = "Minion did not return. [Not connected]".into();
                tally.not_connected.push(minion);
            } else {
                tally.not_responding.push(minion);
            }
            self.reports.show(&answer);
            if answer.load.is_some() || shows_silence {
                self.printer.print(answer.outputter(), &map! { &answer.minion => value }.into(), retcode)?;
            }
        }
        if self.config.flag("cli_summary") && self.config.str("output").is_none() {
            console::out(&tally.summary(self.config.flag("verbose")));
        }
        if tally.failed.is_empty() && tally.silent() == 0 {
            return Ok(0);
        }
        console::err("ERROR: Minions returned with non-zero exit code");
        Ok(1)
    }

    /// That can be told only of a minion with cached grains, and only if some other is seen to be connected.
    fn is_disconnected(&self, minion: &str, connected: &OnceCell<Vec<MinionId>>) -> bool {
        let find = || presence::connected(self.config, self.store).unwrap_or_default().into_keys().collect();
        let connected = connected.get_or_init(find);
        let is_absent =
            |id: MinionId| !connected.contains(&id) && matches!(self.store.data(Bank::Grains, &id), Ok(Some(_)));
        !connected.is_empty() && MinionId::new(minion).is_ok_and(is_absent)
    }

    /// Each function's text once, from whichever minion has it.
    pub(super) fn show_documentation(&mut self, answers: impl Iterator<Item = Answer>) -> Result<u8> {
        let answers: Vec<Map> = answers.filter_map(|answer| answer.value()?.as_map().cloned()).collect();
        if answers.is_empty() {
            console::err("No minions found to gather docs from");
            return Ok(NO_RETURN);
        }
        let all = answers.iter().rev().flat_map(Map::iter).filter(|(_, text)| text.is_truthy());
        for (function, text) in all.map(|(function, text)| (function.to_string(), text)).collect::<BTreeMap<_, _>>() {
            if self.config.flag("output") {
                self.printer.print("nested", &map! { function => text }.into(), 0)?;
            } else {
                console::out(&format!("{function}:\n{text}\n"));
            }
        }
        Ok(0)
    }
}

impl Tally {
    fn silent(&self) -> usize {
        self.not_connected.len() + self.not_responding.len()
    }

    fn summary(&self, with_names: bool) -> String {
        let counts = [
            ("targeted", self.returned + self.silent()),
            ("returned", self.returned),
            ("that did not return", self.silent()),
            ("with errors", self.failed.len()),
        ];
        let mut lines = vec![format!("\n\n{RULE}\nSummary\n{RULE}")];
        lines.extend(counts.map(|(what, count)| format!("# of minions {what}: {count}")));
        let groups = [
            ("not connected", &self.not_connected),
            ("not responding", &self.not_responding),
            ("with failures", &self.failed),
        ];
        let groups = groups.into_iter().filter(|(_, names)| with_names && !names.is_empty());
        lines.extend(groups.map(|(what, names)| format!("Minions {what}: {}", names.join(" "))));
        lines.push(RULE.to_owned());
        lines.join("\n")
    }
}
