//! The built-in returners, and the `ret` functions that read from one.
//!
//! A `ValueError` says that the data is at fault, so that the master does not offer it again.

mod json;
mod pgjsonb;
mod rawfile_json;
mod settings;
pub mod syslog;

use std::io::Write;

use rocksalt_core::{Arguments, Dispatch, IoContext, Module, Plugin, Result, Value, args, function};

pub static RETURNERS: &[&Module] = &[&LOCAL, &pgjsonb::MODULE, &rawfile_json::MODULE, &syslog::MODULE];
pub static RET: Module = Module { functions: &[GET_JID, GET_FUN, GET_JIDS, GET_MINIONS], ..Module::named("ret") };

static LOCAL: Module = Module { functions: &[RETURNER, RETURNER.alias("event_return")], ..Module::named("local") };

/// Prints what it is given.
#[function]
fn returner(ret: Value) -> Result<()> {
    writeln!(std::io::stdout(), "{ret}").on("standard output")
}

fn ask(cx: &dyn Dispatch, returner: &str, function: &str, arguments: Arguments) -> Result<Value> {
    cx.plugin(Plugin::Returner, &format!("{returner}.{function}"))?.call(cx, &arguments)
}

/// Returns what a returner has stored of a job, by minion.
#[function]
fn get_jid(cx: &dyn Dispatch, returner: &str, jid: String) -> Result<Value> {
    ask(cx, returner, "get_jid", args![jid])
}

/// Returns each minion's latest return of a function, from a returner.
#[function]
fn get_fun(cx: &dyn Dispatch, returner: &str, fun: &str) -> Result<Value> {
    ask(cx, returner, "get_fun", args![fun])
}

/// Returns the jobs that a returner has stored.
#[function]
fn get_jids(cx: &dyn Dispatch, returner: &str) -> Result<Value> {
    ask(cx, returner, "get_jids", args![])
}

/// Lists the minions of which a returner has a return.
#[function]
fn get_minions(cx: &dyn Dispatch, returner: &str) -> Result<Value> {
    ask(cx, returner, "get_minions", args![])
}
