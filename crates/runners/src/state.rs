//! Watching the event bus.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rocksalt_client::{Bus, Heard};
use rocksalt_core::{Dispatch, Error, IoContext, Module, Result, function};
use rocksalt_pycompat::json;

pub static MODULE: Module = Module { functions: &[EVENT], ..Module::named("state") };

/// Prints the events whose tags fit a glob or a regular expression, until `count` of them have come.
#[function]
fn event(
    cx: &dyn Dispatch,
    #[arg(default = "*")] tagmatch: String,
    count: Option<i64>,
    #[arg(default)] quiet: bool,
    sock_dir: Option<PathBuf>,
    #[arg(default)] pretty: bool,
    #[arg(default = "master")] node: String,
) -> Result<()> {
    if node != "master" {
        return Err(Error::unsupported(format!("the event bus of the node '{node}'")));
    }
    let mut bus = Bus::connect(&sock_dir.unwrap_or_else(|| cx.opts().path("sock_dir")))?;
    let layout =
        json::Options { indent: pretty.then_some(4), sort_keys: pretty, default_repr: true, ..Default::default() };
    let mut left = count.filter(|count| *count >= 0);
    loop {
        let Heard::Event(event) = bus.listen(Instant::now() + Duration::from_secs(3600)) else { continue };
        if !rocksalt_fleet::fits_expression(&event.tag, &tagmatch) {
            continue;
        }
        if !quiet {
            let data = json::dumps(&event.data.into(), &layout)?;
            writeln!(std::io::stdout(), "{}\t{data}", event.tag).on("standard output")?;
        }
        left = left.map(|left| left - 1);
        if left.is_some_and(|left| left <= 0) {
            return Ok(());
        }
    }
}
