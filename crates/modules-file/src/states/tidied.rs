//! `file.tidied`.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use rocksalt_core::{Args, Converge, Error, Outcome, Plan, Result, StateCall, Value, map};
use rocksalt_pycompat::re::Regex;

use crate::home_path::HomePath;
use crate::tree::{self, Entry, Tree};

/// Removes the old or large files below a folder.
#[derive(Args)]
#[args(lenient)]
pub struct Tidied {
    name: HomePath,
    /// At least this many days old.
    #[arg(default)]
    age: f64,
    /// Regular expressions, of which one must match the start of the name.
    matches: Option<Vec<String>>,
    /// Remove folders too.
    #[arg(default)]
    rmdirs: bool,
    /// At least this large: bytes, or text such as `5M` or `2GB`.
    #[arg(default)]
    size: Value,
    /// Regular expressions for what is spared.
    #[arg(default)]
    exclude: Vec<String>,
    /// Match the whole path, and not the name.
    #[arg(default)]
    full_path_match: bool,
    /// Enter the folders that links lead to.
    #[arg(default)]
    followlinks: bool,
    /// `atime`, `ctime` or `mtime`.
    #[arg(default = "atime")]
    time_comparison: String,
    /// `OR` or `AND`.
    #[arg(default = "OR")]
    age_size_logical_operator: String,
    /// `age` or `size`, to heed only that.
    #[arg(default)]
    age_size_only: String,
    /// Remove links too.
    #[arg(default = true)]
    rmlinks: bool,
}

impl Tidied {
    fn days_old(&self, found: &Metadata, today: Date) -> f64 {
        let seconds = match self.time_comparison.to_lowercase().as_str() {
            "ctime" => found.ctime(),
            "mtime" => found.mtime(),
            _ => found.atime(),
        };
        let day = Timestamp::from_second(seconds).map_or(today, |time| time.to_zoned(TimeZone::system()).date());
        (today - day).get_days().abs().into()
    }

    fn is_due(&self, entry: &Entry, least_size: f64, today: Date) -> bool {
        let Ok(found) = entry.path.symlink_metadata() else { return false };
        let size = if found.is_dir() || entry.is_link { 0 } else { found.len() };
        let (old, large) = (self.days_old(&found, today) >= self.age, size as f64 >= least_size);
        let due = match self.age_size_only.to_lowercase().as_str() {
            "age" => old,
            "size" => large,
            _ if self.age_size_logical_operator.eq_ignore_ascii_case("and") => old && large,
            _ => old || large,
        };
        due && if entry.is_link { self.rmlinks } else { self.rmdirs || !found.is_dir() }
    }
}

impl Converge for Tidied {
    type Found = Vec<PathBuf>;
    type Change = Vec<PathBuf>;

    fn observe(&self, call: &StateCall<'_>) -> Result<Vec<PathBuf>> {
        let name = &self.name;
        name.require_absolute()?;
        if !name.is_dir() {
            return Err(Error::failed(format!("{name} does not exist or is not a directory.")));
        }
        let unreadable = || Error::failed(format!("'{}' is not a size", self.size)).at(call.span("size"));
        let (least_size, today) = (bytes_in(&self.size).ok_or_else(unreadable)?, Zoned::now().date());
        let (wanted, spared) = (self.matches.as_deref().map(compile).transpose()?, compile(&self.exclude)?);
        let mut due = Vec::new();
        for entry in tree::bottom_up(name, self.followlinks).into_iter().filter(|it| self.is_due(it, least_size, today))
        {
            let subject = if self.full_path_match { Some(entry.path.as_os_str()) } else { entry.path.file_name() };
            let subject = subject.unwrap_or_default().to_string_lossy();
            if wanted.as_ref().map_or(Ok(true), |wanted| any_matches(wanted, &subject))?
                && !any_matches(&spared, &subject)?
            {
                due.push(entry.path);
            }
        }
        Ok(due)
    }

    fn plan(&self, due: Vec<PathBuf>) -> Result<Plan<Vec<PathBuf>>> {
        let name = &self.name;
        if due.is_empty() {
            return Ok(Plan::Settled(Outcome::success(format!("Nothing to remove from directory {name}"))));
        }
        let preview = Outcome::pending(format!("{name} is set for tidy")).changes(map! { "removed" => due.clone() });
        Ok(Plan::Change { preview, change: due })
    }

    fn apply(&self, _: &StateCall<'_>, due: Vec<PathBuf>) -> Result<Outcome> {
        let tree = Tree::open(&self.name)?;
        for (done, path) in due.iter().enumerate() {
            if let Err(error) = if self.followlinks { tree::remove(path).map(drop) } else { tree.remove(path) } {
                return Ok(Outcome::failure(error.message()).changes(map! { "removed" => due[..done].to_vec() }));
            }
        }
        let comment = format!("Removed {} files or directories from directory {}", due.len(), self.name);
        Ok(Outcome::success(comment).changes(map! { "removed" => due }))
    }
}

fn compile(patterns: &[String]) -> Result<Vec<Regex>> {
    patterns.iter().map(|pattern| Ok(Regex::new(pattern)?)).collect()
}

fn any_matches(patterns: &[Regex], subject: &str) -> Result<bool> {
    patterns.iter().try_fold(false, |found, pattern| Ok(found || pattern.is_match_at_start(subject)?))
}

/// `5K` and `5KiB` count in 1,024s, and `5KB` in 1,000s.
fn bytes_in(size: &Value) -> Option<f64> {
    let Some(text) = size.as_str().map(|text| text.trim().to_lowercase()) else {
        return if size.is_none() { Some(0.0) } else { size.as_float() };
    };
    let (number, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len()));
    let factor = match unit.trim_start().as_bytes() {
        [] | [b'b'] => 1.0,
        [prefix, rest @ ..] => {
            let base = [(&b""[..], 1024.0_f64), (b"ib", 1024.0), (b"b", 1000.0)].into_iter().find(|it| it.0 == rest)?.1;
            base.powi(b"kmgtpezy".iter().position(|known| known == prefix)? as i32 + 1)
        }
    };
    Some((number.parse::<f64>().ok()? * factor).floor())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_that_cannot_be_read_is_not_taken_for_zero() {
        let sizes = ["10", "1.5 K", "2kb", "1MiB", "5 bananas", "large"].map(|text| bytes_in(&text.into()));
        assert_eq!(sizes, [Some(10.0), Some(1536.0), Some(2000.0), Some(1_048_576.0), None, None]);
    }
}
