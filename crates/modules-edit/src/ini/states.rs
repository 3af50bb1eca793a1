//! The `ini` states. Each edits the file in memory; a dry run tells of the edits, and a real one saves them.

use rocksalt_core::{Args, Diagnostic, Map, Outcome, Result, State, StateCall, Value, map};

use super::{Format, IniFile};

#[derive(Default)]
struct Report {
    /// The comment of a dry run.
    preview: String,
    pending: bool,
    changes: Map,
}

impl Report {
    fn note(&mut self, is_change: bool, line: String) {
        self.preview += &format!("{line}.\n");
        self.pending |= is_change;
    }

    /// `quiet` is the comment of a dry run that has nothing to tell.
    fn conclude(self, call: &StateCall<'_>, quiet: &str, save: impl FnOnce() -> Result<()>) -> Result<Outcome> {
        if call.test {
            let comment = if self.preview.is_empty() { quiet } else { &self.preview };
            return Ok(if self.pending { Outcome::pending(comment) } else { Outcome::success(comment) });
        }
        save()?;
        let comment = if self.changes.is_empty() { "No anomaly detected" } else { "Changes take effect" };
        Ok(Outcome::success(comment).changes(self.changes))
    }
}

const NOTHING_TO_TELL: &str = "No changes detected.";

fn in_section(name: &Value) -> String {
    if name.is_truthy() { format!(" in section {name}") } else { String::new() }
}

fn removal(before: Option<Value>) -> Map {
    map! { "before" => before, "after" => () }
}

/// The items of a list, or the keys of a dictionary.
fn names(given: &Value) -> Vec<&Value> {
    given.as_map().map_or_else(|| given.one_or_many().iter().collect(), |entries| entries.keys().collect())
}

/// Sets options in the INI file `name`.
#[derive(Args)]
pub struct OptionsPresent {
    name: String,
    /// `{section: {option: value}}`, and `{option: value}` for options outside all sections.
    #[arg(default)]
    sections: Map,
    #[arg(flatten)]
    format: Format,
    /// Remove all other options and sections.
    #[arg(default)]
    strict: bool,
    /// Write no spaces around the separator.
    #[arg(default)]
    no_spaces: bool,
}

/// Tells, for each wanted option, whether `current` has it already.
fn note_options(report: &mut Report, wanted: &Map, current: &Map, place: &str) {
    for (name, value) in wanted.iter() {
        let same = current.get(&name.to_string()).is_some_and(|current| *current == *value.to_string());
        report.note(!same, format!("{} key {name}{place}", if same { "Unchanged" } else { "Changed" }));
    }
}

impl OptionsPresent {
    /// The entries of `current` that `strict` removes.
    fn surplus(&self, current: &Map, wanted: &Map) -> Vec<(String, Value)> {
        let is_wanted = |name: &Value, value: &Value| {
            wanted
                .iter()
                .any(|(key, other)| *name == *key.to_string() && value.as_map().is_some() == other.as_map().is_some())
        };
        let surplus = current.iter().filter(|(name, value)| self.strict && !is_wanted(name, value));
        surplus.map(|(name, value)| (name.to_string(), value.clone())).collect()
    }

    fn edit_section(&self, file: &mut IniFile<'_>, report: &mut Report, name: &Value, wanted: &Map) -> Result<()> {
        let (key, place, mut changes) = (name.to_string(), in_section(name), Map::new());
        let current = file.root.section_mut(&key).map(|section| section.to_map()).unwrap_or_default();
        for (option, _) in self.surplus(&current, wanted) {
            report.note(true, format!("Deleted key {option}{place}"));
            changes.insert(&option, removal(file.root.remove_option(Some(&key), &option)));
        }
        note_options(report, wanted, &current, &place);
        if let Some(Value::Map(updated)) = file.root.update(&map! { name => wanted.clone() })?.get(&key) {
            changes.update(updated);
        }
        report.changes.extend(Some((name, changes)).filter(|(_, changes)| !changes.is_empty()));
        Ok(())
    }
}

