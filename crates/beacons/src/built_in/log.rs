//! The `log` beacon: the new lines of a file that match regular expressions.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

use rocksalt_core::{Dispatch, IoContext, Map, Module, Result, Value, function, map};
use rocksalt_pycompat::re::Regex;

use super::{dictionary, own_options, verdict};

pub static MODULE: Module = Module { functions: &[BEACON, VALIDATE], ..Module::named("log") };

/// What one turn reads. The rest waits for the next.
const MAX_BYTES: u64 = 8 << 20;

#[function]
fn validate(config: Value) -> Value {
    verdict("log", &config, |options| {
        (!options.contains_key("file")).then_some("Configuration for log beacon must contain file option.")
    })
}

/// The file's inode, and how far it has been read.
#[derive(Default)]
struct Position(Cell<Option<(u64, u64)>>);

impl Position {
    /// Nothing at the first call. A file that has been rotated or emptied is read from its start.
    fn news(&self, path: &str) -> io::Result<String> {
        let mut file = File::open(path)?;
        let found = file.metadata()?;
        let start = match self.0.get() {
            None => found.len(),
            Some((inode, read)) if inode == found.ino() && read <= found.len() => read,
            Some(_) => 0,
        };
        let mut text = Vec::new();
        file.seek(SeekFrom::Start(start))?;
        if file.take(MAX_BYTES).read_to_end(&mut text)? as u64 == MAX_BYTES {
            text.truncate(text.iter().rposition(|byte| *byte == b'\n').map_or(text.len(), |end| end + 1));
        }
        self.0.set(Some((found.ino(), start + text.len() as u64)));
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

#[function]
fn beacon(cx: &dyn Dispatch, config: Value) -> Result<Vec<Map>> {
    let options = own_options(&config);
    let (path, tags) = (options.get("file").map(Value::to_string).unwrap_or_default(), dictionary(&options, "tags"));
    let text = cx.memo().get::<Position>().news(&path).on(&path)?;
    let event = |tag: &Value, raw: &str, error: &str| {
        map! { "tag" => tag, "match" => if error.is_empty() { "yes" } else { "no" }, "raw" => raw, "error" => error }
    };
    let (mut events, mut patterns) = (Vec::new(), Vec::new());
    for (tag, own) in tags.iter() {
        match own.get("regex").filter(|given| given.is_truthy()).map(|given| Regex::new(&given.to_string())) {
            Some(Ok(regex)) => patterns.push((tag, regex)),
            Some(Err(_)) => events.push(event(tag, "", "bad regex")),
            None => {}
        }
    }
    for line in text.lines() {
        events.extend(patterns.iter().filter_map(|(tag, regex)| match regex.is_match_at_start(line) {
            Ok(is_match) => is_match.then(|| event(tag, line, "")),
            Err(_) => Some(event(tag, "", "bad match")),
        }));
        if events.len() > crate::watcher::MAX_EVENTS_OF_TURN {
            break;
        }
    }
    Ok(events)
}
