//! Zone files and their serial numbers.

use std::path::PathBuf;

use jiff::Zoned;
use rocksalt_core::{Dispatch, Error, List, Map, Result, Value, args, function, list, map};
use rocksalt_pycompat::strftime;

/// The records of a zone file, or of the text `zone`, by type. As in Salt, only the first `MX` is listed.
#[function]
pub fn parse_zone(zonefile: Option<PathBuf>, zone: Option<String>) -> Result<Value> {
    let text = zonefile.and_then(|path| crate::read_text(&path).ok()).or(zone).unwrap_or_default();
    if text.is_empty() {
        return Ok("Error: Zone data was not found".into());
    }
    let (mut found, mut record) = (Map::new(), String::new());
    for (index, line) in text.lines().enumerate() {
        record = format!("{record} {}", line.split(';').next().unwrap_or_default());
        if record.contains('(') && !record.contains(')') {
            continue;
        }
        let whole = std::mem::take(&mut record).replace(['(', ')'], "");
        if !whole.trim().is_empty() && add_record(&mut found, &whole).is_none() {
            return Err(Error::command(format!("Cannot read line {} of the zone: {}", index + 1, whole.trim()))
                .hint("a record needs a name, a class, a type and a value, and an origin before it"));
        }
    }
    Ok(found.into())
}

fn add_record(found: &mut Map, record: &str) -> Option<()> {
    let origin = found.str("ORIGIN").map(String::from);
    let record = record.replace('@', origin.as_deref().unwrap_or("@"));
    let mut words: Vec<&str> = record.split_whitespace().collect();
    if let Some(setting) = words.first()?.strip_prefix('$') {
        found.insert(setting, *words.get(1)?);
        return Some(());
    }
    if words.contains(&"SOA") {
        return add_authority(found, words);
    }
    if words[0] == "IN" {
        words.insert(0, origin.as_deref()?);
    }
    let is_whole = words[0].ends_with('.') || record.contains("NS");
    let name = if is_whole { words[0].to_owned() } else { format!("{}.{}", words[0], origin.as_deref()?) };
    match words[1..] {
        [_, "NS", server, ..] => found.get_or_insert("NS", List::new()).as_list_mut()?.push(server),
        [_, "MX", priority, host, ..] => {
            found.get_or_insert("MX", list![map! { "priority" => priority, "host" => host }]);
        }
        [ttl, _, kind @ ("A" | "AAAA"), target, ..] => {
            found.get_or_insert(kind, Map::new()).as_map_mut()?.insert(name, map! { "TARGET" => target, "TTL" => ttl });
        }
        [_, kind, value, ..] => {
            found.get_or_insert(kind, Map::new()).as_map_mut()?.insert(name, value);
        }
        _ => return None,
    }
    Some(())
}

fn add_authority(found: &mut Map, mut words: Vec<&str>) -> Option<()> {
    if *words.get(1)? != "IN" {
        words.remove(1);
    }
    let [origin, class, _, source, contact, serial, refresh, retry, expire, minimum, ..] = words[..] else {
        return None;
    };
    found.update(&map! {
        "ORIGIN" => origin,
        "NETWORK" => class,
        "SOURCE" => source,
        "CONTACT" => contact.replacen('.', "@", 1),
        "SERIAL" => serial,
        "REFRESH" => seconds(refresh),
        "RETRY" => seconds(retry),
        "EXPIRE" => seconds(expire),
        "MINTTL" => seconds(minimum),
    });
    Some(())
}

/// As in Salt, nothing is longer than a week.
fn seconds(time: &str) -> u64 {
    const WEEK: u64 = 604_800;
    let time = time.to_uppercase();
    let units = [("S", 1), ("M", 60), ("H", 3600), ("D", 86400), ("", 1)];
    let in_unit = |(unit, length): (&str, u64)| time.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(length);
    units.into_iter().find_map(in_unit).map_or(WEEK, |seconds| seconds.min(WEEK))
}

/// A zone's serial number, as YYYYMMDDnn. `update` raises it, and keeps it in a grain.
#[function]
pub fn serial(cx: &dyn Dispatch, #[arg(default)] zone: &str, #[arg(default)] update: bool) -> Result<Value> {
    let key = if zone.is_empty() { "dnsserial".into() } else { format!("dnsserial_{zone}") };
    let (stored, today) = (cx.grain(&key).filter(Value::is_truthy), strftime("%Y%m%d01", Zoned::now().datetime()));
    if !update {
        return Ok(stored.unwrap_or_else(|| today.into()));
    }
    let next = match stored.map(|stored| stored.to_string()).filter(|stored| *stored >= today) {
        Some(stored) => match stored.parse::<u64>() {
            Ok(number) => number.saturating_add(1).to_string(),
            Err(_) => return Err(Error::command(format!("The grain {key} is not a number"))),
        },
        None => today,
    };
    cx.call("grains.setval", args![key, &next])?;
    Ok(next.into())
}
