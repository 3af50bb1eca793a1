//! The grains that are detected, in groups that cost about as much as one of their grains.

mod os;
mod program;

use std::fs;
use std::path::Path;

use rocksalt_core::Map;

use crate::Grains;

pub struct Group {
    /// Every grain that `detect` may give.
    pub names: &'static [&'static str],
    pub detect: fn(&Grains) -> Map,
    pub rank: Rank,
}

/// Salt loads the grains file in the midst of its own grains, so a few of them outrank it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    BelowFile,
    AboveFile,
}

const fn group(names: &'static [&'static str], detect: fn(&Grains) -> Map) -> Group {
    Group { names, detect, rank: Rank::BelowFile }
}

pub static GROUPS: &[Group] = &[
    group(&["id", "master", "append_domain", "server_id"], program::identity),
    group(&["kernel", "nodename", "kernelrelease", "kernelversion", "cpuarch"], |_| os::kernel()),
    group(os::NAMES, |_| os::of_this_machine()),
    group(&["osarch"], os::architecture),
    group(program::VERSIONS, |_| program::versions()),
];

/// A file's text, with any stray bytes replaced. `None` if it can't be read.
fn read(path: impl AsRef<Path>) -> Option<String> {
    fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// The sorted names in a folder.
fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort();
    names
}

/// What a tool prints, if it is installed and succeeds.
fn output(program: &str, arguments: &[&str]) -> Option<String> {
    rocksalt_host::Program::new(program).args(arguments).output().ok()
}
