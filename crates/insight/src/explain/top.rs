//! Why each target of the top files does or does not match.

use rocksalt_core::data::{grains_at, traverse};
use rocksalt_core::target::{self, Kind, Minion, ThisMinion};
use rocksalt_core::{Dispatch, Map, Result, Span, Value};
use rocksalt_state::inspect::Assigned;

use super::{Note, Subject};
use crate::page::Tone;
use crate::viewer::{Viewer, spelt};

/// The merged top files of the states or of the pillar.
pub struct Top<'a> {
    pub cx: &'a dyn Dispatch,
    pub viewer: &'a Viewer,
    pub targets: Map,
    pub is_pillar: bool,
}

struct Target<'a> {
    saltenv: &'a Value,
    expression: String,
    span: Option<&'a Span>,
    entries: &'a Value,
}

pub fn explain(subject: &Subject<'_>) -> Result<Vec<Note>> {
    let (trial, viewer) = (&subject.trial, subject.viewer);
    let cx = &trial.pillar_file_session()?;
    let of_pillar =
        rocksalt_pillar::top(cx).map(|targets| Top { cx, viewer, targets, is_pillar: true }.note(&subject.minion.id));
    // The states' top file is not rendered on what is left of a pillar.
    let of_states = trial.pillar().and_then(|pillar| {
        let cx = &trial.state_session(pillar)?;
        Ok(Top { cx, viewer, targets: Assigned::of(cx)?.top, is_pillar: false }.note(&subject.minion.id))
    });
    Ok([of_states, of_pillar].into_iter().filter_map(|note| note.map_err(|error| trial.fail(error)).ok()).collect())
}

