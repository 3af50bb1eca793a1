//! Shows where and why, as minions and the master tell it beside the returns.

use std::collections::HashSet;

use rocksalt_client::Answer;
use rocksalt_core::{Value, terminal};

use crate::console;

/// Those shown so far. A fault in a tree comes back from every minion that has it.
#[derive(Default)]
pub struct Reports(HashSet<String>);

impl Reports {
    pub fn show(&mut self, answer: &Answer) {
        let of_master = answer.master_diagnostics().iter().map(|report| (" (on the master)", report));
        for (whose, report) in of_master.chain(answer.diagnostics().iter().map(|report| ("", report))) {
            let Value::Str(report) = report else { continue };
            let text = match self.0.insert(report.to_string()) {
                true => report.to_string(),
                // A warning with a place is about the tree, and one without may be about this minion.
                false if report.starts_with("warning") && report.contains("--> ") => continue,
                false => format!("{} (as above)", report.lines().next().unwrap_or_default()),
            };
            // A minion must not steer the terminal.
            let text = terminal::disarm(&text, char::REPLACEMENT_CHARACTER);
            console::err(&format!("{}{whose}: {text}", answer.minion));
        }
    }

    pub fn has_warning(&self) -> bool {
        self.0.iter().any(|report| report.starts_with("warning"))
    }
}
