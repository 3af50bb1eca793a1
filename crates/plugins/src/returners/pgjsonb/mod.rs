//! The `pgjsonb` returner, on Salt's tables `jids`, `salt_returns` and `salt_events`.

mod database;

use std::time::Duration;

use database::Database;
use jiff::Timestamp;
use jiff::civil::DateTime;
use rocksalt_core::{Dispatch, Error, ErrorKind, FromValue, Jid, Map, Module, Result, Value, function};
use rocksalt_fleet::job_summary::describe;
use rocksalt_pycompat::json;

use super::json::Dialect::Jsonb;

pub static MODULE: Module = Module {
    functions: &[
        RETURNER,
        EVENT_RETURN,
        SAVE_LOAD,
        SAVE_MINIONS,
        GET_LOAD,
        GET_JID,
        GET_FUN,
        GET_JIDS,
        GET_MINIONS,
        PREP_JID,
        CLEAN_OLD_JOBS,
    ],
    ..Module::named("pgjsonb")
};

/// PostgreSQL's limit on a `jsonb` value.
const MAX_JSON_BYTES: usize = (1 << 28) - 1;
/// The widths in Salt's schema.
const FUN_CHARACTERS: usize = 50;
const TAG_CHARACTERS: usize = 255;
const CLEANING_TIME: Duration = Duration::from_secs(3600);

fn jsonb(value: &Value) -> Result<String> {
    storable(Jsonb.dump(value)?)
}

fn storable(json: String) -> Result<String> {
    let text = Some(json).filter(|text| text.len() <= MAX_JSON_BYTES);
    text.ok_or_else(|| Error::exception("ValueError", "it is larger than the 256 MiB that jsonb holds"))
}

fn text(value: Option<&Value>, most_characters: usize) -> String {
    let parts: Vec<_> = value.map(Value::one_or_many).unwrap_or_default().iter().map(|part| Jsonb.text(part)).collect();
    parts.join(",").chars().take(most_characters).collect()
}

/// When it reached the master, which is not now if it has waited for the database.
fn time_of(data: Option<&Value>) -> String {
    let stamp = data.and_then(|data| data.get("_stamp")?.as_str()?.parse::<DateTime>().ok());
    stamp.map_or_else(|| Timestamp::now().to_string(), |time| format!("{time}Z"))
}

fn if_refused(outcome: Result<()>, second_try: impl FnOnce(Error) -> Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Exception("ValueError") => second_try(error),
        outcome => outcome,
    }
}

/// Adds a return to `salt_returns`.
#[function]
fn returner(cx: &dyn Dispatch, ret: Map) -> Result<()> {
    const INSERT: &str = "INSERT INTO salt_returns (fun, jid, id, success, alter_time, full_ret, return)
        VALUES ($1, $2, $3, $4, $5::timestamptz, $6::jsonb, coalesce($6::jsonb -> 'return', 'null'))";
    let database = Database::new(cx, &ret)?;
    // A job of several functions has a verdict for each.
    let success = match ret.get("success") {
        Some(Value::Map(each)) => each.values().all(Value::is_truthy),
        other => other.is_some_and(|given| given.is_truthy() && given.one_or_many().iter().all(Value::is_truthy)),
    };
    let insert = |ret: &Map, width| {
        let ret = Value::from(ret.clone());
        let (jid, id) = (text(ret.get("jid"), usize::MAX), text(ret.get("id"), usize::MAX));
        let row = [text(ret.get("fun"), width), jid, id, success.to_string(), time_of(Some(&ret)), jsonb(&ret)?];
        database.run(move |work| work.query(INSERT, &row).map(drop))
    };
    let whole = if_refused(insert(&ret, usize::MAX), |_| insert(&ret, FUN_CHARACTERS));
    if_refused(whole, |error| {
        let mut outline = ret.clone();
        outline.insert("return", format!("This return could not be stored: {error}"));
        insert(&outline, FUN_CHARACTERS)?;
        let [id, jid] = ["id", "jid"].map(|key| text(ret.get(key), usize::MAX));
        log::error!("The row of {id} for the job {jid} has a note in place of its return: {error}");
        Ok(())
    })
}

/// Adds events to `salt_events`.
#[function]
fn event_return(cx: &dyn Dispatch, events: Vec<Map>) -> Result<()> {
    const INSERT: &str = "INSERT INTO salt_events (tag, data, master_id, alter_time)
        VALUES ($1, $2::jsonb, $3, $4::timestamptz)";
    let database = Database::new(cx, &Map::new())?;
    let insert = |width| {
        let row = |event: &Map| {
            let data = event.get("data");
            Ok([text(event.get("tag"), width), jsonb(&data.into())?, cx.opts().id().to_owned(), time_of(data)])
        };
        let rows = events.iter().map(row).collect::<Result<Vec<_>>>()?;
        database.run(move |work| rows.iter().try_for_each(|row| work.query(INSERT, row).map(drop)))
    };
    if_refused(insert(usize::MAX), |_| insert(TAG_CHARACTERS))
}