impl Top<'_> {
    fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        let sections = self.targets.iter().filter_map(|(saltenv, targets)| Some((saltenv, targets.as_map()?)));
        sections.flat_map(|(saltenv, targets)| {
            targets.with_origins().map(move |(target, entries, origin)| Target {
                saltenv,
                expression: target.to_string(),
                span: origin.map(|origin| &origin.key),
                entries,
            })
        })
    }

    fn note(&self, id: &str) -> Note {
        let (tree, setting) = if self.is_pillar { ("Pillar", "pillarenv") } else { ("State", "saltenv") };
        let only = self.cx.opts().str(setting).filter(|only| !only.is_empty());
        let one = |target: Target<'_>| {
            let left_out = only.filter(|only| *target.saltenv != **only);
            let matches = left_out.is_none() && self.matches(&target);
            let (verdict, tone) = if matches { ("matches ", Tone::Good) } else { ("no match", Tone::Bad) };
            let names = target.entries.one_or_many().iter().filter_map(Value::as_str);
            let spans = target
                .entries
                .as_list()
                .into_iter()
                .flat_map(|list| list.with_spans())
                .filter(|(name, _)| name.as_str().is_some());
            let names: Vec<String> =
                match spans.map(|(name, span)| self.shown(&name.to_string(), span)).collect::<Vec<_>>() {
                    none if none.is_empty() => names.map(String::from).collect(),
                    names => names,
                };
            let reasons = match left_out {
                Some(only) => vec![Note::new(format!("the setting `{setting}` allows only the environment {only}"))],
                None => self.reasons(&target),
            };
            let expression = self.shown(&target.expression, target.span);
            Note::new(format!("{verdict}  {}: '{expression}'", target.saltenv))
                .tone(tone)
                .at(target.span)
                .fact("saltenv", target.saltenv)
                .fact("target", expression)
                .fact("matches", matches)
                .fact("sls", names.clone())
                .with(reasons)
                .with([Note::new(format!("{} {}", if matches { "gives" } else { "would give" }, names.join(", ")))
                    .tone(Tone::Faint)])
        };
        let none = self.targets().next().is_none().then(|| Note::new("there is no top file, or it has no targets"));
        Note::title(format!("{tree} top for {id}"))
            .fact("tree", tree.to_lowercase())
            .with(self.targets().map(one))
            .with(none)
    }

    /// The target that has the entry at `entry`, and why it matches.
    pub fn target_of(&self, entry: &Span) -> Option<Note> {
        let is_there = |span: &Span| span.range() == entry.range() && span.place() == entry.place();
        let has_it = |target: &Target<'_>| {
            target.entries.as_list().is_some_and(|list| list.with_spans().any(|it| it.1.is_some_and(is_there)))
        };
        let target = self.targets().find(has_it)?;
        let expression = self.shown(&target.expression, target.span);
        let note = Note::new(format!("under the target '{expression}' in {}", target.saltenv)).at(target.span);
        Some(note.fact("target", expression).with(self.reasons(&target)))
    }

    /// A pillar's top file has only keys and names, which are no secret.
    fn shown(&self, text: &str, span: Option<&Span>) -> String {
        span.filter(|_| !self.is_pillar && !self.viewer.unmask).map_or_else(|| text.to_owned(), |span| span.quote(text))
    }

    fn matches(&self, target: &Target<'_>) -> bool {
        target::top_entry_matches(self.cx, &target.expression, target.entries.one_or_many()).unwrap_or_default()
    }

    fn reasons(&self, target: &Target<'_>) -> Vec<Note> {
        let (minion, expression) = (ThisMinion { cx: self.cx, id: self.cx.opts().id() }, &*target.expression);
        if self.shown(expression, target.span) != expression {
            return vec![Note::new("the target comes from the pillar, so --unmask shows why")];
        }
        let compound = match Kind::of_entries(target.entries.one_or_many()) {
            Ok(Kind::Compound) => expression.to_owned(),
            Ok(Kind::Nodegroup) => format!("N@{expression}"),
            Ok(kind) => return vec![Note::new(self.fact(kind, expression, ":"))],
            Err(error) => return vec![Note::new(error.message())],
        };
        let words = match target::without_nodegroups(&compound, &minion.nodegroups()) {
            Ok(words) => words,
            Err(error) => return vec![Note::new(error.message())],
        };
        let expanded = words.join(" ");
        let expansion =
            (compound.contains("N@")).then(|| Note::new(format!("with its nodegroups, this is '{expanded}'")));
        let one = |word: &String| {
            let fact = target::term(word).map_or_else(
                || "rocksalt has no such kind of target".into(),
                |(kind, delimiter, pattern)| self.fact(kind, pattern, delimiter),
            );
            let is_true = target::matches(Kind::Compound, word, ":", &minion).unwrap_or_default();
            Note::new(if words.len() == 1 { fact } else { format!("{word} is {is_true}: {fact}") })
        };
        let terms = words.iter().filter(|word| !target::OPERATORS.contains(&word.as_str()));
        let unspaced = |word: &&String| word.len() > 1 && word.starts_with('(');
        let brackets =
            words.iter().find(unspaced).map(|_| Note::new("a bracket counts only with a space on each side"));
        expansion.into_iter().chain(terms.map(one)).chain(brackets).collect()
    }

    /// What the minion has where one term of a target looks.
    fn fact(&self, kind: Kind, pattern: &str, delimiter: &str) -> String {
        let (cx, id) = (self.cx, self.cx.opts().id());
        let (what, data) = match kind {
            Kind::Grain | Kind::GrainPcre => ("grain", grains_at(cx, pattern, delimiter)),
            Kind::Pillar | Kind::PillarPcre | Kind::PillarExact if self.is_pillar => {
                return "the pillar is still empty while its own top file is matched".into();
            }
            Kind::Pillar | Kind::PillarPcre | Kind::PillarExact => ("pillar key", cx.pillar().unwrap_or_default()),
            Kind::Ipcidr => {
                let grain = if pattern.contains(':') { "ipv6" } else { "ipv4" };
                return format!("the grain `{grain}` is {}", cx.grain(grain).map_or("not set".into(), |it| spelt(&it)));
            }
            Kind::Glob if pattern.contains(':') => {
                return format!("without `- match: grain` or `G@`, this is a glob on the id, which is {id}");
            }
            _ if pattern == "*" => return "it means every minion".into(),
            _ => return format!("the id is {id}"),
        };
        let paths: Vec<&str> = pattern.rmatch_indices(delimiter).map(|(at, _)| &pattern[..at]).collect();
        match paths.iter().find_map(|path| Some((path, traverse(&data, path, delimiter)?))) {
            Some((path, value)) if what == "grain" => format!("the grain `{path}` is {}", spelt(value)),
            Some((path, value)) => format!("the {what} `{path}` is {}", spelt(&self.viewer.pillar_value(value))),
            None => match paths.last() {
                Some(&"*") => format!("any {what} may match"),
                Some(path) => format!("there is no {what} `{path}`"),
                None => format!("it needs the form key{delimiter}value"),
            },
        }
    }
}
