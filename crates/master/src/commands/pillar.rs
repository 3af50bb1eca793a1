//! `_pillar`: compiles a minion's pillar, and wraps it so that only that minion can read it.

use std::sync::mpsc;

use rocksalt_core::logging::Level;
use rocksalt_core::store::Bank;
use rocksalt_core::{Diagnostic, ErrorKind, FromValue, Map, MinionId, PillarRequest, Result, Severity, Value, map};
use rocksalt_git::timed::time_limit;
use rocksalt_host::process::with_time_limit;
use rocksalt_runtime::{Reporter, Session, Surroundings};
use rocksalt_wire::payload;
use rocksalt_wire::seal::SymmetricKey;

use crate::Master;
use crate::pillars::Served;
use crate::requests::Algorithms;
use crate::sessions::{Opened, Proven};

const STRICT_REFUSAL: &str = "Strict mode refuses a warning in the pillar. Please see master log for details.";

pub fn pillar(master: &Master, sender: &Proven, request: &Opened, algorithms: Algorithms) -> Result<Value> {
    let pillar = compile_and_cache(master, sender.id(), &request.load);
    let key = SymmetricKey::generate()?;
    let wrapped = Value::bytes(sender.public_key()?.encrypt(key.text().as_bytes(), algorithms.encryption)?);
    let data = payload::pack(&map! { "key" => &wrapped, "pillar" => pillar, "nonce" => &request.nonce }.into());
    let signature = Value::bytes(master.key.sign(&data, algorithms.signing)?);
    let sealed = key.seal(&map! { "data" => Value::bytes(data), "sig" => signature }.into(), "")?;
    Ok(map! { "key" => wrapped, "pillar" => Value::bytes(sealed) }.into())
}

/// A pillar that fails is only its `_errors`, and nothing of what did render.
fn compile_and_cache(master: &Master, id: &MinionId, load: &Map) -> Map {
    let mut grains = load.get("grains").and_then(Value::as_map).cloned().unwrap_or_default();
    grains.insert("id", id);
    let name = |key: &str| load.get(key).and_then(String::from_value).filter(|name| !name.is_empty());
    let part = |key: &str| load.get(key).and_then(Value::as_map).cloned().unwrap_or_default();
    let request = PillarRequest {
        saltenv: name("saltenv"),
        pillarenv: name("pillarenv"),
        overrides: part("pillar_override"),
        ext: part("ext"),
        extra_minion_data: part("extra_minion_data"),
        clean_cache: load.flag("clean_cache"),
    };
    let is_own = request.overrides.is_empty() && request.ext.is_empty();
    cache(master, Bank::Grains, id, &grains);
    let served = Served::starting(&request);
    let (compiled, mut reports) = compile_pillar(master, id, grains, request, true);
    let is_strict = load.flag(Reporter::STRICT) || master.config.flag(Reporter::STRICT);
    let compiled = compiled.and_then(|pillar| match is_strict && !reports.is_empty() {
        true => Err(Diagnostic::error("strict", STRICT_REFUSAL).into()),
        false => Ok(pillar),
    });
    reports.extend(
        compiled
            .as_ref()
            .err()
            .filter(|error| error.kind() != ErrorKind::Pillar)
            .map(|error| error.diagnostic().clone()),
    );
    master.pillars.note(id, is_own.then(|| served.ending(&compiled)), &reports);
    let (faults, warnings): (Vec<_>, Vec<_>) =
        reports.into_iter().partition(|report| report.severity == Severity::Error);
    warnings.iter().for_each(|warning| log::warn!("In the pillar of {id}: {}", warning.report(false)));
    if master.config.flag("minion_data_cache") && master.config.flag("minion_data_cache_events") {
        master.bus.fire(format!("minion/refresh/{id}"), map! { "Minion data cache refresh" => id });
    }
    match compiled {
        Ok(pillar) if is_own => {
            cache(master, Bank::Pillar, id, &pillar);
            pillar
        }
        Ok(pillar) => pillar,
        Err(_) => {
            faults.iter().for_each(|fault| {
                Level::Critical.log(format!("Pillar render error for {id}: {}", fault.report(false)))
            });
            map! { "_errors" => faults.iter().map(|fault| for_minion(master, &fault.message)).collect::<Value>() }
        }
    }
}

/// The pillar, with its errors and warnings.
pub fn compile_pillar(
    master: &Master,
    id: &MinionId,
    grains: Map,
    request: PillarRequest,
    uses_cache: bool,
) -> (Result<Map>, Vec<Diagnostic>) {
    let (sender, reports) = mpsc::channel();
    // Warnings stay warnings here, so that none is taken for a fault and sent to the minion.
    let settings = map! { Reporter::ALLOW => master.config.get(Reporter::ALLOW) };
    let reporter = Reporter::new(move |diagnostic| drop(sender.send(diagnostic.clone()))).configured(&settings);
    let mut opts = master.config.clone();
    opts.update(&map! { "id" => id, "minion_id" => id, "file_client" => "local" });
    opts.extend((!uses_cache).then_some(("pillar_cache", false)));
    let surroundings = Surroundings {
        grains: Some(grains),
        store: Some(master.store.clone()),
        shared_renders: Some(master.shared_renders.clone()),
        ..Surroundings::new(reporter.into())
    };
    let compile = || Session::start(opts, surroundings).and_then(|session| session.first_pillar(request));
    // A program that hangs would keep its place in the lane for ever.
    let pillar = with_time_limit(time_limit(&master.config), || master.bus.metrics.time_pillar(compile));
    (pillar, reports.try_iter().collect())
}

/// A cache that can't be written must not keep a minion from its pillar.
fn cache(master: &Master, bank: Bank, id: &MinionId, data: &Map) {
    if master.config.flag("minion_data_cache")
        && let Err(error) = master.store.set_data(bank, id, data)
    {
        log::error!("Could not cache the data of {id}: {error}");
    }
}

/// A file that fails may be meant for other minions too, so this one learns only its name.
fn for_minion(master: &Master, message: &str) -> String {
    let hidden = message.strip_prefix("Rendering ").and_then(|rest| rest.split_once(" failed"));
    match hidden.filter(|_| master.config.flag("pillar_safe_render_error")) {
        Some((what, _)) => format!("Rendering {what} failed. Please see master log for details."),
        None => message.to_owned(),
    }
}