/// Puts a job in `jids`.
#[function]
fn save_load(cx: &dyn Dispatch, jid: String, load: Map, _minions: Option<Value>) -> Result<()> {
    // A job that is known only from a return may have been published by another master, which knows more.
    let otherwise = if load.flag("recovered") { "NOTHING" } else { "UPDATE SET load = excluded.load" };
    let insert = format!("INSERT INTO jids (jid, load) VALUES ($1, $2::jsonb) ON CONFLICT (jid) DO {otherwise}");
    let row = [jid, jsonb(&load.into())?];
    Database::new(cx, &Map::new())?.run(move |work| work.query(&insert, &row).map(drop))
}

/// Does nothing, since the tables have no place for a job's minions.
#[function]
fn save_minions(_jid: String, _minions: Option<Value>, _syndic_id: Option<Value>) {}

/// Returns the given job id, or else a new one.
#[function]
fn prep_jid(_nocache: Option<bool>, passed_jid: Option<String>) -> String {
    passed_jid.unwrap_or_else(|| Jid::generate().to_string())
}

/// The query gives a key and a JSON text in each row.
fn select(cx: &dyn Dispatch, query: &'static str, parameter: Option<String>) -> Result<Map> {
    let rows = Database::new(cx, &Map::new())?.run(move |work| work.texts(query, parameter.as_slice()))?;
    let entry = |[key, text]: [String; 2]| Ok((key, json::loads(&text).map_err(rocksalt_pycompat::Error::from)?));
    rows.into_iter().map(entry).collect()
}

/// Returns a job as it was published.
#[function]
fn get_load(cx: &dyn Dispatch, jid: String) -> Result<Value> {
    let found = select(cx, "SELECT jid, load::text FROM jids WHERE jid = $1", Some(jid))?;
    Ok(found.first().map_or(Map::new().into(), |(_, load)| load.clone()))
}

/// Returns each minion's return of a job.
#[function]
fn get_jid(cx: &dyn Dispatch, jid: String) -> Result<Map> {
    select(cx, "SELECT id, full_ret::text FROM salt_returns WHERE jid = $1 ORDER BY id, alter_time", Some(jid))
}

/// Returns each minion's latest return of a function.
#[function]
fn get_fun(cx: &dyn Dispatch, fun: String) -> Result<Map> {
    let query =
        "SELECT DISTINCT ON (id) id, full_ret::text FROM salt_returns WHERE fun = $1 ORDER BY id, alter_time DESC";
    select(cx, query, Some(fun))
}

/// Describes every job.
#[function]
fn get_jids(cx: &dyn Dispatch) -> Result<Map> {
    // Salt leaves a whole return in a job's load.
    let loads = select(cx, "SELECT jid, (load - 'return')::text FROM jids ORDER BY jid", None)?;
    Ok(loads.iter().filter_map(|(jid, load)| Some((jid, describe(jid.as_str()?, load.as_map()?)))).collect())
}

/// Lists the minions that have a return.
#[function]
fn get_minions(cx: &dyn Dispatch) -> Result<Value> {
    Ok(select(cx, "SELECT DISTINCT id, 'null' FROM salt_returns ORDER BY id", None)?.keys().collect())
}

/// Removes what is older than `keep_jobs_seconds`. With `archive_jobs`, it moves to tables that end in `_archive`.
#[function]
fn clean_old_jobs(cx: &dyn Dispatch) -> Result<()> {
    const IS_OLD: &str = "alter_time < now() - make_interval(secs => $1::float8)";
    let Some(seconds @ 1..) = cx.opts().get("keep_jobs_seconds").and_then(u64::from_value) else { return Ok(()) };
    let (archives, mut database) = (cx.opts().flag("archive_jobs"), Database::new(cx, &Map::new())?);
    database.time_limit = CLEANING_TIME;
    // A job goes with the last of its returns.
    let returns = "SELECT 1 FROM salt_returns WHERE salt_returns.jid = jids.jid";
    let old_job = format!("EXISTS ({returns}) AND NOT EXISTS ({returns} AND NOT {IS_OLD})");
    database.run(move |work| {
        for (table, condition) in [("jids", &*old_job), ("salt_returns", IS_OLD), ("salt_events", IS_OLD)] {
            let mut statement = format!("DELETE FROM {table} WHERE {condition}");
            if archives {
                work.query(&format!("CREATE TABLE IF NOT EXISTS {table}_archive (LIKE {table})"), &[])?;
                statement =
                    format!("WITH old AS ({statement} RETURNING *) INSERT INTO {table}_archive SELECT * FROM old");
            }
            work.query(&statement, &[seconds.to_string()])?;
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_beyond_the_limit_is_a_fault_of_the_data() {
        assert!(storable("1".repeat((256 << 20) - 1)).is_ok());
        assert!(storable("1".repeat(256 << 20)).is_err_and(|error| error.kind() == ErrorKind::Exception("ValueError")));
    }
}
