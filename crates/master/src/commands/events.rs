//! `_minion_event`.

use rocksalt_core::{Jid, Map, Value};

use crate::Master;
use crate::sessions::Proven;

const MAX_TAG_BYTES: usize = 1024;

/// Every event gets its sender's `id`, whatever it claims.
pub fn fire(master: &Master, sender: &Proven, load: &Map) {
    let id = sender.id();
    let fire = |tag: String, mut data: Map| {
        if !may_use(id, &tag) {
            return log::warn!(
                "The minion {id} may not fire an event with the tag {:?}",
                &tag[..tag.floor_char_boundary(100)]
            );
        }
        if tag == format!("salt/minion/{id}/start") {
            master.pillars.minion_started(id);
        }
        // Another master of the same store has fired it.
        if load.flag("rocksalt_old_news") {
            return;
        }
        data.insert("id", id);
        master.bus.fire(tag, data);
    };
    let Some(events) = load.get("events") else {
        return load.str("tag").into_iter().for_each(|tag| fire(tag.to_owned(), load.clone()));
    };
    for event in events.one_or_many().iter().filter_map(Value::as_map) {
        let (Some(tag), data) = (event.str("tag"), event.get("data").and_then(Value::as_map).unwrap_or(event)) else {
            continue;
        };
        if let Some(pretag) = load.str("pretag") {
            // Cut, a long one is refused all the same, and is not copied whole for each event.
            fire(format!("{pretag:.MAX_TAG_BYTES$}/{tag}"), data.clone());
        }
        fire(tag.to_owned(), data.clone());
    }
}

/// Tags that the master fires, and those that name another minion, are reserved.
fn may_use(id: &str, tag: &str) -> bool {
    if tag.len() > MAX_TAG_BYTES {
        return false;
    }
    let is_allowed = match tag.split('/').collect::<Vec<_>>()[..] {
        ["salt", "state_result", _, named, ..]
        | ["salt", "job", _, "prog" | "start" | "sub", named, ..]
        | ["salt", "minion" | "beacon", named, ..] => named == id,
        [
            "salt",
            "job" | "key" | "auth" | "run" | "wheel" | "cloud" | "cluster" | "presence" | "syndic" | "event" | "netapi"
            | "reactors",
            ..,
        ]
        | ["cluster" | "syndic", ..]
        | ["minion", "refresh", ..] => false,
        [whole] => Jid::new(whole).is_err() && !matches!(whole, "" | "key" | "auth" | "new_job"),
        _ => true,
    };
    is_allowed && !tag.contains(|c: char| c.is_control() || rocksalt_core::terminal::steers(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minion_has_its_own_tags_and_free_ones() {
        for tag in [
            "myco/deploy",
            "salt/minion/web1/start",
            "salt/job/1/prog/web1/0",
            "salt/beacon/web1/load/",
            "minion_start",
        ] {
            assert!(may_use("web1", tag), "{tag}");
        }
        for tag in
            ["salt/job/1/ret/web1", "salt/minion/db1/start", "salt/auth", "salt/key", "a\n\nb", "20260102030405000006"]
        {
            assert!(!may_use("web1", tag), "{tag}");
        }
    }
}
