//! The `_in` requisites and `use`, which become extensions of the states that they affect.

use std::cell::OnceCell;

use foldhash::HashMap;
use rocksalt_core::{Diagnostic, List, Map, Span, Value, map};

use super::High;
use super::extend::{Author, Finder, extend};
use super::high::{Declaration, declarations, implied_by, keyword, modules};
use super::link::is_disabled;
use crate::report::{Reporter, quoted, sls_of};

/// Salt adds a requisite to each target once more for every later entry of the list. Only
/// `state.show_lowstate` shows the repeats, and they grow with the square, so long lists go without.
const LONGEST_LIST_WITH_REPEATS: usize = 64;

const REVERSED: &[&str] = &["require_in", "watch_in", "onfail_in", "onchanges_in", "prereq_in", "use", "use_in"];
const NEVER_LENT: &[&str] = &["name", "names", "require", "watch", "prereq", "onfail", "onfail_stop", "onchanges"];

pub fn reverse_requisites(high: &mut High, reporter: &mut Reporter<'_>) {
    let (finder, by_name, by_sls, extends) = Default::default();
    let mut reverser = Reverser { states: &high.states, reporter, finder, by_name, by_sls, extends };
    for declaration in declarations(&high.states) {
        for (key, targets) in declaration.arguments.iter().filter_map(keyword) {
            if let Some(key) = key.as_str().filter(|key| REVERSED.contains(key))
                && !is_disabled(reverser.reporter.cx, key)
            {
                reverser.reverse(declaration, key, targets);
            }
        }
    }
    let extends = reverser.extends;
    extend(high, [&extends].into_iter(), Author::Requisite, reporter);
}

#[derive(Clone, Copy)]
struct Target<'a> {
    module: &'a Value,
    name: &'a Value,
    span: Option<&'a Span>,
}

struct Reverser<'a, 'r, 'cx> {
    states: &'a Map,
    reporter: &'r mut Reporter<'cx>,
    finder: Finder,
    by_name: OnceCell<HashMap<&'a Value, Declaration<'a>>>,
    by_sls: OnceCell<HashMap<&'a str, Vec<Declaration<'a>>>>,
    extends: Map,
}

impl<'a> Reverser<'a, '_, '_> {
    fn reverse(&mut self, from: Declaration<'a>, key: &str, targets: &'a Value) {
        match targets {
            Value::List(entries) => self.reverse_list(from, key, entries),
            Value::Map(entries) => {
                for (module, name, origin) in entries.with_origins() {
                    let target = Target { module, name, span: origin.map(|origin| &origin.value) };
                    if self.is_well_formed(from, key, target, "") {
                        self.apply(from, key, target);
                    }
                }
            }
            Value::None => {}
            _ => self.warn(from, format!("`{key}` is ignored, as it is not a list"), from.id_span),
        }
    }

    fn reverse_list(&mut self, from: Declaration<'a>, key: &str, entries: &'a List) {
        let mut targets = Vec::new();
        for (entry, span) in entries.with_spans() {
            let Some((module, name)) = keyword(entry).or_else(|| self.bare(entry)) else {
                self.warn(from, format!("this `{key}` is ignored, as no state has that ID or name"), span);
                continue;
            };
            if *module == "sls" || entries.len() > LONGEST_LIST_WITH_REPEATS {
                targets.clear();
            }
            if *module == "sls" {
                let declared = self.declared_in(name).iter();
                targets.extend(declared.map(|found| Target { module: found.module, name: found.id, span }));
            } else if self.is_well_formed(from, key, Target { module, name, span }, ",") {
                targets.push(Target { module, name, span });
            }
            targets.iter().for_each(|target| self.apply(from, key, *target));
        }
    }

    fn warn(&self, from: Declaration<'_>, text: String, span: Option<&Span>) {
        self.reporter.tell(sls_of(from.body), Diagnostic::warning("ignored-requisite", text).at(span.cloned()));
    }

