//! The kinds of requisite, and how one names its target.

use rocksalt_core::Value;

/// In order of weight: a heavier dependent has more say in how early a state runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requisite {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

impl Requisite {
    /// In the order that a chunk's requisites are resolved.
    pub const ALL: [Self; 10] = [
        Self::Require,
        Self::RequireAny,
        Self::Watch,
        Self::WatchAny,
        Self::Prereq,
        Self::Onfail,
        Self::OnfailAny,
        Self::OnfailAll,
        Self::Onchanges,
        Self::OnchangesAny,
    ];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Onfail => "onfail",
            Self::OnfailAny => "onfail_any",
            Self::OnfailAll => "onfail_all",
            Self::Require => "require",
            Self::RequireAny => "require_any",
            Self::Onchanges => "onchanges",
            Self::OnchangesAny => "onchanges_any",
            Self::Watch => "watch",
            Self::WatchAny => "watch_any",
            Self::Prereq => "prereq",
        }
    }
}

/// Whether an argument holds a list of requisites, which `extend` adds to rather than replaces.
pub fn is_requisite_keyword(key: &Value) -> bool {
    key.as_str().is_some_and(|key| {
        matches!(key, "listen" | "prerequired" | "onfail_stop") || Requisite::ALL.iter().any(|r| r.keyword() == key)
    })
}

/// Takes `pkg: nginx` apart. A bare `nginx` has the module `id`, which stands for any.
pub fn target(reference: &Value) -> Option<(&str, &Value)> {
    match reference {
        Value::Map(entry) => entry.first().and_then(|(module, name)| Some((module.as_str()?, name))),
        bare => Some(("id", bare)),
    }
}
