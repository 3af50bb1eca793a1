//! The setting `reactor`: patterns of tags, each with its SLS files.

use std::path::PathBuf;
use std::time::SystemTime;

use rocksalt_core::{Config, Diagnostic, Map, Result, Span, Value, map};
use rocksalt_pycompat::fnmatch;

#[derive(Default)]
pub struct Rules {
    rules: Vec<(String, Value)>,
    /// If the setting names a file: that, and its time when it was last read.
    file: Option<(PathBuf, Option<SystemTime>)>,
}

fn parse(given: &Value, place: Option<Span>) -> Result<Vec<(String, Value)>> {
    let rule = |item: &Value| match item.as_map().filter(|rule| rule.len() == 1).and_then(Map::first) {
        Some((pattern, files)) if files.one_or_many().iter().all(|file| file.as_str().is_some()) => {
            Ok((pattern.to_string(), files.clone()))
        }
        _ => Err(Diagnostic::error("config", "Each item of `reactor` must be one tag with its SLS files")
            .at(place.clone())
            .hint("write `- 'salt/minion/*/start': [/srv/reactor/start.sls]`")
            .into()),
    };
    if given.is_truthy() { given.one_or_many().iter().map(rule).collect() } else { Ok(Vec::new()) }
}

impl Rules {
    pub fn configured(config: &Config) -> Result<Self> {
        match config.get("reactor").unwrap_or(&Value::None) {
            Value::Str(_) => {
                Ok(Self { rules: Vec::new(), file: Some((config.path("reactor"), Some(SystemTime::UNIX_EPOCH))) })
            }
            given => Ok(Self { rules: parse(given, config.span("reactor"))?, file: None }),
        }
    }

    /// A file that has become unreadable leaves the rules as they were.
    fn refresh(&mut self) {
        let Some((file, read_at)) = &mut self.file else { return };
        let modified = file.metadata().and_then(|found| found.modified()).ok();
        if std::mem::replace(read_at, modified) == modified {
            return;
        }
        let text = rocksalt_core::text::read(&*file);
        match text.and_then(|text| parse(&rocksalt_yaml::load_str(&text)?, None)) {
            Ok(rules) => self.rules = rules,
            Err(error) => log::error!("Failed to read the reactor map {}: {error}", file.display()),
        }
    }

    pub fn files_for(&mut self, tag: &str) -> Vec<Value> {
        self.refresh();
        let fitting = self.rules.iter().filter(|(pattern, _)| fnmatch::matches(tag, pattern));
        fitting.flat_map(|(_, files)| files.one_or_many().to_vec()).collect()
    }

    pub fn listed(&self) -> Value {
        self.rules.iter().map(|(pattern, files)| map! { pattern => files }).collect()
    }

    pub fn add(&mut self, pattern: &str, files: &Value) -> Map {
        if self.rules.iter().any(|(known, _)| known == pattern) {
            return map! { "status" => false, "comment" => "Reactor already exists." };
        }
        self.rules.push((pattern.to_owned(), files.clone()));
        map! { "status" => true, "comment" => "Reactor added." }
    }

    pub fn delete(&mut self, pattern: &str) -> Map {
        match self.rules.iter().position(|(known, _)| known == pattern).map(|index| self.rules.remove(index)) {
            Some(_) => map! { "status" => true, "comment" => "Reactor deleted." },
            None => map! { "status" => false, "comment" => "Reactor does not exists." },
        }
    }
}
