//! Where a state and its arguments are written, how it came to the minion, and why it runs when it does.

use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Origin, Result, Span, Value};
use rocksalt_state::inspect::{Assigned, Highstate, Step};

use super::top::Top;
use super::{Note, Subject};
use crate::count;
use crate::diff::arguments;
use crate::page::Tone;
use crate::viewer::Veil;

struct Explainer<'a> {
    highstate: &'a Highstate,
    top: Top<'a>,
    veil: Veil,
    id: &'a str,
}

pub fn explain(subject: &Subject<'_>, wanted: &str) -> Result<Vec<Note>> {
    let (pillar, viewer) = (subject.trial.pillar()?, subject.viewer);
    let cx = &subject.trial.state_session(pillar.clone())?;
    let assigned = Assigned::of(cx)?;
    let (highstate, top) =
        (&assigned.compile(cx)?, Top { cx, viewer, targets: assigned.top.clone(), is_pillar: false });
    let explainer = Explainer { highstate, top, veil: viewer.veil(&[&pillar]), id: &subject.minion.id };
    let having = |key| -> Vec<usize> {
        let is_it = |index: &usize| {
            highstate.steps[*index].low.get(key).is_some_and(|name| name.to_string().as_str() == wanted)
        };
        (0..highstate.steps.len()).filter(is_it).collect()
    };
    match [having("__id__"), having("name")].into_iter().find(|found| !found.is_empty()) {
        Some(found) => Ok(found.into_iter().map(|index| explainer.state(index)).collect()),
        None => Err(explainer.missing(cx, wanted)),
    }
}

fn id_span(step: &Step) -> Option<&Span> {
    step.low.origin("__id__").map(|origin| &origin.value)
}

fn order(step: &Step) -> f64 {
    step.low.get("order").and_then(Value::as_float).unwrap_or_default()
}

fn is_same_place(one: &Span, other: &Span) -> bool {
    one.range() == other.range() && std::sync::Arc::ptr_eq(one.source(), other.source())
}

