//! Grains about this program and its process.

use rocksalt_core::{Map, Value, list, map, version};
use rocksalt_host::{accounts, environment};
use rocksalt_pycompat::hashlib;

use crate::Grains;

pub const VERSIONS: &[&str] = &[
    "saltversion",
    "saltversioninfo",
    "rocksaltversion",
    "pythonversion",
    "pythonexecutable",
    "pythonpath",
    "saltpath",
];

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
    let program = std::env::current_exe().unwrap_or_default();
    map! {
        "saltversion" => version::SALT,
        "saltversioninfo" => version::SALT_PARTS.into_iter().collect::<Value>(),
        "rocksaltversion" => version::ROCKSALT,
        // The Python whose behaviour templates get.
        "pythonversion" => list![3, 11, 7, "final", 0],
        "pythonexecutable" => rocksalt_host::which("python3").unwrap_or_else(|| "/usr/bin/python3".into()),
        "pythonpath" => list![],
        "saltpath" => program.parent(),
    }
}

fn variable(name: &str) -> Option<String> {
    environment::get(name).map(|value| value.to_string_lossy().into_owned())
}

pub fn surroundings() -> Map {
    let path = variable("PATH").unwrap_or_default();
    map! {
        "cwd" => std::env::current_dir().unwrap_or_default(),
        "path" => path.trim(),
        "systempath" => path.trim().split(':').collect::<Value>(),
    }
}

pub fn locale() -> Map {
    let name = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(variable).find(|name| !name.is_empty());
    // Python's name for the neutral locale.
    let is_neutral = |name: &String| matches!(name.split('.').next(), Some("C" | "POSIX"));
    let name = name.filter(|name| !is_neutral(name)).unwrap_or_else(|| "en_US.UTF-8".into());
    let name = name.split('@').next().unwrap_or_default();
    let (language, encoding) = name.split_once('.').unwrap_or((name, "ISO8859-1"));
    let encoding = if encoding.replace('-', "").eq_ignore_ascii_case("utf8") { "UTF-8" } else { encoding };
    let details = map! {
        "defaultlanguage" => language,
        "defaultencoding" => encoding,
        "detectedencoding" => "utf-8",
        "timezone" => jiff::Zoned::now().strftime("%Z").to_string(),
    };
    map! { "locale_info" => details }
}

pub fn process() -> Map {
    let (uid, gid) = (nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw());
    let user = accounts::current_user();
    let group = user.as_ref().and_then(|user| accounts::group_with_id(user.gid.as_raw()));
    map! {
        "shell" => variable("SHELL").unwrap_or_else(|| "/bin/sh".into()),
        "pid" => std::process::id(),
        "uid" => uid,
        "gid" => gid,
        "username" => user.map(|user| user.name).unwrap_or_default(),
        "groupname" => group.map(|group| group.name).unwrap_or_default(),
    }
}

pub fn installation(grains: &Grains) -> Map {
    let config = &grains.config;
    let truststore = if config.flag("use_os_truststore") { "os" } else { "certifi" };
    // Trees take "onedir" to mean that Salt has a private Python in /opt/saltstack.
    let mut found = map! { "package" => "pip", "ca_truststore" => truststore };
    found.extend(config.flag("grain_opts").then(|| ("opts", Map::clone(config))));
    found.extend(
        config.get("resources").filter(|managed| managed.is_truthy()).map(|managed| ("salt_resources", managed)),
    );
    found
}
