//! What the states share: the file that holds a document, and the runs of `file.managed` that they report.

use std::path::Path;

use rocksalt_core::{Error, ErrorKind, IoContext, Map, Outcome, Result, StateCall, Value, args, map};
use rocksalt_host::files::{changed, follow_links};
use rocksalt_host::guarded;

use crate::x509::format::Encoding;

const FILE_ARGUMENTS: &str = "user group mode attrs makedirs dir_mode backup create follow_symlinks tmp_dir tmp_ext \
     selinux file_encoding encoding_errors win_owner win_perms win_deny_perms win_inheritance win_perms_reset";

/// How a file differs from what is wanted.
pub struct Comparison<T> {
    pub changes: Map,
    /// What the file holds, if it could be read.
    pub current: Option<T>,
}

impl<T> Comparison<T> {
    pub fn unreadable(change: &str, value: impl Into<Value>) -> Self {
        Self { changes: map! { change => value.into() }, current: None }
    }

    /// The current document, if no change is needed but those named, which only concern how it is stored.
    pub fn reusable(&self, harmless: &[&str]) -> Option<&T> {
        self.current.as_ref().filter(|_| self.changes.keys().all(|key| harmless.iter().any(|name| key == name)))
    }
}

pub trait Document {
    type Current;
    const NOUN: &'static str;
    /// Whether replacing a link or a file that can't be read is worded as making a new one.
    const REPLACING_IS_CREATING: bool = true;

    fn encoding(&self) -> Result<Encoding>;

    fn compare(&self, name: &str, content: &[u8]) -> Result<Comparison<Self::Current>>;

    fn produce(&self, comparison: &Comparison<Self::Current>) -> Result<Vec<u8>>;
}

/// The errors that Salt's states catch.
pub fn as_comment(error: Error) -> Error {
    if matches!(error.kind(), ErrorKind::Command | ErrorKind::Invocation) { error.into_comment("") } else { error }
}

pub struct ManagedFile<'a> {
    call: &'a StateCall<'a>,
    name: &'a str,
    pub arguments: Map,
}

impl<'a> ManagedFile<'a> {
    /// Takes the keywords that are for `file.managed`, and returns the others.
    pub fn take(call: &'a StateCall<'a>, name: &'a str, keywords: &Map) -> (Self, Map) {
        let is_ours = |key: &Value| FILE_ARGUMENTS.split_whitespace().any(|name| *key == name);
        let (mut arguments, mut others) = (keywords.clone(), keywords.clone());
        arguments.retain(|key, _| is_ours(key));
        others.retain(|key, _| !is_ours(key));
        let encoding = arguments.remove("file_encoding");
        arguments.extend(encoding.map(|encoding| ("encoding", encoding)));
        arguments.extend(call.low.get("check_cmd").map(|command| ("check_cmd", command)));
        (Self { call, name, arguments }, others)
    }

    pub fn run(&self, test: bool, content: Map) -> Result<Outcome> {
        let mut low = self.identity();
        for more in [&self.arguments, &content, &map! { "show_changes" => false, "__env__" => self.call.saltenv() }] {
            low.update(more);
        }
        self.call.cx.call_state("file.managed", &StateCall { low: &low, test, ..*self.call })
    }

    fn identity(&self) -> Map {
        map! { "name" => self.name, "state" => "file", "__id__" => self.call.low.get("__id__"), "fun" => "managed" }
    }

    fn attempt(&self, test: bool, content: Map) -> Outcome {
        self.run(test, content).unwrap_or_else(|error| Outcome::failure(error.message()))
    }

    /// The runner shows a `sub_state_run` as a state of its own.
    fn including(&self, outcome: Outcome, inner: Outcome) -> Outcome {
        let Outcome { result, comment, changes, .. } = inner;
        let (name, low) = (self.name, self.identity());
        let inner =
            map! { "changes" => changes, "comment" => comment, "name" => name, "result" => result, "low" => low };
        outcome.with("sub_state_run", vec![inner])
    }

    pub fn converge<D: Document>(&self, document: &D) -> Result<Outcome> {
        self.converge_raising(document).map_err(as_comment)
    }

    fn converge_raising<D: Document>(&self, document: &D) -> Result<Outcome> {
        let (noun, keep_content) = (D::NOUN, || map! { "replace" => false });
        let settled = Outcome::success(format!("The {noun} is in the correct state"));
        let probe = self.attempt(true, keep_content());
        if probe.result == Some(false) {
            return Ok(
                self.including(Outcome::failure("Problem while testing file.managed changes, see its output"), probe)
            );
        }
        if probe.comment.contains("is not present and is not set for creation") {
            return Ok(self.including(settled, probe));
        }
        let (path, encoding) = (Path::new(self.name), document.encoding()?);
        let drops_link = path.is_symlink() && self.arguments.get("follow_symlinks").is_some_and(|it| !it.is_truthy());
        let exists = path.is_file() && !drops_link;
        let mut comparison = if exists {
            document.compare(self.name, &guarded::read(path).on(path)?)?
        } else {
            Comparison::unreadable("created", self.name)
        };
        comparison.changes.extend((drops_link && D::REPLACING_IS_CREATING).then_some(("replaced", self.name)));
        let is_new = comparison.current.is_none();
        let verb = if !exists || is_new && D::REPLACING_IS_CREATING { "created" } else { "recreated" };
        let (outcome, inner) = match (comparison.changes.is_empty(), self.call.test) {
            (true, test) if test || probe.result == Some(true) && probe.changes.is_empty() => (settled, probe),
            (true, _) => (settled, self.attempt(false, keep_content())),
            (false, true) => (Outcome::pending(format!("The {noun} would have been {verb}")), probe),
            (false, false) => {
                let content = document.produce(&comparison)?;
                if drops_link {
                    guarded::remove_file(path).on(path)?;
                    changed(path);
                }
                (Outcome::success(format!("The {noun} has been {verb}")), self.write(content, encoding)?)
            }
        };
        if inner.result == Some(false) {
            let verb = if is_new { "create" } else { "update" };
            return Ok(
                self.including(Outcome::failure(format!("Could not {verb} file, see file.managed output")), inner)
            );
        }
        Ok(self.including(outcome.changes(comparison.changes), inner))
    }

    /// `file.managed` takes content for text, so a binary file first gets its owner and mode, and then its bytes.
    fn write(&self, content: Vec<u8>, encoding: Encoding) -> Result<Outcome> {
        if encoding.is_text() {
            return Ok(self.attempt(false, map! { "contents" => String::from_utf8_lossy(&content) }));
        }
        let prepared = self.attempt(false, map! { "replace" => false });
        if prepared.result != Some(false) {
            let (target, backup) = (follow_links(Path::new(self.name))?, self.arguments.get("backup"));
            let request = args![target, "", (), (), Map::new(), (), (), (), (), self.call.saltenv(), backup;
                "contents" => Value::bytes(content), "show_changes" => false];
            let written = self.call.cx.call("file.manage_file", request)?;
            if !written.get("result").is_some_and(Value::is_truthy) {
                return Ok(Outcome::failure(written.get("comment").map(Value::to_string).unwrap_or_default()));
            }
        }
        Ok(prepared)
    }
}
