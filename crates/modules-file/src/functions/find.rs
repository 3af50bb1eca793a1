//! `file.find`.

use std::fs::Metadata;
use std::io::Read;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocksalt_core::{Error, FromValue, IoContext, Map, Result, Value, function};
use rocksalt_host::{Program, paths};
use rocksalt_pycompat::path::basename;
use rocksalt_pycompat::re::{BytesRegex, Flags, Regex};
use rocksalt_pycompat::shlex;

use super::inspect::kind_of;
use crate::checksum::hash_file;
use crate::home_path::HomePath;
use crate::owner::{Account, group_name, user_name};
use crate::permissions::metadata;
use crate::tree::{self, Tree};

/// Lists what is at and below the paths that match a shell pattern, and passes every test.
///
/// Tests: `name`, `iname`, `regex`, `iregex`, `type`, `owner`, `group`, `size`, `mtime`, `grep`, `mindepth` and
/// `maxdepth`. Actions: `print`, `delete` and `exec`. With `test`, nothing is deleted.
#[function]
pub fn find(path: &HomePath, #[arg(rest)] actions: Vec<Value>, #[arg(kwargs)] mut options: Map) -> Result<Value> {
    if actions.contains(&"delete".into()) {
        options.insert("delete", "f");
    } else if actions.contains(&"print".into()) {
        options.insert("print", "path");
    }
    let finder = match Finder::new(&options) {
        Ok(finder) => finder,
        Err(complaint) => return Ok(format!("error: {complaint}").into()),
    };
    let mut results = Vec::new();
    for root in paths::glob(path.as_str()) {
        finder.search(Path::new(&root), &mut results)?;
    }
    results.sort_by(Value::total_cmp);
    Ok(results.into())
}

enum Test {
    Name(Regex),
    /// The letters of the types.
    Type(String),
    Owner(Vec<u32>),
    Group(Vec<u32>),
    Size(RangeInclusive<u64>),
    /// In seconds since 1970.
    Modified(RangeInclusive<f64>),
    Contains(BytesRegex),
}

enum Action {
    Print(Vec<String>),
    Delete,
    Run(String),
}

#[derive(Default)]
struct Finder {
    tests: Vec<Test>,
    actions: Vec<Action>,
    least_depth: usize,
    most_depth: Option<usize>,
    dry: bool,
}

impl Finder {
    fn new(options: &Map) -> Result<Self, String> {
        let mut finder = Self::default();
        for (key, value) in options.iter() {
            let depth = || Option::<usize>::from_value(value).ok_or(format!("invalid {key}: \"{value}\""));
            match key.to_string().as_str() {
                "mindepth" => finder.least_depth = depth()?.unwrap_or_default(),
                "maxdepth" => finder.most_depth = depth()?,
                "test" => finder.dry = value.is_truthy(),
                key if key.starts_with('_') => {}
                key if !value.is_truthy() => return Err(format!("missing value for \"{key}\" option")),
                key => finder.add(key, &value.to_string())?,
            }
        }
        if finder.actions.is_empty() {
            finder.actions.push(Action::Print(vec!["path".into()]));
        }
        finder.tests.sort_by_key(|test| matches!(test, Test::Contains(_)));
        Ok(finder)
    }

