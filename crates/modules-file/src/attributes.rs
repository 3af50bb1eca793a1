//! The file attributes of `lsattr` and `chattr`.

use std::path::Path;

use rocksalt_core::{Error, IoContext, Map, Outcome, Result, Value, function, map};
use rocksalt_host::{Program, guarded, which};

use crate::permissions::complain;

const LETTERS: &str = "aAcCdDeijPsStTu";

/// Lists the attributes of a file, or of the files in a folder.
#[function]
pub fn lsattr(path: &Path) -> Result<Option<Map>> {
    if which("lsattr").is_none() {
        return Ok(None);
    }
    if !path.exists() {
        return Err(Error::invocation(format!("File or directory does not exist: {}", path.display())));
    }
    let letters = |flags: &str| flags.chars().filter(|&it| LETTERS.contains(it)).map(String::from).collect::<Value>();
    let listing = Program::new("lsattr").arg("--").arg(path).run()?.stdout;
    let rows = listing.lines().filter_map(|line| line.split_once(' '));
    Ok(Some(rows.map(|(flags, file)| (file.trim_start(), letters(flags))).collect()))
}

/// Adds or removes attributes of files, and says whether that worked.
#[function(lenient)]
pub fn chattr(
    #[arg(rest)] files: Vec<String>,
    /// `add` or `remove`.
    operator: Option<String>,
    attributes: Option<String>,
    /// Options for `chattr`, without the dash.
    flags: Option<String>,
    version: Option<String>,
) -> Result<bool> {
    let sign = match operator.as_deref() {
        Some("add") => '+',
        Some("remove") => '-',
        _ => return Err(Error::invocation("Need an operator: 'add' or 'remove' to modify attributes.")),
    };
    let attributes = attributes.ok_or_else(|| Error::invocation(format!("Need attributes: [{LETTERS}]")))?;
    files.iter().try_for_each(|file| guarded::check(file).on(file))?;
    let program = Program::new("chattr").arg(format!("{sign}{attributes}")).args(flags.map(|it| format!("-{it}")));
    let finished = program.args(version.iter().flat_map(|version| ["-v", version])).arg("--").args(files).run()?;
    Ok(finished.stdout.is_empty() && finished.stderr.is_empty())
}

/// How a file's attributes differ from the wanted ones.
pub struct Difference {
    found: String,
    lacking: String,
    surplus: String,
}

impl Difference {
    /// `None` if they agree, or if `lsattr` is not installed.
    pub fn of(path: &Path, wanted: &str) -> Result<Option<Self>> {
        let Some(listing) = lsattr(path)? else { return Ok(None) };
        let found: String = listing.values().take(1).flat_map(Value::one_or_many).filter_map(Value::as_str).collect();
        let lacking: String = wanted.chars().filter(|&letter| !found.contains(letter)).collect();
        // The file system alone decides whether a file uses extents.
        let surplus: String = found.chars().filter(|&letter| letter != 'e' && !wanted.contains(letter)).collect();
        Ok((!lacking.is_empty() || !surplus.is_empty()).then_some(Self { found, lacking, surplus }))
    }
}

/// Gives a file exactly the `wanted` attributes.
pub fn enforce(path: &Path, wanted: &str, test: bool, outcome: &mut Outcome) -> Result<()> {
    let Some(Difference { found, lacking, surplus }) = Difference::of(path, wanted)? else { return Ok(()) };
    let mut reached = wanted.to_owned();
    if !test {
        for (sign, letters) in [('+', lacking), ('-', surplus)].into_iter().filter(|(_, letters)| !letters.is_empty()) {
            Program::new("chattr").arg(format!("{sign}{letters}")).arg("--").arg(path).run()?;
        }
        if let Some(remaining) = Difference::of(path, wanted)? {
            complain(outcome, &format!("Failed to change attributes to {wanted}"));
            reached = remaining.found;
        }
    }
    if reached != found {
        outcome.changes.insert("attrs", map! { "old" => found, "new" => reached });
    }
    Ok(())
}
