//! Calling the function, and turning what comes of it into output and an exit status.

use rocksalt_core::args::typed;
use rocksalt_core::{Arguments, Dispatch, Error, ErrorKind, Function, Jid, Map, Result, Value, args, map};
use rocksalt_runtime::{Session, details};

use super::Options;
use crate::console;
use crate::output::Printer;
use crate::progress::Progress;

const NO_SUCH_FUNCTION: u8 = 255;
/// Salt's status for a pillar that failed, under `--retcode-passthrough`.
const PILLAR_FAILED: i32 = 5;

struct Return {
    data: Value,
    outputter: &'static str,
    retcode: i32,
}

pub fn run(session: &Session, options: &Options) -> Result<u8> {
    let (name, words) = options.words.split_first().map_or(("", &[][..]), |(name, words)| (name, words));
    if options.grains {
        return show(session, Return { data: session.grains().into(), outputter: "nested", retcode: 0 });
    }
    if options.doc {
        let docs = documentation(session, name)?;
        return Ok(console::out(
            &docs.iter().map(|(name, doc)| format!("{name}:\n{doc}\n")).collect::<Vec<_>>().join("\n"),
        ));
    }
    let function = match session.function(name) {
        Ok(function) => function,
        Err(error) => return unavailable(session, name, error),
    };
    let jid = Jid::generate();
    let progress = (function.outputter == "highstate").then(|| Progress::of_states(session.opts()));
    let result = session.run(name, arguments(session, function, name, words, &jid));
    drop(progress);
    let mut returned = match result {
        Ok(data) => Return { retcode: session.retcode_of(&data), data, outputter: function.outputter },
        // Where Salt would return what is left of the pillar, and succeed.
        Err(error) if error.kind() == ErrorKind::Pillar && name.starts_with("pillar.") => {
            Return { data: map! { "_errors" => error.info() }.into(), outputter: "", retcode: PILLAR_FAILED }
        }
        Err(error) => return Ok(failed(session, function, name, error)),
    };
    if session.opts().flag("return") {
        let mut load = in_full(session, &jid, name, words, &returned);
        load.insert("success", true);
        rocksalt_runtime::send_to_returners(session, None, &load);
    }
    tell_master(session, name, words, &returned);
    if session.opts().flag("print_metadata") {
        let data = in_full(session, &jid, name, words, &returned).into();
        returned = Return { data, outputter: "nested", ..returned };
    }
    show(session, returned)
}

fn in_full(session: &Session, jid: &Jid, name: &str, words: &[String], returned: &Return) -> Map {
    let mut all = map! { "jid" => jid, "return" => &returned.data, "retcode" => returned.retcode };
    all.extend(Some(("out", returned.outputter)).filter(|_| !returned.outputter.is_empty()));
    all.update(&map! { "id" => session.opts().id(), "fun" => name, "fun_args" => words.to_vec() });
    all.extend(session.opts().str("metadata").map(|text| ("metadata", typed(text))));
    all
}

fn arguments(session: &Session, function: &Function, name: &str, words: &[String], jid: &str) -> Arguments {
    let mut arguments = crate::publishing::arguments(session.opts(), words);
    if function.signature.takes_any_keyword() {
        let job = map! { "__pub_fun" => name, "__pub_pid" => std::process::id(), "__pub_jid" => jid, "__pub_tgt" => "salt-call" };
        arguments.named.update(&job);
    }
    arguments
}

/// The master keeps a record of what was run here. The operator has the return either way.
fn tell_master(session: &Session, name: &str, words: &[String], returned: &Return) {
    let Some(master) = session.master().filter(|_| !session.opts().flag("no_return_event")) else { return };
    let mut load = map! {
        "jid" => "req", "fun" => name, "fun_args" => words.to_vec(), "tgt" => session.opts().id(), "tgt_type" => "glob",
        "return" => &returned.data, "retcode" => returned.retcode,
    };
    load.extend(Some(("out", returned.outputter)).filter(|_| !returned.outputter.is_empty()));
    if let Err(error) = master.request("_return", load) {
        log::warn!("The master has no record of this call: {error}");
    }
}

fn documentation(session: &Session, prefix: &str) -> Result<Map> {
    Ok(session.call("sys.doc", args![format!("{prefix}*")])?.as_map().cloned().unwrap_or_default())
}

/// A name that only begins some functions' names gets their documentation.
fn unavailable(session: &Session, name: &str, error: Error) -> Result<u8> {
    let mut docs = documentation(session, name).unwrap_or_default();
    if !docs.is_empty() {
        docs.insert(name, error.message());
        return show(session, Return { data: docs.into(), outputter: "nested", retcode: 1 });
    }
    let Some(advice) = error.diagnostic().hint.as_ref().or(error.diagnostic().cause.as_ref()) else {
        console::err(error.message());
        return Ok(NO_SUCH_FUNCTION);
    };
    console::err(&format!("{error}\nhelp: {advice}"));
    Ok(NO_SUCH_FUNCTION)
}

/// Prints Salt's line for the error, after whatever more we know of it.
fn failed(session: &Session, function: &Function, name: &str, error: Error) -> u8 {
    if error.has_context() {
        session.report(error.diagnostic().clone());
    }
    match error.kind() {
        // In Salt, a `SaltInvocationError` is a `TypeError` too.
        ErrorKind::Arguments | ErrorKind::Invocation => {
            console::plain_err(&format!("\nPassed invalid arguments: {error}.\n\nUsage:"));
            console::out(&function.signature.documentation());
        }
        ErrorKind::Exception(exception) => console::plain_err(&format!("{exception}: {error}")),
        _ => console::plain_err(&format!("Error running '{name}': {error}{}", details(&error))),
    }
    1
}

fn show(session: &Session, returned: Return) -> Result<u8> {
    let Return { data, outputter, retcode } = returned;
    let data = Value::from(map! { "local" => data });
    Printer::new(session.opts())?.print(outputter, &data, retcode)?;
    std::mem::forget(data);
    // As a status keeps only its low byte, a failure must not turn into 0 on the way.
    let passed_through =
        Some(retcode as u8).filter(|status| *status != 0 && session.opts().flag("retcode_passthrough"));
    Ok(passed_through.unwrap_or(u8::from(retcode != 0)))
}
