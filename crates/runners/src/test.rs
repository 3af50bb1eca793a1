//! Runners to try the machinery with.

use std::io::Write;

use rocksalt_core::{Dispatch, IoContext, Map, Module, Result, Value, function, map};

pub static MODULE: Module = Module {
    functions: &[ARG, ARG.alias("raw_arg"), METASYNTACTIC, STDOUT_PRINT, SLEEP, GET_OPTS],
    ..Module::named("test")
};

/// Returns its arguments.
#[function]
fn arg(#[arg(rest)] args: Vec<Value>, #[arg(kwargs)] kwargs: Map) -> Map {
    map! { "args" => args, "kwargs" => kwargs }
}

/// The placeholder names of `us` or `uk`.
#[function]
fn metasyntactic(#[arg(default = "us")] locality: String) -> Option<Value> {
    let names = match &*locality {
        "us" => "foo bar baz qux quux quuz corge grault garply waldo fred plugh xyzzy thud",
        "uk" => "wibble wobble wubble flob",
        _ => return None,
    };
    Some(names.split(' ').collect())
}

/// Prints `foo`, and returns `bar`.
#[function]
fn stdout_print() -> Result<&'static str> {
    writeln!(std::io::stdout(), "foo").on("standard output").map(|()| "bar")
}

/// Prints a number of seconds, and waits for that long.
#[function]
fn sleep(#[arg(default = "10")] s_time: Value) -> Result<bool> {
    writeln!(std::io::stdout(), "{s_time}").on("standard output")?;
    std::thread::sleep(rocksalt_client::seconds(Some(&s_time)).unwrap_or_default());
    Ok(true)
}

/// The master's settings.
#[function]
fn get_opts(cx: &dyn Dispatch) -> Map {
    Map::clone(cx.opts())
}