    fn is_well_formed(&mut self, from: Declaration<'_>, key: &str, target: Target<'_>, comma: &str) -> bool {
        let (Target { module, name, span }, sls) = (target, sls_of(from.body));
        let text = match module.as_str().and_then(|module| module.split_once('.')) {
            Some((meant, _)) => format!(
                "Invalid requisite in {}: {module} for {}{comma} in SLS '{sls}'. \
                 Requisites must not contain dots, did you mean '{meant}'?",
                key.trim_end_matches("_in"),
                quoted(name, span)
            ),
            None if name.is_hashable() => return true,
            None => {
                format!("Illegal requisite \"{}\" in SLS \"{sls}\", please check your syntax.\n", quoted(name, span))
            }
        };
        self.reporter.fail(sls, Diagnostic::error("sls-structure", text).at(span.cloned()));
        false
    }

    /// The module and ID of a target that is given by ID or `name` alone.
    fn bare(&self, name: &'a Value) -> Option<(&'a Value, &'a Value)> {
        if let Some(body) = self.states.get(name) {
            return Some((modules(body.as_map()?).next()?.0, name));
        }
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::default();
            for declaration in declarations(self.states) {
                for name in declaration.arguments.iter().filter_map(|argument| argument.get("name")) {
                    by_name.entry(name).or_insert(declaration);
                }
            }
            by_name
        });
        by_name.get(name).map(|found| (found.module, found.id))
    }

    fn declared_in(&self, sls: &Value) -> &[Declaration<'a>] {
        let by_sls = self.by_sls.get_or_init(|| {
            let mut by_sls = HashMap::<_, Vec<_>>::default();
            declarations(self.states).for_each(|found| by_sls.entry(sls_of(found.body)).or_default().push(found));
            by_sls
        });
        sls.as_str().and_then(|sls| by_sls.get(sls)).map_or(&[], Vec::as_slice)
    }

    fn apply(&mut self, from: Declaration<'a>, key: &str, target: Target<'a>) {
        if !key.starts_with("use") {
            return self.add_requisite(from, key.trim_end_matches("_in"), target);
        }
        let ids = self.finder.ids(self.states, target.module, target.name);
        if ids.is_empty() {
            self.warn(from, format!("this `{key}` is ignored, as no state has that ID or name"), target.span);
        }
        for id in &ids {
            let Some(other) = self.states.get(id).and_then(|body| body.get(target.module)?.as_list()) else { continue };
            match key {
                "use" => self.lend(other, from.arguments, Target { module: from.module, name: from.id, ..target }),
                _ => self.lend(from.arguments, other, Target { name: id, ..target }),
            }
        }
    }

    /// Gives `borrower` those arguments of `lender` that are not among its `own`.
    fn lend(&mut self, lender: &List, own: &List, borrower: Target<'_>) {
        fn only_key(argument: &Value) -> Option<&str> {
            argument.as_map().filter(|argument| argument.len() == 1)?.first()?.0.as_str()
        }
        let is_lent = |key: &str| {
            !REVERSED.contains(&key) && !NEVER_LENT.contains(&key) && !own.iter().any(|own| only_key(own) == Some(key))
        };
        if let Some(additions) = self.additions(borrower, None) {
            additions.extend(lender.iter().filter(|argument| only_key(argument).is_some_and(is_lent)));
        }
    }

    fn add_requisite(&mut self, from: Declaration<'_>, kind: &str, target: Target<'_>) {
        let Some(additions) = self.additions(target, Some(from.body)) else { return };
        if !additions.iter().any(|argument| argument.get(kind).is_some()) {
            additions.push(map! { kind => List::new() });
        }
        let references = additions.items_mut().iter_mut().find_map(|argument| argument.as_map_mut()?.get_mut(kind));
        if let Some(Value::List(references)) = references {
            references.push_at(map! { from.module => from.id }.into(), target.span.cloned());
        }
    }

    /// The arguments that `target` is to be extended with. Errors name the file of the last `author`.
    fn additions(&mut self, target: Target<'_>, author: Option<&Map>) -> Option<&mut List> {
        if !self.extends.contains_key(target.name) {
            self.extends.insert_at(target.name.clone(), Map::new().into(), implied_by(target.span));
        }
        let body = self.extends.get_mut(target.name)?.as_map_mut()?;
        for key in [shared!("__env__"), shared!("__sls__")] {
            body.extend(author.and_then(|author| author.get(&key)).map(|mark| (key, mark)));
        }
        body.get_or_insert(target.module, List::new()).as_list_mut()
    }
}