    fn add(&mut self, option: &str, value: &str) -> Result<(), String> {
        let invalid = |_| format!("invalid regular expression: \"{value}\"");
        let name = |pattern: &str| {
            Regex::with_flags(pattern, Flags::IGNORECASE.when(option.starts_with('i'))).map_err(invalid)
        };
        match option.to_lowercase().as_str() {
            "name" | "iname" => {
                let pattern = value.replace('.', "\\.").replace('?', ".?").replace('*', ".*") + "$";
                self.tests.push(Test::Name(name(&pattern)?));
            }
            "regex" | "iregex" => self.tests.push(Test::Name(name(value)?)),
            "type" => self.tests.push(types(value)?),
            "owner" => self.tests.push(Test::Owner(ids(value, "user", Account::user)?)),
            "group" => self.tests.push(Test::Group(ids(value, "group", Account::group)?)),
            "size" => self.tests.push(Test::Size(sizes(value).ok_or(format!("invalid size: \"{value}\""))?)),
            "mtime" => self.tests.push(modified(value).ok_or(format!("invalid time interval: '{value}'"))?),
            "grep" => {
                self.tests.push(Test::Contains(BytesRegex::new(value.as_bytes(), Flags::default()).map_err(invalid)?))
            }
            "print" => self.actions.push(Action::Print(words(value).map(String::from).collect())),
            "exec" => self.actions.push(Action::Run(value.into())),
            "delete" => {
                self.tests.push(types(if value.contains('a') { TYPES } else { value })?);
                self.actions.push(Action::Delete);
            }
            _ => return Err(format!("invalid option \"{option}\"")),
        }
        Ok(())
    }

    fn search(&self, root: &Path, results: &mut Vec<Value>) -> Result<()> {
        if self.least_depth == 0 {
            self.visit(root, &|| tree::remove(root).map(drop), results)?;
        }
        let Ok(tree) = Tree::open(root) else { return Ok(()) };
        let least_components = root.components().count() + self.least_depth;
        let entries = tree::top_down(root, self.most_depth);
        let mut deep_enough = entries.iter().filter(|entry| entry.path.components().count() >= least_components);
        deep_enough.try_for_each(|entry| self.visit(&entry.path, &|| tree.remove(&entry.path), results))
    }

    fn visit(&self, path: &Path, remove: &dyn Fn() -> Result<()>, results: &mut Vec<Value>) -> Result<()> {
        // It may have been deleted with its folder.
        let Ok(found) = metadata(path, true) else { return Ok(()) };
        for test in &self.tests {
            if !test.passes(path, &found)? {
                return Ok(());
            }
        }
        for action in &self.actions {
            results.extend(match action {
                Action::Print(fields) => Some(print(fields, path, &found)?),
                Action::Delete => {
                    (self.dry || remove().inspect_err(|error| log::warn!("{error}")).is_ok()).then(|| path.into())
                }
                Action::Run(command) => Some(run(command, &path.to_string_lossy()).into()),
            });
        }
        Ok(())
    }
}

impl Test {
    fn passes(&self, path: &Path, found: &Metadata) -> Result<bool> {
        Ok(match self {
            Self::Name(pattern) => pattern.is_match_at_start(basename(&path.to_string_lossy()))?,
            Self::Type(letters) => letters.contains(kind_of(found.file_type()).1),
            Self::Owner(ids) => ids.contains(&found.uid()),
            Self::Group(ids) => ids.contains(&found.gid()),
            Self::Size(sizes) => sizes.contains(&found.len()),
            Self::Modified(times) => times.contains(&(found.mtime() as f64)),
            Self::Contains(pattern) => found.is_file() && contains(path, pattern)?,
        })
    }
}

const TYPES: &str = "bcdflps";

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(|it: char| it == ',' || it.is_whitespace()).filter(|word| !word.is_empty())
}

fn types(list: &str) -> Result<Test, String> {
    let letters: String = words(list).collect();
    match letters.chars().find(|&letter| !TYPES.contains(letter)) {
        Some(unknown) => Err(format!("invalid file type \"{unknown}\"")),
        None => Ok(Test::Type(letters)),
    }
}

fn ids(list: &str, kind: &str, look_up: fn(&Value) -> Option<Account>) -> Result<Vec<u32>, String> {
    let id = |name: &str| name.parse().ok().or_else(|| look_up(&name.into())?.id);
    words(list).map(|name| id(name).ok_or(format!("no such {kind} \"{name}\""))).collect()
}

fn split_sign(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_at(usize::from(text.starts_with(['+', '-'])))
}

