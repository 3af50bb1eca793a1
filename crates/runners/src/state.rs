//! Watching an event bus: as a runner the master's, and as an execution function the minion's.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rocksalt_client::{Bus, Heard, MinionBus};
use rocksalt_core::{Args, Dispatch, IoContext, Module, Result, function};
use rocksalt_pycompat::json;

pub static MODULE: Module = Module { functions: &[EVENT], ..Module::named("state") };
pub static ON_MINION: Module = Module { functions: &[MINION_EVENT.alias("event")], ..Module::named("state") };

#[derive(Args)]
struct Watch {
    #[arg(default = "*")]
    tagmatch: String,
    count: Option<i64>,
    #[arg(default)]
    quiet: bool,
    sock_dir: Option<PathBuf>,
    #[arg(default)]
    pretty: bool,
}

/// Prints the events whose tags fit a glob or a regular expression, until `count` of them have come.
#[function]
fn event(cx: &dyn Dispatch, #[arg(flatten)] watch: Watch, #[arg(default = "master")] node: String) -> Result<()> {
    print_events(cx, watch, &node)
}

/// Prints the minion's events whose tags fit a glob or a regular expression, until `count` of them have come.
#[function]
fn minion_event(
    cx: &dyn Dispatch,
    #[arg(flatten)] watch: Watch,
    #[arg(default = "minion")] node: String,
) -> Result<()> {
    print_events(cx, watch, &node)
}

fn print_events(
    cx: &dyn Dispatch,
    Watch { tagmatch, count, quiet, sock_dir, pretty }: Watch,
    node: &str,
) -> Result<()> {
    let mut opts = cx.opts().clone();
    opts.extend(sock_dir.map(|folder| ("sock_dir", folder)));
    let mut bus =
        if node == "master" { Bus::connect(&opts.path("sock_dir"))? } else { MinionBus::of(&opts)?.listen()? };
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