impl State for OptionsPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (mut file, mut report) = (IniFile::read(&self.name, &self.format)?, Report::default());
        let current = file.root.to_map();
        let top_level: Map = self.sections.iter().filter(|(_, value)| value.as_map().is_none()).collect();
        note_options(&mut report, &top_level, &current, "");
        for (name, value) in self.surplus(&current, &self.sections).into_iter().filter(|_| !self.sections.is_empty()) {
            report.note(true, format!("Removed {} {name}", if value.as_map().is_some() { "section" } else { "key" }));
            report.changes.insert(&name, removal(file.root.remove(&name)));
        }
        report.changes.update(&file.root.update(&top_level)?);
        for (name, wanted) in self.sections.iter().filter_map(|(name, value)| Some((name, value.as_map()?))) {
            self.edit_section(&mut file, &mut report, name, wanted)?;
        }
        report.conclude(call, "", || file.save(call.cx, self.no_spaces))
    }
}

/// Removes options from the INI file `name`.
#[derive(Args)]
pub struct OptionsAbsent {
    name: String,
    /// `{section: [option]}`.
    #[arg(default)]
    sections: Map,
    #[arg(flatten)]
    format: Format,
}

impl State for OptionsAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (mut file, mut report) = (IniFile::read(&self.name, &self.format)?, Report::default());
        for (section, options) in self.sections.iter() {
            if options.as_list().is_none() && options.as_map().is_none() {
                let message = format!("`{section}` is given no list of options, so nothing is removed for it");
                call.cx.report(Diagnostic::warning("invalid-argument", message).at(call.span("sections")));
                report.note(false, format!("Key {section} does not exist"));
                continue;
            }
            for option in names(options) {
                let removed = file.root.remove_option(Some(&section.to_string()), &option.to_string());
                let (place, value) = (in_section(section), removed.unwrap_or_default());
                if !value.is_truthy() {
                    report.note(false, format!("Key {option}{place} does not exist"));
                    continue;
                }
                report.note(true, format!("Deleted key {option}{place}"));
                match report.changes.get_or_insert(section, Map::new()) {
                    Value::Map(changes) if options.as_list().is_some() => changes.extend([(option, value)]),
                    other => *other = value,
                }
            }
        }
        let asked = self.sections.values().any(Value::is_truthy);
        report.conclude(call, NOTHING_TO_TELL, || if asked { file.save(call.cx, false) } else { Ok(()) })
    }
}

#[derive(Args)]
pub struct Sections {
    name: String,
    /// The names of the sections.
    #[arg(default)]
    sections: Value,
    #[arg(flatten)]
    format: Format,
}

impl Sections {
    fn edit(
        &self,
        call: &StateCall<'_>,
        each: impl Fn(&mut IniFile<'_>, &mut Report, &str) -> Result<()>,
    ) -> Result<Outcome> {
        let (mut file, mut report) = (IniFile::read(&self.name, &self.format)?, Report::default());
        names(&self.sections).into_iter().try_for_each(|name| each(&mut file, &mut report, &name.to_string()))?;
        let edited = report.pending;
        report.conclude(call, NOTHING_TO_TELL, || if edited { file.save(call.cx, false) } else { Ok(()) })
    }
}

/// Adds empty sections to the INI file `name`.
#[derive(Args)]
pub struct SectionsPresent {
    #[arg(flatten)]
    sections: Sections,
}

impl State for SectionsPresent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.sections.edit(call, |file, report, name| {
            if file.root.get(name).is_some() {
                report.note(false, format!("Section unchanged {name}"));
            } else {
                report.note(true, format!("Created new section {name}"));
                report.changes.update(&file.root.update(&map! { name => Map::new() })?);
            }
            Ok(())
        })
    }
}

/// Removes sections from the INI file `name`.
#[derive(Args)]
pub struct SectionsAbsent {
    #[arg(flatten)]
    sections: Sections,
}

impl State for SectionsAbsent {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.sections.edit(call, |file, report, name| {
            match file.root.remove(name) {
                Some(options) => {
                    report.note(true, format!("Deleted section {name}"));
                    report.changes.extend(options.is_truthy().then_some((name, options)));
                }
                None => report.note(false, format!("Section {name} does not exist")),
            }
            Ok(())
        })
    }
}
