//! Top files: reading and merging them, and finding what they give this minion.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rocksalt_core::target::{review, top_entry_matches};
use rocksalt_core::url::SaltUrl;
use rocksalt_core::{Diagnostic, Error, ErrorKind, List, Map, Result, Source, Span, Value};

use super::Tree;
use super::master_tops::add_master_tops;
use crate::report::{Reporter, key_span, quoted};

/// An SLS name or glob, and where a top file has it.
#[derive(Clone)]
pub struct Wanted {
    pub name: String,
    pub span: Option<Span>,
}

/// By environment.
pub type Matches = IndexMap<String, Vec<Wanted>>;

/// Each environment's top file, followed by the files that it includes.
type TopFiles = IndexMap<String, Vec<Map>>;

/// The merged top files: environments, their targets, and each target's entries.
#[derive(Default)]
pub struct Top(Map);

impl Top {
    /// The top files, with what they and the master's tops give this minion.
    pub fn assign(tree: &Tree<'_>, reporter: &mut Reporter<'_>) -> Result<(Self, Matches)> {
        let assigned = Self::load(tree).and_then(|top| {
            top.verify(reporter);
            top.matches(tree).map(|matches| (top, matches))
        });
        let (top, mut matches) = assigned
            .map_err(|error| error.reword(ErrorKind::Render, |cause| format!("Unable to render top file: {cause}")))?;
        add_master_tops(tree.cx, &mut matches).map(|()| (top, matches))
    }

    fn load(tree: &Tree<'_>) -> Result<Self> {
        let opts = tree.cx.opts();
        let strategy = opts.str("top_file_merging_strategy").unwrap_or("merge");
        if strategy == "same" && !opts.flag("saltenv") && !opts.flag("default_top") {
            return Err(fault(
                "top_file_merging_strategy set to 'same', but no default_top configuration option was set",
            ));
        }
        let only = ["saltenv", "state_top_saltenv"].iter().find_map(|key| opts.get(*key).filter(|env| env.is_truthy()));
        let environments = only.map_or_else(|| tree.environments.clone(), |saltenv| vec![saltenv.to_string()]);
        let files = environments.into_iter().map(|saltenv| read(tree, &saltenv).map(|files| (saltenv, files)));
        let files: TopFiles = files.collect::<Result<_>>()?;
        let mut top = Self::default();
        match strategy {
            "same" => top.take_own_sections(&files, opts.str("default_top").unwrap_or_default())?,
            "merge_all" => top.take_everything(&files)?,
            other => {
                if other != "merge" {
                    log::warn!("Invalid top_file_merging_strategy '{other}', falling back to 'merge'");
                }
                top.take_base_first(&files)?;
            }
        }
        Ok(top)
    }

    /// `merge`: base speaks for any environment, and the others only for themselves where it is silent.
    fn take_base_first(&mut self, files: &TopFiles) -> Result<()> {
        for file in files.get("base").into_iter().flatten() {
            file.keys().try_for_each(|saltenv| self.take(file, saltenv, |_, new| new.clone()))?;
        }
        for (saltenv, files) in files {
            for file in files {
                if !self.0.contains_key(saltenv) {
                    self.take(file, &saltenv.into(), |_, new| new.clone())?;
                }
            }
        }
        Ok(())
    }

    /// `same`: each environment speaks for itself, and `default_top` for those that have no top file.
    fn take_own_sections(&mut self, files: &TopFiles, default_top: &str) -> Result<()> {
        for (saltenv, own) in files {
            let speaking = if own.iter().all(Map::is_empty) { files.get(default_top) } else { Some(own) };
            for file in speaking.into_iter().flatten() {
                self.take(file, &saltenv.into(), |_, new| new.clone())?;
            }
        }
        Ok(())
    }

    /// `merge_all`: every section counts, and the entries of a repeated target add up.
    fn take_everything(&mut self, files: &TopFiles) -> Result<()> {
        for file in files.values().flatten() {
            file.keys().try_for_each(|saltenv| self.take(file, saltenv, joined_entries))?;
        }
        Ok(())
    }

    fn take(&mut self, file: &Map, saltenv: &Value, settle: fn(&Value, &Value) -> Value) -> Result<()> {
        let targets = match file.get(saltenv).filter(|_| *saltenv != "include") {
            None => return Ok(()),
            Some(Value::Map(targets)) => targets,
            Some(other) => {
                return Err(fault("Unable to render top file. No targets found.")
                    .at(key_span(file, saltenv).cloned())
                    .cause(format!("an environment holds a dictionary of targets, not a {}", other.type_name())));
            }
        };
        for (target, entries, origin) in targets.with_origins() {
            if !self.0.contains_key(saltenv) {
                self.0.insert_at(saltenv.clone(), Map::new().into(), file.origin(saltenv).cloned());
            }
            if let Some(Value::Map(section)) = self.0.get_mut(saltenv) {
                let entries = section.get(target).map_or_else(|| entries.clone(), |old| settle(old, entries));
                section.insert_at(target.clone(), entries, origin.cloned());
            }
        }
        Ok(())
    }

    pub fn sections(&self) -> impl Iterator<Item = (&Value, &Map)> {
        self.0.iter().filter_map(|(saltenv, targets)| Some((saltenv, targets.as_map()?)))
    }

