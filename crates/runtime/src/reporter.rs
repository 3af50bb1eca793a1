use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use rocksalt_core::{Diagnostic, Error, ErrorKind, Map};

/// Passes diagnostics on to the operator, each once: a state in a loop repeats its mistakes.
pub struct Reporter {
    show: Box<dyn Fn(&Diagnostic) + Send + Sync>,
    seen: Mutex<HashSet<(String, Option<String>)>>,
}

impl Reporter {
    pub fn new(show: impl Fn(&Diagnostic) + Send + Sync + 'static) -> Self {
        Self { show: Box::new(show), seen: Mutex::default() }
    }

    pub fn report(&self, diagnostic: &Diagnostic) {
        let identity = (diagnostic.message.clone(), diagnostic.span.as_ref().map(ToString::to_string));
        if self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(identity) {
            (self.show)(diagnostic);
        }
    }
}

/// What Salt prints after the message of a failed command that has data with it.
pub fn details(error: &Error) -> String {
    let shown = Some(error.info()).filter(|info| info.is_truthy() && error.kind() == ErrorKind::Command);
    let text = shown.and_then(|info| rocksalt_output::format("nested", info, &Map::new()).ok());
    text.map(|text| format!(" Additional info follows:\n\n{text}")).unwrap_or_default()
}
