//! `archive`: listing, extracting and making tar, zip and rar files.

mod destination;
mod extracted;
mod functions;
mod listing;
mod ownership;
mod programs;
mod source;
mod tar;
mod zip;

use rocksalt_core::{Error, FromValue, Module, Result, StateFunction, Value};

pub static MODULE: Module = Module {
    functions: &[
        functions::IS_ENCRYPTED,
        functions::LIST,
        functions::UNZIP,
        functions::ZIP,
        programs::CMD_UNZIP,
        programs::CMD_ZIP,
        programs::GUNZIP,
        programs::GZIP,
        programs::RAR,
        programs::TAR,
        programs::UNRAR,
    ],
    states: &[StateFunction::of::<extracted::Extracted>("extracted")],
    ..Module::named("archive")
};

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Tar,
    Zip,
    Rar,
}

impl Format {
    fn named(name: &str) -> Option<Self> {
        [Self::Tar, Self::Zip, Self::Rar].into_iter().find(|format| format.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Tar => "tar",
            Self::Zip => "zip",
            Self::Rar => "rar",
        }
    }

    /// By the end of a path, or of an address's path.
    fn guess(source: &str) -> Option<Self> {
        const TAR: [&str; 9] = [".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.xz", ".txz", ".tar.lzma", ".tlz"];
        let path = if source.starts_with('/') { source } else { source.split(['?', '#']).next()? }.to_lowercase();
        let compressed = TAR.iter().any(|ending| path.ends_with(ending));
        if compressed { Some(Self::Tar) } else { Self::named(path.rsplit_once('.')?.1) }
    }
}

/// How many bytes an archive may still expand to.
struct Allowance {
    left: u64,
}

impl Allowance {
    /// Each member counts for at least a block, which also bounds their number.
    fn spend(&mut self, size: u64) -> Result<()> {
        let exceeded = || {
            Error::command("The archive expands past the limit archive_bytes")
                .hint("raise `archive_bytes` under `rocksalt_limits` in the minion's config")
        };
        self.left = self.left.checked_sub(size.max(4096)).ok_or_else(exceeded)?;
        Ok(())
    }
}

impl From<&dyn rocksalt_core::Dispatch> for Allowance {
    fn from(cx: &dyn rocksalt_core::Dispatch) -> Self {
        Self { left: cx.opts().limits.archive_bytes }
    }
}

/// `trim_output`: how many names to report, if not all.
#[derive(Clone, Copy, Default)]
struct Trim(Option<usize>);

impl FromValue for Trim {
    const EXPECTED: &'static str = "True, False or a whole number";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(true) => Some(Self(Some(100))),
            none if !none.is_truthy() => Some(Self(None)),
            count => usize::from_value(count).map(|count| Self(Some(count))),
        }
    }
}

impl Trim {
    fn cut(self, mut names: Vec<String>) -> Vec<String> {
        names.truncate(self.0.unwrap_or(usize::MAX));
        names
    }

    /// As [`Trim::cut`], with a last line that says so.
    fn cut_and_tell(self, names: Vec<String>) -> Vec<String> {
        let note =
            self.0.filter(|count| names.len() > *count).map(|count| format!("List trimmed after {count} files."));
        self.cut(names).into_iter().chain(note).collect()
    }
}

/// Names as a list, or as one string with commas.
#[derive(Clone, Default)]
struct Names(Vec<String>);

impl FromValue for Names {
    const EXPECTED: &'static str = "a list, or names between commas";

    fn from_value(value: &Value) -> Option<Self> {
        let split = |text: &str| text.split(',').map(|name| name.trim().to_owned()).collect();
        value.as_str().map(split).or_else(|| Vec::from_value(value)).map(Self)
    }
}

impl Names {
    fn with_wildcards_expanded(self) -> impl Iterator<Item = String> {
        let expand = |name: String| {
            if rocksalt_pycompat::fnmatch::has_magic(&name) { rocksalt_host::paths::glob(&name) } else { vec![name] }
        };
        self.0.into_iter().flat_map(expand)
    }
}
