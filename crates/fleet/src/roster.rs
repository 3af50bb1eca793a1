//! Whom a target means, going by the accepted keys and by what each minion last sent.

use std::cell::{OnceCell, RefCell};

use rocksalt_core::store::Bank;
use rocksalt_core::target::{self, Kind, Minion};
use rocksalt_core::{Config, Error, Map, MinionId, Result, Store, Value};

use crate::{KeyState, Keys};

#[derive(Clone, Copy)]
pub struct Roster<'a> {
    pub config: &'a Config,
    pub store: &'a dyn Store,
}

#[derive(Debug, Default, PartialEq)]
pub struct Selection {
    pub minions: Vec<MinionId>,
    /// Names in a list that have no accepted key.
    pub missing: Vec<String>,
}

impl Roster<'_> {
    /// `tgt_type` is one of Salt's, `compound_pillar_exact` included. `tgt` is a string, or a list of ids or words.
    pub fn select(&self, tgt: &Value, tgt_type: &str, delimiter: &str) -> Result<Selection> {
        let accepted = Keys(self.config).list(KeyState::Accepted)?;
        let (kind, expression) = parse(tgt, tgt_type)?;
        if kind == Kind::List {
            let mut selection = Selection::default();
            for name in expression.split(',').filter(|name| !name.is_empty()) {
                match accepted.iter().find(|id| ***id == *name) {
                    Some(id) if selection.minions.contains(id) => {}
                    Some(id) => selection.minions.push(id.clone()),
                    None => selection.missing.push(name.to_owned()),
                }
            }
            return Ok(selection);
        }
        let mut minions = Vec::new();
        for id in accepted {
            if self.test(&id, kind, &expression, delimiter, tgt_type)? {
                minions.push(id);
            }
        }
        Ok(Selection { minions, missing: Vec::new() })
    }

    /// Whether a target means one minion, whose key the caller has checked.
    pub fn includes(&self, id: &MinionId, tgt: &Value, tgt_type: &str) -> Result<bool> {
        let (kind, expression) = parse(tgt, tgt_type)?;
        self.test(id, kind, &expression, ":", tgt_type)
    }

    /// For rules that grant something: what can't be told, or makes no sense, is a no.
    pub fn certainly_includes(&self, id: &MinionId, tgt: &Value, tgt_type: &str) -> bool {
        let by_name =
            matches!(tgt_type, "glob" | "list" | "pcre") || (tgt_type == "compound" && !tgt.to_string().contains('@'));
        (by_name || self.config.flag("minion_data_cache")) && self.includes(id, tgt, tgt_type).unwrap_or(false)
    }

    fn test(&self, id: &MinionId, kind: Kind, expression: &str, delimiter: &str, tgt_type: &str) -> Result<bool> {
        let (grains, pillar, fault) = Default::default();
        let known = Known { roster: self, id, exact_pillar: tgt_type.ends_with("pillar_exact"), grains, pillar, fault };
        let matches = match kind {
            // Salt's master takes commas in a glob as "or".
            Kind::Glob if expression.contains(',') => {
                expression.split(',').any(|glob| rocksalt_pycompat::fnmatch::matches(id, glob))
            }
            kind => target::matches(kind, expression, delimiter, &known)?,
        };
        // With no cache to go by, any minion may be meant, and each decides for itself.
        let unknowable =
            !self.config.flag("minion_data_cache") && (known.grains.get().is_some() || known.pillar.get().is_some());
        known.fault.take().map_or(Ok(matches || (unknowable && !known.exact_pillar)), Err)
    }
}

fn parse(tgt: &Value, tgt_type: &str) -> Result<(Kind, String)> {
    let kind = Kind::named(if tgt_type == "compound_pillar_exact" { "compound" } else { tgt_type })?;
    Ok((kind, kind.expression(tgt)))
}

/// A minion as the store has it. Only what the target asks about is read.
struct Known<'a> {
    roster: &'a Roster<'a>,
    id: &'a MinionId,
    exact_pillar: bool,
    grains: OnceCell<Map>,
    pillar: OnceCell<Map>,
    fault: RefCell<Option<Error>>,
}

impl Known<'_> {
    fn read(&self, bank: Bank, cell: &OnceCell<Map>) -> Map {
        let read = || self.roster.store.data(bank, self.id).map_err(|error| self.fault.replace(Some(error)));
        cell.get_or_init(|| read().ok().flatten().unwrap_or_default()).clone()
    }
}

impl Minion for Known<'_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grains_for(&self, _: &str, _: &str) -> Map {
        self.read(Bank::Grains, &self.grains)
    }

    fn pillar(&self) -> Result<Map> {
        Ok(self.read(Bank::Pillar, &self.pillar))
    }

    fn guards_pillar(&self) -> bool {
        self.exact_pillar
    }

    fn nodegroups(&self) -> Map {
        self.roster.config.get("nodegroups").and_then(Value::as_map).cloned().unwrap_or_default()
    }
}
