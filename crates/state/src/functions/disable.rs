//! Switching SLS files, state functions or the highstate off, through the grain `state_runs_disabled`.

use rocksalt_core::{Dispatch, List, Map, Result, Value, args, function, map};

use super::split_input;

const GRAIN: &str = "state_runs_disabled";

fn disabled(cx: &dyn Dispatch) -> List {
    cx.grain(GRAIN).and_then(|grain| grain.as_list().cloned()).unwrap_or_default()
}

/// Why some of these SLS files may not run.
pub fn refusals(cx: &dyn Dispatch, names: &[Value]) -> Vec<String> {
    let disabled = disabled(cx);
    let pairs = names.iter().flat_map(|name| disabled.iter().map(move |entry| (name.to_string(), entry.to_string())));
    let refusal = |(name, entry): (String, String)| {
        let by = match entry.split_once('.').filter(|_| entry.contains(".*")) {
            Some((folder, _)) => name.starts_with(&format!("{folder}.")).then(|| format!(" by \"{entry}\""))?,
            None => (name == entry).then(String::new)?,
        };
        Some(format!("The state file \"{name}\" is currently disabled{by}, to re-enable, run state.enable {entry}."))
    };
    pairs.filter_map(refusal).collect()
}

/// Stops SLS files, state functions or `highstate` from running.
#[function]
pub fn disable(cx: &dyn Dispatch, states: Value) -> Result<Map> {
    switch(cx, &states, true)
}

/// Undoes `state.disable`.
#[function]
pub fn enable(cx: &dyn Dispatch, states: Value) -> Result<Map> {
    switch(cx, &states, false)
}

fn switch(cx: &dyn Dispatch, states: &Value, off: bool) -> Result<Map> {
    let (before, mut lines) = (disabled(cx), Vec::new());
    let mut after = before.clone();
    for state in &split_input(states) {
        let already = if after.contains(state) == off { "already " } else { "" };
        lines.push(format!("Info: {state} state {already}{}.", if off { "disabled" } else { "enabled" }));
        match (off, already) {
            (true, "") => after.push(state),
            (true, _) => {}
            (false, _) => after.retain(|other| other != state),
        }
    }
    if after != before {
        cx.call("grains.setval", args![GRAIN, after])?;
    }
    Ok(map! { "res" => true, "msg" => lines.join("\n") })
}

/// What `state.disable` has switched off.
#[function]
pub fn list_disabled(cx: &dyn Dispatch) -> Value {
    cx.grain(GRAIN).unwrap_or_else(|| "".into())
}
