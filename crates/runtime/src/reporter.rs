use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use rocksalt_core::Diagnostic;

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
