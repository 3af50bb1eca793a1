//! Keeping packages at their versions.

use rocksalt_core::{Diagnostic, Dispatch, Map, Result, Value, map};

use crate::provider::{HOLD, INSTALL, Provider, change};

/// What became of one package.
pub struct Report {
    pub name: String,
    pub changes: Map,
    pub result: Option<bool>,
    pub comment: String,
}

impl From<&Report> for Value {
    fn from(Report { name, changes, result, comment }: &Report) -> Self {
        map! { "name" => name, "changes" => changes.clone(), "result" => *result, "comment" => comment }.into()
    }
}

/// Holds a package, or lets it go.
pub fn set(cx: &dyn Dispatch, provider: &dyn Provider, name: &str, hold: bool, test: bool) -> Result<Report> {
    let (inventory, known_as) = (provider.inventory()?, provider.normalize(name));
    let (old, not) = (inventory.selections.get(known_as), if hold { "" } else { " not" });
    let report = |result, words: &str, changes| {
        Ok(Report { name: name.into(), changes, result, comment: format!("Package {name} {words}.") })
    };
    if old.is_none() && !hold {
        return report(Some(false), "does not have a state", Map::new());
    }
    if inventory.is_held(known_as) == hold {
        return report(Some(true), &format!("is already set{not} to be held"), Map::new());
    }
    if test {
        return report(None, &format!("is set{not} to be held"), Map::new());
    }
    let (new, words) = if hold { (HOLD, "is now being held") } else { (INSTALL, "is no longer being held") };
    provider.select(name, new)?;
    if provider.inventory()?.is_held(known_as) != hold {
        let message = format!("`{name}` is not held, since the package manager knows no such package");
        cx.report(Diagnostic::warning("hold-without-effect", message).hint("install it first"));
    }
    report(Some(true), words, change(old, new))
}
