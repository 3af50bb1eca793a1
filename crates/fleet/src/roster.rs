//! Whom a target means, going by the accepted keys and by what each minion last sent.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use rocksalt_core::store::Bank;
use rocksalt_core::target::{self, Kind, Minion};
use rocksalt_core::{Config, Error, Map, MinionId, Result, Store, Value};

use crate::bank_reader::BankReader;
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
            let mut unchosen: HashMap<&str, _> = accepted.iter().map(|id| (&**id, Some(id))).collect();
            let mut selection = Selection::default();
            for name in expression.split(',').filter(|name| !name.is_empty()) {
                match unchosen.get_mut(name) {
                    Some(id) => selection.minions.extend(id.take().cloned()),
                    None => selection.missing.push(name.to_owned()),
                }
            }
            return Ok(selection);
        }
        let minions = self.among(&accepted, kind, &expression, delimiter, tgt_type)?;
        Ok(Selection { minions, missing: Vec::new() })
    }

    /// Whether a target means one minion, whose key the caller has checked.
    pub fn includes(&self, id: &MinionId, tgt: &Value, tgt_type: &str) -> Result<bool> {
        let (kind, expression) = parse(tgt, tgt_type)?;
        Ok(!self.among(std::slice::from_ref(id), kind, &expression, ":", tgt_type)?.is_empty())
    }

    /// For rules that grant something: what can't be told, or makes no sense, is a no.
    pub fn certainly_includes(&self, id: &MinionId, tgt: &Value, tgt_type: &str) -> bool {
        let by_name =
            matches!(tgt_type, "glob" | "list" | "pcre") || (tgt_type == "compound" && !tgt.to_string().contains('@'));
        (by_name || self.config.flag("minion_data_cache")) && self.includes(id, tgt, tgt_type).unwrap_or(false)
    }

    fn among(
        &self,
        ids: &[MinionId],
        kind: Kind,
        expression: &str,
        delimiter: &str,
        tgt_type: &str,
    ) -> Result<Vec<MinionId>> {
        let [all_grains, pillars] = &[Bank::Grains, Bank::Pillar].map(|bank| BankReader::new(self.store, bank, ids));
        let (config, exact_pillar, mut meant) = (self.config, tgt_type.ends_with("pillar_exact"), Vec::new());
        for (place, id) in ids.iter().enumerate() {
            let (grains, pillar, fault) =
                ((all_grains, OnceCell::new()), (pillars, OnceCell::new()), RefCell::default());
            if (Known { config, id, place, exact_pillar, grains, pillar, fault }).fits(kind, expression, delimiter)? {
                meant.push(id.clone());
            }
        }
        Ok(meant)
    }
}

fn parse(tgt: &Value, tgt_type: &str) -> Result<(Kind, String)> {
    let kind = Kind::named(if tgt_type == "compound_pillar_exact" { "compound" } else { tgt_type })?;
    Ok((kind, kind.expression(tgt)))
}

/// A minion as the store has it. Only what the target asks about is read.
struct Known<'a, 'b> {
    config: &'a Config,
    id: &'a MinionId,
    place: usize,
    exact_pillar: bool,
    grains: (&'a BankReader<'b>, OnceCell<Map>),
    pillar: (&'a BankReader<'b>, OnceCell<Map>),
    fault: RefCell<Option<Error>>,
}

impl Known<'_, '_> {
    fn fits(&self, kind: Kind, expression: &str, delimiter: &str) -> Result<bool> {
        let matches = match kind {
            // Salt's master takes commas in a glob as "or".
            Kind::Glob if expression.contains(',') => {
                expression.split(',').any(|glob| rocksalt_pycompat::fnmatch::matches(self.id, glob))
            }
            kind => target::matches(kind, expression, delimiter, self)?,
        };
        // With no cache to go by, any minion may be meant, and each decides for itself.
        let unknowable =
            !self.config.flag("minion_data_cache") && (self.grains.1.get().is_some() || self.pillar.1.get().is_some());
        self.fault.take().map_or(Ok(matches || (unknowable && !self.exact_pillar)), Err)
    }

    fn read(&self, (bank, cell): &(&BankReader<'_>, OnceCell<Map>)) -> Map {
        let read = || bank.get(self.place).map_err(|error| self.fault.replace(Some(error)));
        cell.get_or_init(|| read().unwrap_or_default()).clone()
    }
}

impl Minion for Known<'_, '_> {
    fn id(&self) -> &str {
        self.id
    }

    fn grains_for(&self, _: &str, _: &str) -> Map {
        self.read(&self.grains)
    }

    fn pillar(&self) -> Result<Map> {
        Ok(self.read(&self.pillar))
    }

    fn guards_pillar(&self) -> bool {
        self.exact_pillar
    }

    fn nodegroups(&self) -> Map {
        self.config.get("nodegroups").and_then(Value::as_map).cloned().unwrap_or_default()
    }
}