/// The arguments that a declaration's body has for the module of `low`.
fn written_in<'a>(body: &'a Value, low: &Map) -> impl Iterator<Item = (&'a Value, &'a Value, &'a Origin)> + use<'a> {
    let arguments = low.get("state").and_then(|module| body.get(module)).map(Value::one_or_many).unwrap_or_default();
    let entries = arguments.iter().filter_map(Value::as_map).flat_map(Map::with_origins);
    entries.filter_map(|(key, value, origin)| Some((key, value, origin?)))
}

impl Explainer<'_> {
    fn state(&self, index: usize) -> Note {
        let (step, steps) = (&self.highstate.steps[index], &self.highstate.steps);
        let declared =
            Note::title(format!("declared in {}", step.sls())).quoting(id_span(step)).with(self.trail(step.sls()));
        let extended = self.extends(&step.low).into_iter().map(|(body, span)| {
            let sls = body.get("__sls__").and_then(Value::as_str).unwrap_or_default();
            Note::title(format!("extended in {sls}")).at(span).with(self.trail(sls))
        });
        let is_said = |key: &&str| *key == "fun" || (*key == "name" && step.low.get("name") == step.low.get("__id__"));
        let arguments: Vec<_> =
            arguments(&step.low).filter(|key| !is_said(key)).map(|key| self.argument(&step.low, key)).collect();
        let position = format!("runs as number {} of {}", index + 1, count(steps.len(), "state"));
        Note::title(format!("state {} on {}", self.veil.title(&step.low), self.id))
            .fact("id", self.veil.entry(&step.low, "__id__"))
            .fact("sls", step.sls())
            .with([declared])
            .with(extended)
            .with((!arguments.is_empty()).then(|| Note::title("arguments").with(arguments)))
            .with([Note::title(position).fact("position", index + 1).with(self.reasons_for_order(index))])
    }

    /// From the file outwards, through each include, to the target.
    fn trail(&self, sls: &str) -> Vec<Note> {
        let trail = self.highstate.trail(sls);
        let step = |(includer, span): &(Option<&str>, Span)| {
            Note::new(includer.map_or_else(|| "listed in the top file".into(), |name| format!("included by {name}")))
                .at(span)
        };
        trail.iter().map(step).chain(trail.last().and_then(|(_, entry)| self.top.target_of(entry))).collect()
    }

    /// The bodies that `extend` it, in the order that they apply.
    fn extends(&self, low: &Map) -> Vec<(&Value, Option<&Span>)> {
        let all = self.highstate.extends.iter().filter_map(Value::as_map).flat_map(Map::with_origins);
        let is_own = |name: &Value, body: &Value| {
            let by_name = Some(name) == low.get("name") && !self.highstate.declared.contains_key(name);
            (Some(name) == low.get("__id__") || by_name)
                && low.get("state").is_some_and(|module| body.get(module).is_some())
        };
        all.filter(|(name, body, _)| is_own(name, body))
            .map(|(_, body, origin)| (body, origin.map(|it| &it.key)))
            .collect()
    }

    fn argument(&self, low: &Map, key: &str) -> Note {
        let (span, shown) = (low.origin(key).map(|origin| &origin.key), self.veil.entry(low, key));
        let items = low.get(key).and_then(Value::as_list).filter(|_| rocksalt_core::state::is_runner_keyword(key));
        if let (Some(items), Some(shown)) = (items, shown.as_list()) {
            // Each may come from another file, through `extend` or an `_in` requisite, and Salt repeats some.
            let first = |(index, _): &(usize, _)| !items[..*index].contains(&items[*index]);
            let notes = shown
                .iter()
                .enumerate()
                .filter(first)
                .map(|(index, item)| Note::new("-").value(item.clone()).at(items.span(index)));
            return Note::new(format!("{key}:")).with(notes);
        }
        let declared = low.get("__id__").and_then(|id| self.highstate.declared.get(id));
        let bodies = declared.into_iter().chain(self.extends(low).into_iter().map(|(body, _)| body));
        let written: Vec<_> = bodies.flat_map(|body| written_in(body, low)).filter(|(name, ..)| *name == key).collect();
        let is_winner = |origin: &Origin| span.is_some_and(|span| is_same_place(span, &origin.key));
        let overridden = written.iter().rev().filter(|(.., origin)| !is_winner(origin)).map(|(_, value, origin)| {
            let value = if low.flag("no_log") { shown.clone() } else { self.veil.value(value, Some(&origin.value)) };
            Note::new("overrides").tone(Tone::Changed).value(value).at(&origin.key)
        });
        Note::new(format!("{key}:")).value(shown.clone()).at(span).with(overridden)
    }

    fn reasons_for_order(&self, index: usize) -> Vec<Note> {
        let steps = &self.highstate.steps;
        let (step, other) = (&steps[index], |text: String, step: &Step| Note::new(text).at(id_span(step)));
        let named = |index: usize| format!("{}, number {}", self.veil.title(&steps[index].low), index + 1);
        let mut notes = vec![match step.low.origin("order") {
            Some(origin) => Note::new(format!("its `order` puts it at {}", order(step))).quoting(&origin.key),
            None if self.top.cx.opts().flag("state_auto_order") => Note::new(format!(
                "its order is {}: states count as they are written, each file after those that it includes",
                order(step)
            )),
            None => Note::new("it has no `order`, and `state_auto_order` is off, so its module and name decide"),
        }];
        for &(kind, needed) in &step.waits_for {
            let text = match kind {
                "prereq" => format!("first makes a dry run of {} (prereq)", named(needed)),
                _ if order(&steps[needed]) > order(step) => {
                    format!("waits for {} ({kind}), though that has a later order", named(needed))
                }
                _ => format!("waits for {} ({kind})", named(needed)),
            };
            notes.push(other(text, &steps[needed]));
        }
        for (later, waiting) in steps.iter().enumerate() {
            for (kind, _) in waiting.waits_for.iter().filter(|(kind, needed)| *needed == index && *kind != "prereq") {
                let verb = if order(waiting) < order(step) { "is moved up for" } else { "is waited for by" };
                notes.push(other(format!("{verb} {} ({kind})", named(later)), waiting));
            }
        }
        let neighbours =
            [("after", index.checked_sub(1)), ("before", Some(index + 1).filter(|next| *next < steps.len()))];
        let neighbours = neighbours.into_iter().filter_map(|(word, near)| {
            Some(
                other(format!("comes just {word} {}", self.veil.title(&steps[near?].low)), &steps[near?])
                    .tone(Tone::Faint),
            )
        });
        notes.extend(neighbours);
        notes
    }

    fn missing(&self, cx: &dyn Dispatch, wanted: &str) -> Error {
        let fault =
            Diagnostic::error("unknown-state", format!("{} has no state with the ID or name `{wanted}`", self.id));
        let Highstate { declared, excludes, steps, .. } = self.highstate;
        if let Some((body, origin)) = declared.get(wanted).zip(declared.origin(wanted)) {
            let sls = body.get("__sls__").and_then(Value::as_str).unwrap_or_default();
            let drops_it = |entry: &Value| {
                let glob = entry.get("sls").unwrap_or(entry).as_str();
                entry.get("id").is_some_and(|id| id == wanted)
                    || glob.is_some_and(|glob| rocksalt_pycompat::fnmatch::matches(sls, glob))
            };
            let excluded = excludes.with_spans().find(|(entry, _)| drops_it(entry)).and_then(|(_, span)| span.cloned());
            return fault
                .at(origin.key.clone())
                .cause("it is declared, but left out of the run")
                .via("excluded at", excluded)
                .into();
        }
        if let Some((sls, span)) = declared_elsewhere(cx, wanted) {
            let fault = fault.at(span).cause(format!("the SLS {sls} seems to declare it"));
            return match self.highstate.trail(&sls).is_empty() {
                true => fault.hint("this minion does not get that file: `rocksalt explain top` says why"),
                false => fault.hint(format!("`rocksalt explain render {sls}` shows what is left of it after Jinja")),
            }
            .into();
        }
        let public = steps.iter().filter(|step| !id_span(step).is_some_and(Span::holds_secret));
        fault.suggest(wanted, public.filter_map(|step| step.low.str("__id__"))).into()
    }
}

/// An SLS that has a line with just this ID.
fn declared_elsewhere(cx: &dyn Dispatch, id: &str) -> Option<(String, Span)> {
    let saltenv = cx.opts().saltenv();
    cx.files().sls_names(saltenv).ok()?.into_iter().find_map(|sls| {
        let (_, source) = cx.files().sls(saltenv, &sls).ok()??;
        let start = format!("\n{}", source.text()).find(&format!("\n{id}:"))?;
        Some((sls, source.span(start..start + id.len())))
    })
}