/// `+1m` is at least that, `-1m` at most, and `1m` from that up to the next whole unit.
fn sizes(text: &str) -> Option<RangeInclusive<u64>> {
    let (sign, text) = split_sign(text);
    let power = "bkmgt".find(text.chars().last()?.to_ascii_lowercase());
    let unit = 1u64 << (10 * power.unwrap_or(0));
    let size = (text[..text.len() - usize::from(power.is_some())].trim().parse::<f64>().ok()? * unit as f64) as u64;
    Some(match sign {
        "-" => 0..=size,
        "+" => size..=u64::MAX,
        _ => size..=size.saturating_add(unit - 1),
    })
}

/// An age such as `1w2d`: at least that old, or with `-` at most.
fn modified(text: &str) -> Option<Test> {
    let (sign, mut rest) = split_sign(text);
    let (mut seconds, mut finest) = (0.0, None);
    for (letter, unit) in [('w', 604_800.0), ('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)] {
        if let Some((count, after)) = rest.split_once([letter, letter.to_ascii_uppercase()]) {
            seconds += count.trim().parse::<f64>().ok()? * unit;
            (rest, finest) = (after, Some(unit));
        }
    }
    let finest = finest.filter(|_| rest.trim().is_empty())?;
    let limit = jiff::Timestamp::now().as_duration().as_secs_f64() - (seconds / finest).trunc() * finest;
    Some(Test::Modified(if sign == "-" { limit..=f64::MAX } else { f64::MIN..=limit }))
}

/// Searches a window that slides over the file, so a match may span up to one step.
fn contains(path: &Path, pattern: &BytesRegex) -> Result<bool> {
    const STEP: usize = 256 << 10;
    let (file, mut window) = (rocksalt_host::guarded::open(path).on(path)?, Vec::new());
    while (&file).take(STEP as u64).read_to_end(&mut window).on(path)? > 0 {
        if pattern.is_match(&window)? {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(STEP));
    }
    Ok(false)
}

fn print(fields: &[String], path: &Path, found: &Metadata) -> Result<Value> {
    let mut values: Vec<Value> = Vec::new();
    for field in fields {
        values.push(match field.as_str() {
            "path" => path.into(),
            "name" => basename(&path.to_string_lossy()).into(),
            "size" => found.len().into(),
            "type" => kind_of(found.file_type()).1.to_string().into(),
            "mode" => (found.mode() & 0o777).into(),
            "mtime" => found.mtime().into(),
            "user" => user_name(found.uid()),
            "group" => group_name(found.gid()),
            "md5" if found.is_file() => hash_file(path, "md5")?.into(),
            "md5" => "".into(),
            _ => continue,
        });
    }
    Ok(if values.len() == 1 { values.remove(0) } else { values.into() })
}

/// The path takes the place of `{}` after the command is split, so it is one argument whatever it holds.
fn run(command: &str, path: &str) -> String {
    let finished = shlex::split(command).map_err(Error::from).and_then(|words| {
        let mut words = words.iter().map(|word| word.replace("{}", path));
        Program::new(&words.next().unwrap_or_default()).args(words).run()
    });
    let command = command.replace("{}", path);
    match finished {
        Ok(finished) => {
            if !finished.stderr.is_empty() {
                log::error!("Error running command: {command}\n\n{}", finished.stderr);
            }
            format!("{command}:\n{}{}\n", finished.stdout, if finished.stdout.is_empty() { "" } else { "\n" })
        }
        Err(error) => {
            log::error!("Could not run {command}: {error}");
            format!("{path}: Failed")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_without_a_sign_spans_one_unit() {
        let ranges = ["2k", "+1.5K", "-10", "", "k", "é"].map(sizes);
        assert_eq!(ranges, [Some(2048..=3071), Some(1536..=u64::MAX), Some(0..=10), None, None, None]);
    }

    #[test]
    fn an_age_needs_units_in_falling_order() {
        assert_eq!(
            ["1w 2d", "-3H", "5", "1d1w", ""].map(|age| modified(age).is_some()),
            [true, true, false, false, false]
        );
    }
}
