//! Grains about this program and its process.

use rocksalt_core::{Map, Value, list, map, version};
use rocksalt_pycompat::hashlib;

use crate::Grains;

pub const VERSIONS: &[&str] = &["saltversion", "saltversioninfo", "rocksaltversion", "pythonversion"];

pub fn identity(grains: &Grains) -> Map {
    let config = &grains.config;
    let digest = hashlib::hexdigest("sha256", config.id().as_bytes()).unwrap_or_default();
    let server_id = digest.get(56..).and_then(|tail| i64::from_str_radix(tail, 16).ok()).map(|low| low % (1 << 31));
    let master = config.get("master").cloned().unwrap_or_else(|| "".into());
    let mut found = map! { "id" => config.id(), "master" => master, "server_id" => server_id };
    found.extend(config.get("append_domain").map(|domain| ("append_domain", domain)));
    found
}

pub fn versions() -> Map {
    map! {
        "saltversion" => version::SALT,
        "saltversioninfo" => version::SALT_PARTS.into_iter().collect::<Value>(),
        "rocksaltversion" => version::ROCKSALT,
        // The Python whose behaviour templates get.
        "pythonversion" => list![3, 11, 0, "final", 0],
    }
}
