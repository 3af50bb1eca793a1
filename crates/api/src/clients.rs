//! One command of a request, by its `client`.

use rocksalt_client::{Answer, Request, external, seconds};
use rocksalt_core::{Args, Arguments, Config, Error, Map, Store, Value, map};
use rocksalt_runners::RemoteCall;
use rocksalt_runners::job::typed_arguments;

use crate::incoming::check_size;
use crate::reply::Refusal;
use crate::routes::Call;

pub const NAMES: [&str; 8] =
    ["local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"];

/// What the command adds to the reply's `return`. Only a batch has more than one item.
pub fn run(call: &Call<'_>, mut command: Map, token: Option<&str>) -> Result<Vec<Value>, Refusal> {
    let client = command.remove("client").unwrap_or_default().to_string();
    if client == "ssh" {
        return Err(Error::unsupported("the client 'ssh'").into());
    }
    if !NAMES.contains(&&*client) {
        return Err(Refusal::bad(format!("Invalid client specified: '{client}'")));
    }
    if !call
        .api
        .config
        .get("netapi_enable_clients")
        .is_some_and(|all| all.one_or_many().iter().any(|name| *name == *client))
    {
        let advice = "Add to 'netapi_enable_clients' master config option to enable.";
        return Err(Refusal::bad(format!("Client disabled: '{client}'. {advice}")));
    }
    let config = call.acting_for(&mut command, token)?;
    let is_full = command.remove("full_return").is_some_and(|flag| flag.is_truthy());
    let (kind, manner) = client.split_once('_').unwrap_or((&client, ""));
    if kind == "local" {
        return Ok(on_minions(&config, &*call.api.store, command, manner, is_full)?);
    }
    let function = command.remove("fun").ok_or_else(|| Refusal::bad("Require the \"fun\" param"))?.to_string();
    let patience = seconds(command.remove("timeout").as_ref()).unwrap_or(external::patience(&config));
    let arguments = arguments_for(kind, command)?;
    check_size(&Request::flatten(arguments.clone()), call.api.settings.max_request_body_size)?;
    let job = external::call_on_master(&config, kind, &function, arguments, manner.is_empty().then_some(patience))?;
    let (tag, report) = (job.str("tag").unwrap_or_default(), job.get("data"));
    Ok(vec![match report {
        None => map! { "tag" => tag, "jid" => job.get("jid") }.into(),
        Some(report) if kind == "wheel" => map! { "tag" => tag, "data" => report }.into(),
        Some(report) if is_full => map! { "data" => report, "tag" => format!("{tag}/ret") }.into(),
        Some(report) => report.get("return").cloned().unwrap_or_default(),
    }])
}

/// Beside `arg` and `kwarg`, whatever else the command has is a keyword. Salt types the `arg` of a runner only.
fn arguments_for(kind: &str, mut command: Map) -> Result<Arguments, Refusal> {
    let [given, keywords] = ["arg", "kwarg"].map(|field| command.remove(field).unwrap_or_default());
    let mut arguments = match kind {
        "runner" => typed_arguments(given.one_or_many(), &[]),
        _ => Arguments { positional: given.one_or_many().to_vec(), named: Map::new() },
    };
    if keywords.is_truthy() {
        arguments.named.update(keywords.as_map().ok_or_else(|| Refusal::bad("\"kwarg\" must be a dictionary"))?);
    }
    arguments.named.extend(command.iter().filter(|(name, _)| *name != "print_event"));
    Ok(arguments)
}

fn on_minions(
    config: &Config,
    store: &dyn Store,
    mut command: Map,
    manner: &str,
    is_full: bool,
) -> Result<Vec<Value>, Error> {
    command.retain(|_, value| !value.is_none());
    let older = command.remove("sub");
    command.extend(older.map(|count| ("subset", count)));
    match manner {
        "batch" => drop(command.get_or_insert("batch", "10%")),
        "subset" => drop(command.get_or_insert("subset", 3)),
        "async" if command.flag("batch") || command.flag("subset") => {
            return Err(Error::unsupported("'batch' or 'subset' in a job that is not waited for"));
        }
        _ => {}
    }
    let (delimiter, is_raw) = (command.remove("delimiter"), command.remove("raw").is_some_and(|flag| flag.is_truthy()));
    let several = command.get("fun").filter(|functions| functions.as_list().is_some()).cloned();
    command.extend(several.as_ref().map(|_| ("fun", "")));
    let known = RemoteCall::SIGNATURE.all();
    if let Some(name) = command.keys().find(|name| !known.iter().any(|known| *name == known.name)) {
        log::warn!("The API's local clients have no option {:.100}, so nothing reads it", name.repr().to_string());
    }
    let call = RemoteCall::from_map(&command)?;
    let mut request = call.request(config)?;
    request.fun = several.unwrap_or(request.fun);
    request.target.delimiter = delimiter.map_or(request.target.delimiter, |delimiter| delimiter.to_string());
    if manner == "async" {
        let job = request.publish(config)?.map(|job| map! { "jid" => job.jid, "minions" => job.minions });
        return Ok(vec![job.unwrap_or_default().into()]);
    }
    let answers = call.answers(request, config, store)?;
    if manner == "batch" {
        return Ok(answers.iter().map(|answer| in_batch(answer, is_raw)).collect());
    }
    let shown = |answer: &Answer| if is_full { in_full(answer).into() } else { answer.value_or_excuse() };
    Ok(vec![Value::Map(answers.iter().map(|answer| (&answer.minion, shown(answer))).collect())])
}

fn in_full(answer: &Answer) -> Map {
    let Some(load) = &answer.load else {
        return map! { "out" => answer.outputter(), "ret" => answer.value_or_excuse(), "retcode" => 1 };
    };
    let mut fields = map! { "ret" => answer.value() };
    fields.extend(["out", "retcode", "jid", "diagnostics"].into_iter().filter_map(|key| Some((key, load.get(key)?))));
    fields
}

/// Salt leaves out a minion that did not answer the ping. One that is silent must not pass for a success.
fn in_batch(answer: &Answer, is_raw: bool) -> Value {
    match answer.load.as_ref().filter(|_| is_raw) {
        Some(load) => {
            map! { "data" => load.clone(), "tag" => format!("salt/job/{}/ret/{}", answer.jid, answer.minion) }
        }
        None => map! { &answer.minion => answer.value_or_excuse() },
    }
    .into()
}
