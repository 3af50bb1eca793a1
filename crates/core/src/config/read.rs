//! Reading a config file with its includes.

use std::path::{Path, PathBuf};

use rocksalt_diagnostic::{Diagnostic, Source, Span};
use rocksalt_value::{Map, Value};

use crate::{Error, ErrorKind, IoContext, Result, merge, text};

/// The settings in `file`, then in its `default_include`, then in its `include`. A missing file has none.
pub fn with_includes(file: &Path, default_include: &Value) -> Result<Map> {
    let mut settings = read_file(file)?;
    let own = settings.clone();
    let mut within = vec![file.to_owned()];
    let by_default = own.get("default_include").unwrap_or(default_include);
    settings.update(&included(by_default, None, &mut within)?);
    if let Some(patterns) = own.get("include") {
        settings.update(&included(patterns, own.origin("include").map(|origin| &origin.value), &mut within)?);
    }
    Ok(settings)
}

/// One file of settings, without its includes.
pub fn read_file(file: &Path) -> Result<Map> {
    // Config files hold passwords, too.
    let source = Source::secret(file.to_string_lossy(), text::read_or_empty(file)?);
    let failed = |problem: &str| format!("Error parsing configuration file: {} - {problem}", file.display());
    match text::load_yaml(&source, &Default::default()) {
        Ok(Value::Map(settings)) => Ok(settings),
        Ok(Value::None) => Ok(Map::new()),
        Ok(other) => {
            let message = failed(&format!("conf should be a document, not {}.", other.type_name()));
            let hint = "each setting is `name: value`, with a space after the colon";
            Err(Diagnostic::error("config", message).at(source.span(0..0)).hint(hint).into())
        }
        Err(error) => Err(Error::from(error).reword(ErrorKind::Render, failed)),
    }
}

/// Merges the files that `patterns` name. `written` is their place, if someone wrote them.
fn included(patterns: &Value, written: Option<&Span>, within: &mut Vec<PathBuf>) -> Result<Map> {
    let folder = within.last().and_then(|file| file.parent()).map(Path::to_owned).unwrap_or_default();
    let mut settings = Map::new();
    for pattern in patterns.one_or_many().iter().filter(|pattern| pattern.is_truthy()).map(Value::to_string) {
        let files =
            expand_glob(&Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(with_home(&pattern)));
        if let (true, Some(span)) = (files.is_empty(), written) {
            log::warn!(
                "Warning parsing configuration file: \"include\" path/glob '{pattern}' matches no files ({span})"
            );
        }
        for file in files {
            let file = file.canonicalize().on(&file)?;
            if within.contains(&file) {
                let message = format!("The configuration file {} includes itself", file.display());
                return Err(Diagnostic::error("config", message).at(written.cloned()).into());
            }
            // It is private to the daemon's user, since a job's arguments may be secret, and others can do without it.
            let is_denied = |error: std::io::Error| error.kind() == std::io::ErrorKind::PermissionDenied;
            if file.ends_with("_schedule.conf") && std::fs::File::open(&file).is_err_and(is_denied) {
                log::warn!("This user may not read {}, so its scheduled jobs are left out", file.display());
                continue;
            }
            let mut own = read_file(&file).map_err(|error| error.via("included from", written.cloned()))?;
            if let Some(patterns) = own.get("include").cloned() {
                within.push(file);
                let inner = included(&patterns, own.origin("include").map(|origin| &origin.value), within)?;
                within.pop();
                own.update(&inner);
            }
            // A scheduled job takes the place of an earlier one, or their lists of arguments would add up.
            if let (Some(Value::Map(jobs)), Some(Value::Map(later))) =
                (settings.get_mut("schedule"), own.get("schedule"))
            {
                jobs.update(later);
            }
            merge::update(&mut settings, &own, true);
        }
    }
    Ok(settings)
}

/// The sorted paths that a shell pattern matches.
pub fn expand_glob(pattern: &Path) -> Vec<PathBuf> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    glob::glob_with(&pattern.to_string_lossy(), options).into_iter().flatten().flatten().collect()
}

/// Puts the home folder in place of a leading `~`.
pub fn with_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
