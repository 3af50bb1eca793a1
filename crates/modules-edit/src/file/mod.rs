//! The part of `file` that edits text inside a file.

mod accumulated;
mod append;
mod block;
mod comment;
mod direct;
mod keyvalue;
mod line;
mod patch;
mod pattern;
mod replace;
mod search;
mod sed;

use std::path::Path;

use rocksalt_core::{Error, Map, Module, Outcome, Result, StateCall, StateFunction, Value, map};
use rocksalt_host::paths::expand_user;

use crate::document::Revision;

pub static MODULE: Module = Module {
    functions: &[
        block::BLOCKREPLACE,
        comment::COMMENT,
        comment::COMMENT_LINE,
        comment::UNCOMMENT,
        direct::APPEND,
        direct::PREPEND,
        direct::SEEK_READ,
        direct::SEEK_WRITE,
        direct::TRUNCATE,
        direct::WRITE,
        line::LINE,
        patch::PATCH,
        replace::REPLACE,
        search::CONTAINS,
        search::CONTAINS_GLOB,
        search::CONTAINS_REGEX,
        search::GREP,
        search::SEARCH,
        sed::PSED,
        sed::SED,
        sed::SED_CONTAINS,
    ],
    states: &[
        StateFunction::of::<accumulated::Accumulated>("accumulated"),
        StateFunction::of::<append::Append>("append"),
        StateFunction::of::<append::Prepend>("prepend"),
        StateFunction::of::<block::BlockReplace>("blockreplace"),
        StateFunction::of::<comment::Comment>("comment"),
        StateFunction::of::<comment::Uncomment>("uncomment"),
        StateFunction::of::<keyvalue::KeyValue>("keyvalue"),
        StateFunction::of::<line::Line>("line"),
        StateFunction::of::<patch::Patch>("patch"),
        StateFunction::of::<replace::Replace>("replace"),
    ],
    ..Module::named("file")
};

const NO_CHANGES: &str = "No changes needed to be made";

/// A state's `name`, with `~` expanded.
fn named(call: &StateCall<'_>, name: &str) -> Result<String> {
    if name.is_empty() {
        return Err(Error::failed(format!("Must provide name to {}", call.function())));
    }
    Ok(expand_user(name).to_string())
}

/// As [`named`], where the path must be absolute.
fn absolute(call: &StateCall<'_>, name: &str) -> Result<String> {
    let name = named(call, name)?;
    if !name.starts_with('/') {
        return Err(Error::failed(format!("Specified file {name} is not an absolute path")).at(call.span("name")));
    }
    Ok(name)
}

/// As [`absolute`], where the file must exist.
fn existing(call: &StateCall<'_>, name: &str) -> Result<String> {
    let name = absolute(call, name)?;
    if Path::new(&name).exists() { Ok(name) } else { Err(not_found(call, &name)) }
}

fn not_found(call: &StateCall<'_>, name: &str) -> Error {
    Error::failed(format!("{name}: file not found")).at(call.span("name"))
}

/// The path that an execution function is to edit.
fn existing_path(path: &str) -> Result<String> {
    let path = expand_user(path).to_string();
    if Path::new(&path).exists() { Ok(path) } else { Err(Error::invocation(format!("File not found: {path}"))) }
}

/// An edit with what its execution function returns: a diff, or whether anything changes.
struct Edited {
    revision: Revision,
    report: Value,
}

impl Edited {
    fn new(revision: Revision, diff: Option<String>) -> Self {
        Self { report: diff.map_or(revision.differs().into(), Value::from), revision }
    }

    fn finish(self, dry_run: bool) -> Result<Value> {
        if !dry_run {
            self.revision.save()?;
        }
        Ok(self.report)
    }

    /// Ends a state whose dry run has the comment `preview`.
    fn conclude(self, call: &StateCall<'_>, preview: &str) -> Result<Outcome> {
        if !self.revision.differs() {
            return Ok(Outcome::success(NO_CHANGES));
        }
        let changes = map! { "diff" => self.report };
        let done = Outcome::success("Changes were made").changes(changes.clone());
        self.revision.conclude(call, Outcome::pending(preview).changes(changes), done)
    }
}

/// Runs `file.managed` on behalf of the calling state.
fn manage(call: &StateCall<'_>, test: bool, arguments: Map) -> Result<Outcome> {
    let inherited = call.low.iter().filter(|(key, _)| matches!(key.as_str(), Some("__id__" | "__sls__" | "__env__")));
    let mut low: Map = inherited.collect();
    low.extend([("state", "file"), ("fun", "managed")]);
    low.update(&arguments);
    call.cx.call_state("file.managed", &StateCall { low: &low, test, ..*call })
}
