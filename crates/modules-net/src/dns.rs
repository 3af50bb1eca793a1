//! Address records, in the `dnsutil` and `dig` modules.

use std::net::IpAddr;

use rocksalt_core::{Module, Result, Value, function, list};
use rocksalt_host::network::names::{self, Family};
use rocksalt_host::{Program, which};

pub static DNSUTIL: Module = Module { functions: &[A, AAAA], ..Module::named("dnsutil") };

pub static DIG: Module = Module {
    functions: &[A, A.alias("a"), AAAA, AAAA.alias("aaaa")],
    unavailable: |_| which("dig").is_none().then(|| "the dig binary is not in the path".into()),
    ..Module::named("dig")
};

/// A name's IPv4 addresses: by `dig` if that is installed, and else by the resolver.
#[function(name = "A")]
fn a(host: &str, nameserver: Option<String>) -> Result<Value> {
    look_up(host, Family::V4, nameserver)
}

/// A name's IPv6 addresses: by `dig` if that is installed, and else by the resolver.
#[function(name = "AAAA")]
fn aaaa(host: &str, nameserver: Option<String>) -> Result<Value> {
    look_up(host, Family::V6, nameserver)
}

fn look_up(host: &str, family: Family, nameserver: Option<String>) -> Result<Value> {
    if which("dig").is_some() {
        return dig(host, if family == Family::V4 { "A" } else { "AAAA" }, nameserver);
    }
    if nameserver.is_some() {
        return Ok("This function requires dig, which is not currently available".into());
    }
    Ok(match &names::resolve(host, family).addresses[..] {
        [] => format!("Unable to resolve {host}").into(),
        addresses => addresses.iter().map(IpAddr::to_string).collect(),
    })
}

fn dig(host: &str, record: &str, nameserver: Option<String>) -> Result<Value> {
    let server = nameserver.map(|name| format!("@{name}"));
    let finished = Program::new("dig").args(server).args(["+short", "-q", host, "-t", record]).run()?;
    if !finished.succeeded() {
        log::warn!("dig found no {record} record for {host}: its exit status was {}", finished.retcode);
        return Ok(list![].into());
    }
    Ok(finished.stdout.lines().filter(|line| line.parse::<IpAddr>().is_ok()).collect())
}
