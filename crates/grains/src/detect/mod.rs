//! The grains that are detected, in groups that cost about as much as one of their grains.

mod hardware;
mod network;
mod os;
mod program;
mod resolver;
mod system;
mod virtualization;

use std::fs;
use std::path::Path;

pub use network::guess_minion_id;
use rocksalt_core::Map;
use rocksalt_host::network::names::Family;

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

const fn above_file(names: &'static [&'static str], detect: fn(&Grains) -> Map) -> Group {
    Group { names, detect, rank: Rank::AboveFile }
}

pub static GROUPS: &[Group] = &[
    group(&["id", "master", "append_domain", "server_id"], program::identity),
    group(program::VERSIONS, |_| program::versions()),
    group(&["cwd", "path", "systempath"], |_| program::surroundings()),
    group(&["locale_info"], |_| program::locale()),
    group(&["kernel", "nodename", "kernelrelease", "kernelversion", "cpuarch"], |_| os::kernel()),
    group(os::NAMES, |_| os::of_this_machine()),
    group(&["osarch"], os::architecture),
    group(&["init"], |_| system::init()),
    group(&["systemd"], |_| system::systemd()),
    group(&["selinux"], |_| system::selinux()),
    group(&["machine_id"], |_| system::machine_id()),
    group(&["kernelparams"], |_| system::kernel_parameters()),
    group(&["ps"], system::ps),
    group(&["num_cpus", "cpu_model", "cpu_flags"], |_| hardware::processors()),
    group(&["mem_total", "swap_total"], |_| hardware::memory()),
    group(&["num_gpus", "gpus"], hardware::graphics),
    group(hardware::FIRMWARE, |_| hardware::firmware()),
    group(&["disks", "ssds", "fibre_channel_host"], |_| hardware::disks()),
    group(virtualization::NAMES, |_| virtualization::detect()),
    group(&["localhost"], |_| network::hostname()),
    group(&["fqdn", "host", "domain"], |_| network::qualified_name()),
    group(&["fqdn_ip4"], |grains| network::addresses_of_name(grains, Family::V4)),
    group(&["fqdn_ip6"], |grains| network::addresses_of_name(grains, Family::V6)),
    group(&["fqdns"], network::names_of_addresses),
    group(network::ADDRESSES, |_| network::addresses()),
    group(&["ip_gw", "ip4_gw", "ip6_gw"], |_| network::gateways()),
    group(&["dns"], |_| resolver::settings()),
    above_file(&["efi", "efi-secure-boot"], |_| hardware::uefi()),
    above_file(&["lvm"], |_| hardware::logical_volumes()),
    above_file(&["mdadm"], |_| hardware::raid()),
    above_file(&["transactional"], |_| system::transactional()),
    above_file(&["shell", "pid", "uid", "gid", "username", "groupname"], |_| program::process()),
    above_file(&["package", "ca_truststore", "opts", "salt_resources"], program::installation),
];

/// A file's text, with any stray bytes replaced. `None` if it can't be read.
fn read(path: impl AsRef<Path>) -> Option<String> {
    fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn exists(path: &str) -> bool {
    Path::new(path).exists()
}

/// The `name: value` lines of a text, trimmed.
fn labelled(text: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim()))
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
