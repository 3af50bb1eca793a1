//! `state_compress_ids`: the states that one ID expands to with `names` become one entry for each result.

use std::collections::HashMap;

use rocksalt_pycompat::round_float;
use rocksalt_value::{Map, Value, map};

use super::state::{State, TAG_SEPARATOR};

pub const MERGED_CHANGES: &str = "compressed changes";
const MERGED_NAME: &str = "state_compressed_";

/// Gives `None`, and the data is shown as it is, if any return lacks a field that merging needs.
pub fn compress(hosts: &Map) -> Option<Map> {
    hosts.iter().map(|(host, returns)| Some((host, compress_host(returns.as_map()?)?))).collect()
}

/// How many states a merged entry stands for.
pub fn size(state: &State<'_>) -> Option<usize> {
    let (_, count) = state.id.strip_suffix(')').filter(|_| state.name.starts_with(MERGED_NAME))?.rsplit_once('(')?;
    count.parse::<u32>().ok().map(|count| count as usize)
}

fn compress_host(returns: &Map) -> Option<Map> {
    let mut sizes = HashMap::<_, usize>::new();
    let mut entries = Vec::with_capacity(returns.len());
    for (tag, fields) in returns.iter() {
        let state = State::new(tag, fields)?;
        let group = (state.module, fields.get("__id__")?, fields.get("__sls__")?, state.result);
        *sizes.entry(group).or_default() += 1;
        entries.push((tag, state, group));
    }
    let mut merged = Map::new();
    for (tag, state, group @ (module, id, sls, result)) in entries {
        let tag = match sizes[&group] {
            1 => tag.clone(),
            size => {
                let (id, name) = (format!("{id} ({size})"), format!("{MERGED_NAME}{sls}_{id}_{result}"));
                [module, &id, &name, state.function].join(TAG_SEPARATOR).into()
            }
        };
        match merged.get_mut(&tag) {
            Some(entry) => absorb(entry.as_map_mut()?, &state)?,
            None => _ = merged.insert(tag, state.fields.clone()),
        }
    }
    Some(merged)
}

fn absorb(entry: &mut Map, state: &State<'_>) -> Option<()> {
    for field in ["__run_num__", "start_time"] {
        let other = state.fields.get(field)?;
        if other.compare(entry.get(field)?)?.is_lt() {
            entry.insert(field, other);
        }
    }
    let duration = match (entry.get("duration")?, state.fields.get("duration")?) {
        (Value::Int(so_far), Value::Int(more)) => Value::Int(so_far.checked_add(*more)?),
        (so_far, more) => round_float(so_far.as_float()? + more.as_float()?, 3).into(),
    };
    entry.insert("duration", duration);
    if !state.changes.is_truthy() {
        return Some(());
    }
    let first_name = entry.get("name")?.clone();
    let changes = entry.get_mut("changes")?;
    if changes.get(MERGED_CHANGES).is_none() {
        let so_far = if changes.is_truthy() {
            map! { first_name => &*changes }
        } else {
            Map::new()
        };
        *changes = map! { MERGED_CHANGES => so_far }.into();
    }
    changes.as_map_mut()?.get_mut(MERGED_CHANGES)?.as_map_mut()?.insert(state.fields.get("name")?, state.changes);
    Some(())
}
