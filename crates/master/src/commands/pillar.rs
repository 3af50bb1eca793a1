//! `_pillar`: compiles a minion's pillar, and wraps it so that only that minion can read it.

use std::sync::{Arc, Mutex};

use rocksalt_core::logging::Level;
use rocksalt_core::store::Bank;
use rocksalt_core::{
    Diagnostic, Error, ErrorKind, FromValue, Map, MinionId, PillarRequest, Result, Severity, Store, Value, map,
};
use rocksalt_runtime::{Reporter, Session, Surroundings};
use rocksalt_wire::payload;
use rocksalt_wire::seal::SymmetricKey;

use crate::requests::Algorithms;
use crate::sessions::{Opened, Proven};
use crate::{Master, lock};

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
    let overrides = load.get("pillar_override").and_then(Value::as_map).cloned().unwrap_or_default();
    let is_own = overrides.is_empty();
    let request = PillarRequest { saltenv: name("saltenv"), pillarenv: name("pillarenv"), overrides };
    cache(master, Bank::Grains, id, &grains);
    let faults = Arc::default();
    let compiled = match load.flag("ext") {
        true => Err(Error::unsupported("external pillars on demand")),
        false => compile(master, id, grains, request, Arc::clone(&faults)),
    };
    if master.config.flag("minion_data_cache") && master.config.flag("minion_data_cache_events") {
        master.bus.fire(format!("minion/refresh/{id}"), map! { "Minion data cache refresh" => id });
    }
    match compiled {
        Ok(pillar) if is_own => {
            cache(master, Bank::Pillar, id, &pillar);
            pillar
        }
        Ok(pillar) => pillar,
        Err(error) => {
            let faults = if error.kind() == ErrorKind::Pillar {
                std::mem::take(&mut *lock(&faults))
            } else {
                vec![error.into_diagnostic()]
            };
            faults.iter().for_each(|fault| {
                Level::Critical.log(format!("Pillar render error for {id}: {}", fault.report(false)))
            });
            map! { "_errors" => faults.iter().map(|fault| for_minion(master, &fault.message)).collect::<Value>() }
        }
    }
}

fn compile(
    master: &Master,
    id: &MinionId,
    grains: Map,
    request: PillarRequest,
    faults: Arc<Mutex<Vec<Diagnostic>>>,
) -> Result<Map> {
    let minion = id.clone();
    let reporter = Reporter::new(move |diagnostic| match diagnostic.severity {
        Severity::Error => lock(&faults).push(diagnostic.clone()),
        Severity::Warning => log::warn!("In the pillar of {minion}: {}", diagnostic.report(false)),
    });
    let mut opts = master.config.clone();
    opts.update(&map! { "id" => id, "minion_id" => id, "file_client" => "local" });
    let surroundings =
        Surroundings { grains: Some(grains), store: Some(master.store.clone()), ..Surroundings::new(reporter.into()) };
    Session::start(opts, surroundings)?.first_pillar(request)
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