    fn verify(&self, reporter: &mut Reporter<'_>) {
        let mut fail =
            |text: String, span: Option<&Span>| reporter.fail("", fault(text).into_diagnostic().at(span.cloned()));
        for (saltenv, targets) in self.sections() {
            let span = key_span(&self.0, saltenv);
            match saltenv.as_str() {
                None => fail(format!("Environment {saltenv} in top file is not formed as a string"), span),
                Some("") => fail("Empty saltenv statement in top file".into(), span),
                Some(_) => {}
            }
            for (target, entries) in targets.iter() {
                let span = key_span(targets, target);
                let Some(entries) = entries.as_list() else {
                    let (target, saltenv, kind) = (quoted(target.repr(), span), saltenv.repr(), entries.type_name());
                    let what = format!("state declarations for matcher {target} in saltenv {saltenv}");
                    fail(format!("Malformed topfile: {what} are not formed as a list (got {kind})"), span);
                    continue;
                };
                for (entry, span) in entries.with_spans() {
                    if *entry == "" {
                        fail(format!("Environment {saltenv} contains an empty sls index"), span);
                    }
                    for empty in entry.as_map().into_iter().flat_map(Map::values).filter(|value| !value.is_truthy()) {
                        let entry = quoted(entry, span);
                        fail(format!("Improperly formatted top file matcher in saltenv {entry}: {empty} file"), span);
                    }
                }
            }
        }
    }

    fn matches(&self, tree: &Tree<'_>) -> Result<Matches> {
        let only = tree.cx.opts().str("saltenv").filter(|name| !name.is_empty());
        let mut matches = Matches::new();
        for (saltenv, targets) in self.sections().filter(|(saltenv, _)| only.is_none_or(|only| **saltenv == only)) {
            collect_matches(tree, &saltenv.to_string(), targets, &mut matches)?;
        }
        Ok(matches)
    }
}

fn collect_matches(tree: &Tree<'_>, saltenv: &str, targets: &Map, matches: &mut Matches) -> Result<()> {
    for (target, entries) in targets.iter() {
        let entries = entries.as_list().cloned().unwrap_or_else(|| entries.one_or_many().iter().collect());
        review::check(tree.cx, &target.to_string(), &entries, key_span(targets, target));
        let matched = top_entry_matches(tree.cx, &target.to_string(), &entries);
        if !matched.map_err(|error| error.at(key_span(targets, target).cloned()))? {
            continue;
        }
        matches.entry(saltenv.to_owned()).or_default();
        for (entry, span) in entries.with_spans() {
            if let Some(Value::Map(inner)) = entry.get("subfilter") {
                collect_matches(tree, saltenv, inner, matches)?;
            }
            let (saltenv, name) = match entry {
                Value::Str(_) => (saltenv, entry),
                Value::Map(options) => match options.iter().next_back() {
                    Some((Value::Str(other), name)) if tree.lists(other) => (&**other, name),
                    _ => continue,
                },
                other => {
                    let text = format!("this entry is of type {}, so it names no SLS", other.type_name());
                    tree.cx.report(Diagnostic::warning("top-file", text).at(span.cloned()).hint("put it in quotes"));
                    continue;
                }
            };
            matches.entry(saltenv.to_owned()).or_default().push(Wanted { name: name.to_string(), span: span.cloned() });
        }
    }
    Ok(())
}

/// The later `match` option, then the names of both.
fn joined_entries(old: &Value, new: &Value) -> Value {
    let entries: Vec<_> = [old, new].into_iter().filter_map(Value::as_list).flat_map(List::with_spans).collect();
    let option = entries.iter().rfind(|(entry, _)| entry.as_map().is_some());
    let mut seen = IndexSet::new();
    let names = entries.iter().filter(|(entry, _)| entry.as_str().is_some_and(|name| seen.insert(name)));
    List::from_spans(option.into_iter().chain(names).map(|&(entry, span)| (entry.clone(), span.cloned()))).into()
}

fn read(tree: &Tree<'_>, saltenv: &str) -> Result<Vec<Map>> {
    let setting = tree.cx.opts().str("state_top").unwrap_or("top.sls");
    let url = SaltUrl::parse(setting).unwrap_or(SaltUrl { path: setting.trim_start_matches('/'), saltenv: None });
    let Some(source) = tree.cx.files().source(url.saltenv.unwrap_or(saltenv), url.path)? else { return Ok(Vec::new()) };
    let mut top = render(tree, saltenv, url.path, source)?;
    let mut included = IndexSet::new();
    for pattern in top.remove("include").unwrap_or_default().one_or_many() {
        included.extend(tree.matching(saltenv, &pattern.to_string())?);
    }
    let mut files = vec![top];
    for name in included {
        if let Some((path, source)) = tree.cx.files().sls(saltenv, &name)? {
            files.push(render(tree, saltenv, &path, source)?);
        }
    }
    Ok(files)
}

fn render(tree: &Tree<'_>, saltenv: &str, path: &str, source: Arc<Source>) -> Result<Map> {
    match tree.render(source.clone(), saltenv, "", Some(path))? {
        Value::Map(top) => Ok(top),
        empty if !empty.is_truthy() => Ok(Map::new()),
        _ => Err(fault("Top data was not formed as a dict").at(source.span(0..0))),
    }
}

fn fault(text: impl Into<String>) -> Error {
    Diagnostic::error("top-file", text).into()
}
