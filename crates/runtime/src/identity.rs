//! The id of a minion whose config has none.

use rocksalt_core::{Config, Result, Value};
use rocksalt_host::files;

/// The id in the `minion_id` file. Without one, the id is guessed from the host's name, and kept there.
pub fn minion_id(config: &Config) -> Result<String> {
    let (folder, caching) =
        (config.root_dir()?.join("etc/salt"), config.get("minion_id_caching").is_none_or(Value::is_truthy));
    let file = folder.join("minion_id");
    if caching {
        let text = rocksalt_core::text::read_or_empty(&file)?;
        let id = text.lines().next().unwrap_or_default().trim();
        if !id.is_empty() && id != "localhost" {
            return Ok(id.to_owned());
        }
    }
    if config.flag("id_function") {
        return Err(config.unsupported("id_function").hint("set `id`"));
    }
    let id = shortened(rocksalt_grains::guess_minion_id(), config);
    let keep = || files::create_dirs(&folder).and_then(|()| files::write_own(&file, id.as_bytes()));
    if let Some(Err(error)) = (caching && config.str("__role") == Some("minion")).then(keep) {
        log::warn!("Could not cache minion ID: {error}");
    }
    Ok(id)
}

fn shortened(name: String, config: &Config) -> String {
    let mut id = if config.flag("minion_id_lowercase") { name.to_lowercase() } else { name };
    let domain_at = match config.get("minion_id_remove_domain") {
        Some(Value::Bool(true)) => id.find('.'),
        Some(Value::Str(domain)) => {
            id.match_indices('.').map(|(at, _)| at).find(|at| id[at + 1..].eq_ignore_ascii_case(domain))
        }
        _ => None,
    };
    id.truncate(domain_at.unwrap_or(id.len()));
    id
}

#[cfg(test)]
mod tests {
    use rocksalt_core::map;

    use super::*;

    #[test]
    fn a_guessed_id_loses_the_domain_that_is_asked_for() {
        let id = |domain: Value| {
            shortened("Web.eu.Example.test".into(), &map! { "minion_id_remove_domain" => domain }.into())
        };
        assert_eq!(id(true.into()), "Web");
        assert_eq!(id("example.test".into()), "Web.eu");
        assert_eq!(id("other.test".into()), "Web.eu.Example.test");
    }
}
