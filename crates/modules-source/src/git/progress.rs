//! What a state has done so far, which its failure must also tell.

use rocksalt_core::{Error, ErrorKind, Map, Outcome, Result};

use super::runner::reason;

#[derive(Default)]
pub struct Progress {
    pub steps: Vec<String>,
    pub changes: Map,
}

/// A state's failure: `prefix`, then what `git` said.
pub fn failing(prefix: &str) -> impl FnOnce(Error) -> Error {
    move |error| Error::failed(format!("{prefix}{}", reason(&error)))
}

impl Progress {
    /// Runs a state. Its outcome gets the changes, and its failure also the steps.
    pub fn track(state: impl FnOnce(&mut Self) -> Result<Outcome>) -> Result<Outcome> {
        let mut progress = Self::default();
        let outcome = match state(&mut progress) {
            Err(error) if progress.steps.is_empty() && progress.changes.is_empty() => {
                return Err(if error.kind() == ErrorKind::Failed { error } else { failing("")(error) });
            }
            Err(error) => Outcome::failure(progress.after(reason(&error), "Changes already made")),
            Ok(outcome) => outcome,
        };
        Ok(outcome.changes(progress.changes))
    }

    pub fn step(&mut self, what: impl Into<String>) {
        self.steps.push(what.into());
    }

    pub fn summary(&self) -> String {
        self.steps.join(". ") + if self.steps.len() > 1 { "." } else { "" }
    }

    /// `message`, then any steps under a heading.
    pub fn after(&self, message: &str, heading: &str) -> String {
        if self.steps.is_empty() { message.to_owned() } else { format!("{message}\n\n{heading}: {}", self.summary()) }
    }
}
