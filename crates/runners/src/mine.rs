//! The mine, from the master's side.

use rocksalt_core::{Dispatch, Map, Module, Result, Value, args, function};

use crate::{request, roster, run};

pub static MODULE: Module = Module { functions: &[GET, UPDATE], ..Module::named("mine") };

/// What the targeted minions have put in the mine under `fun`.
#[function]
fn get(cx: &dyn Dispatch, tgt: Value, fun: Value, #[arg(default = "glob")] tgt_type: String) -> Result<Map> {
    rocksalt_fleet::mine::get(roster(cx)?, None, &tgt, &tgt_type, &fun)
}

/// Has the targeted minions send their mine again.
#[function]
fn update(
    cx: &dyn Dispatch,
    tgt: Value,
    #[arg(default = "glob")] tgt_type: String,
    #[arg(default)] clear: bool,
    mine_functions: Option<Value>,
) -> Result<Map> {
    let job =
        request(cx, tgt, &tgt_type, "mine.update", args![; "clear" => clear, "mine_functions" => mine_functions])?;
    Ok(run(cx, &job)?.iter().map(|answer| (&answer.minion, answer.value_or_excuse())).collect())
}
