//! `archive.extracted`.

use std::collections::BTreeSet;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use rocksalt_core::{Args, Dispatch, Error, FromValue, IoContext, Map, Outcome, Result, State, StateCall, Value, args};
use rocksalt_host::guarded;
use rocksalt_pycompat::path::normpath;
use rocksalt_pycompat::shlex;

use super::destination::{Destination, below, escapes, within};
use super::listing::{Kind, Listing};
use super::ownership::Ownership;
use super::source::{Source, Verification};
use super::zip::Zip;
use super::{Format, Names, Trim, functions, programs, tar};
use crate::remove_all;

/// Extracts an archive into the folder `name`, unless all its members are there.
#[derive(Args)]
#[args(lenient)]
pub struct Extracted {
    name: String,
    /// The archive, or a list of which the first that exists is taken.
    source: Value,
    #[arg(flatten)]
    verification: Verification,
    /// The password of a zip file.
    password: Option<String>,
    /// Options for `tar` or `unzip`, which then does the extracting.
    options: Option<String>,
    /// A command that decompresses a tar file to its output, for listing it.
    list_options: Option<String>,
    /// Remove what is in a member's place and is of another type.
    #[arg(default)]
    force: bool,
    /// Extract even if all members are there.
    #[arg(default)]
    overwrite: bool,
    /// Before extracting, remove the archive's top-level paths.
    #[arg(default)]
    clean: bool,
    /// Before extracting, remove the folder.
    #[arg(default)]
    clean_parent: bool,
    /// The owner of the extracted files.
    #[arg(default)]
    user: Value,
    #[arg(default)]
    group: Value,
    /// Do nothing if this path exists.
    if_missing: Option<PathBuf>,
    /// Report only this many names; `True` for 100.
    #[arg(default)]
    trim_output: Trim,
    /// Extract a zip file with `unzip`.
    use_cmd_unzip: Option<bool>,
    /// Give a zip file's members their modes.
    #[arg(default = true)]
    extract_perms: bool,
    /// Refuse an archive that does not have one folder at its top.
    #[arg(default = true)]
    enforce_toplevel: bool,
    /// The path that `user` and `group` apply to, in place of the archive's top-level paths.
    enforce_ownership_on: Option<PathBuf>,
    /// `tar`, `zip` or `rar`. By default, as the source's name says.
    archive_format: Option<String>,
    /// Keep a download in the cache.
    keep_source: Option<bool>,
    /// The older name of `keep_source`.
    keep: Option<bool>,
    /// Members of a zip or rar file to leave out.
    #[arg(default)]
    excludes: Names,
}

/// An archive on this machine, and where it is to go.
struct Job<'a> {
    call: &'a StateCall<'a>,
    source: Source<'a>,
    format: Format,
    archive: PathBuf,
    listing: Listing,
    /// With a final slash.
    folder: String,
    ownership: Ownership,
}

/// How the folder compares with the archive.
#[derive(Default)]
struct Survey<'a> {
    incomplete: bool,
    /// Members whose place is taken by something of another type.
    blocked: Vec<&'a str>,
}

fn refuse_if(condition: bool, comment: impl Into<String>) -> Result<()> {
    if condition { Err(Error::failed(comment)) } else { Ok(()) }
}

fn strip_components(options: &str) -> usize {
    let count = options.split_once("--strip").map_or("", |(_, rest)| rest.trim_start_matches("-components"));
    let count = count.trim_start_matches(['=', ' ', '\t', '"', '\'']);
    count
        .split(|character: char| !character.is_ascii_digit())
        .next()
        .and_then(|digits| digits.parse().ok())
        .unwrap_or(0)
}

/// A first word without a dash is a bundle of short options.
fn tar_command(options: &str, archive: &Path) -> Result<Vec<String>> {
    let mut words = shlex::split(options)?;
    words.retain(|word| !matches!(word.as_str(), "v" | "-v" | "--verbose"));
    let bundle = if words.first().is_some_and(|word| !word.starts_with('-')) { words.remove(0) } else { String::new() };
    let head = vec!["tar".to_owned(), format!("xv{}", bundle.replace(['x', 'f'], ""))];
    Ok([head, words, vec!["-f".to_owned(), archive.to_string_lossy().into_owned()]].concat())
}

impl Job<'_> {
    fn survey(&self) -> Result<Survey<'_>> {
        guarded::check(&self.folder).on(&self.folder)?;
        let mut survey = Survey::default();
        for kind in [Kind::Folder, Kind::File, Kind::Link] {
            for name in self.listing.of_kind(kind) {
                let path = below(self.folder.as_ref(), name.as_ref())?;
                // The folder itself, which `./` names, may be a link.
                let found = if path == Path::new(&self.folder) { path.metadata() } else { path.symlink_metadata() };
                match found {
                    Ok(found) if (found.is_dir(), found.is_symlink()) == (kind == Kind::Folder, kind == Kind::Link) => {
                    }
                    Ok(_) => survey.blocked.push(name),
                    Err(error) if error.kind() == NotFound => survey.incomplete = true,
                    Err(error) if error.kind() == NotADirectory => {}
                    Err(error) => return Err(error).on(path),
                }
            }
        }
        Ok(survey)
    }

    /// Removes members' paths, and notes them in `changes`.
    fn remove(&self, names: &[&str], changes: &mut Map) -> Result<()> {
        for name in names {
            if remove_all(&within(self.folder.as_ref(), name.as_ref())?.components().collect::<PathBuf>())?
                && let Value::List(removed) = changes.get_or_insert("removed", rocksalt_core::List::new())
            {
                removed.push(format!("{}{name}", self.folder));
            }
        }
        Ok(())
    }
}

impl Extracted {
    fn options(&self) -> Option<&str> {
        self.options.as_deref().filter(|options| !options.is_empty())
    }

    /// Checks the paths among the arguments, and returns `name` with a final slash.
    fn folder(&self) -> Result<String> {
        let Verification { skip_files_list_verify, skip_verify, .. } = self.verification;
        refuse_if(
            skip_files_list_verify && skip_verify,
            "Only one of \"skip_files_list_verify\" and \"skip_verify\" can be set to True",
        )?;
        refuse_if(!self.name.starts_with('/'), format!("{} is not an absolute path", self.name))?;
        let name = self.name.trim_end_matches('/');
        refuse_if(Path::new(name).is_file(), format!("{name} exists and is not a directory"))?;
        for (argument, path) in [("if_missing", &self.if_missing), ("enforce_ownership_on", &self.enforce_ownership_on)]
        {
            refuse_if(
                path.as_ref().is_some_and(|path| !path.is_absolute()),
                format!("Value for '{argument}' is not an absolute path"),
            )?;
        }
        let is_outside =
            |path: &PathBuf| !Path::new(&normpath(&path.to_string_lossy())).starts_with(normpath(&self.name));
        refuse_if(
            self.enforce_ownership_on.as_ref().is_some_and(is_outside),
            format!("Value for 'enforce_ownership_on' must be within {name}/"),
        )?;
        Ok(format!("{name}/"))
    }

    fn format(&self, source: &Source<'_>) -> Result<Format> {
        let format = match self.archive_format.as_deref().filter(|name| !name.is_empty()).map(str::to_lowercase) {
            Some(name) => Format::named(&name).ok_or(format!(
                "Invalid archive_format '{name}'. Either set it to a supported value (tar, rar, zip) or remove this \
                 argument and the archive format will be guessed based on file extension."
            )),
            None => Format::guess(&source.written).ok_or(String::from(
                "Could not guess archive_format from the value of the 'source' argument. Please set this \
                 archive_format to one of the following: tar, rar, zip",
            )),
        };
        let (format, has_options) = (format.map_err(Error::failed)?, self.options().is_some());
        refuse_if(
            format == Format::Zip && has_options && self.use_cmd_unzip == Some(false),
            "'use_cmd_unzip' cannot be set to False if CLI options are being specified (via the 'options' argument). \
             Either remove 'use_cmd_unzip', or set it to True.",
        )?;
        refuse_if(
            format != Format::Zip && self.password.is_some(),
            "The 'password' argument is only supported for zip archives",
        )?;
        refuse_if(
            format == Format::Rar && has_options,
            "The 'options' argument is only compatible with the following archive formats: tar, zip",
        )?;
        refuse_if(
            format == Format::Tar && !self.excludes.0.is_empty(),
            "The 'excludes' argument is not supported for tar archives. Use 'options' with --exclude.",
        )?;
        Ok(format)
    }

    fn uses_unzip(&self) -> bool {
        self.use_cmd_unzip.unwrap_or(self.options().is_some())
    }

    /// Lists the archive, and refuses one that is not to be extracted.
    fn inspect(
        &self,
        cx: &dyn Dispatch,
        source: &Source<'_>,
        archive: &Path,
        format: Format,
        folder: &str,
    ) -> Result<Listing> {
        refuse_if(
            format == Format::Zip && self.password.is_none() && Zip::open(archive)?.is_encrypted()?,
            format!(
                "Archive {source} is password-protected, but no password was specified. Please set the 'password' argument."
            ),
        )?;
        let strip = self.options().filter(|_| format == Format::Tar).map_or(0, strip_components);
        let listing = Listing::read(cx, archive, format, self.list_options.as_deref(), strip)?;
        if let Some(name) = listing.all().into_iter().find(|name| name.starts_with('/') && self.options.is_none()) {
            return Err(escapes(name.as_ref()));
        }
        refuse_if(
            self.enforce_toplevel
                && (listing.top_level(Kind::Folder).len() > 1 || !listing.top_level(Kind::File).is_empty()),
            format!(
                "Archive does not have a single top-level directory. To allow this archive to be extracted, set \
                 'enforce_toplevel' to False. To avoid a '{}-bomb' it may also be advisable to set a top-level \
                 directory by adding it to the 'name' value (for example, setting 'name' to {folder}some_dir instead \
                 of {folder}).",
                format.name()
            ),
        )?;
        refuse_if(self.clean && self.clean_parent, "Only one of 'clean' and 'clean_parent' can be set to True")?;
        Ok(listing)
    }

    /// The outcome, if members that are in the way end the state here.
    fn verdict_on_blocked(&self, job: &Job<'_>, blocked: &[&str]) -> Option<Outcome> {
        let paths: String = blocked.iter().map(|name| format!("\n- {name}")).collect();
        let trouble = format!(
            "The below paths (relative to {}) exist, but are the incorrect type (file instead of directory, symlink \
             instead of file, etc.).",
            job.folder
        );
        match job.call.test {
            _ if blocked.is_empty() => None,
            true if self.clean => Some(Outcome::pending(format!(
                "{trouble} Since the 'clean' option is enabled, the destination paths would be cleared and the \
                 archive would be extracted.\n{paths}"
            ))),
            true if self.clean_parent => Some(Outcome::pending(format!(
                "{trouble} Since the 'clean_parent' option is enabled, the destination parent directory would be \
                 removed first and then re-created and the archive would be extracted"
            ))),
            _ if self.clean || self.force => None,
            _ => Some(Outcome::failure(format!(
                "{trouble} To proceed with extraction, set 'force' to True. Note that this will remove these paths \
                 before extracting.\n{paths}"
            ))),
        }
    }

    /// The names to report. When `tar` fails, the error's info is what it said.
    fn unpack(&self, job: &Job<'_>) -> Result<Value> {
        let (cx, folder, trim) = (job.call.cx, Path::new(&job.folder), self.trim_output);
        let (file, dest, excludes) =
            (job.archive.to_string_lossy().into_owned(), job.folder.clone(), self.excludes.clone());
        let names = match (job.format, &self.options) {
            (Format::Zip, _) if self.uses_unzip() => {
                let options = self.options().unwrap_or_default();
                programs::cmd_unzip(cx, file, dest, excludes, options, None, None, trim, self.password.clone())?
            }
            (Format::Zip, _) => {
                let password = self.password.as_deref();
                trim.cut_and_tell(functions::unpack(
                    cx,
                    &job.archive,
                    folder,
                    &excludes.0,
                    password,
                    self.extract_perms,
                )?)
            }
            (Format::Rar, _) => programs::unrar(cx, file, dest, excludes, None, None, trim)?,
            (Format::Tar, None) => trim.cut(tar::extract(&job.archive, Destination::new(folder, cx.into())?)?),
            (Format::Tar, Some(options)) => {
                let command = tar_command(options, &job.archive)?;
                let said = cx.call("cmd.run_all", args![command; "cwd" => dest, "python_shell" => false])?;
                let stream = |name| said.get(name).and_then(Value::as_str).unwrap_or_default();
                if !rocksalt_host::succeeded(&said) {
                    return Err(Error::failed("").cause(stream("stderr")).with_info(&said));
                }
                match stream("stdout") {
                    "" => return Ok("no tar output so far".into()),
                    output => trim.cut(output.lines().map(String::from).collect()),
                }
            }
        };
        refuse_if(names.is_empty(), format!("No files were extracted from {}", job.source))?;
        Ok(names.into())
    }

    /// Clears the way and extracts. `changes` also tells what was done before a failure.
    fn extract(&self, job: &Job<'_>, blocked: &[&str], changes: &mut Map) -> Result<()> {
        let folder = &job.folder;
        if self.clean {
            job.remove(&[job.listing.top_level(Kind::Folder), job.listing.top_level(Kind::File)].concat(), changes)?;
        }
        job.remove(blocked, changes)?;
        if self.clean_parent && remove_all(folder.trim_end_matches('/').as_ref())? {
            changes.get_or_insert("removed", format!("Directory {folder} was removed prior to the extraction"));
        }
        // `tar`, `unzip` and `unrar` would follow any link on the way to a member.
        let parents: BTreeSet<_> = job
            .listing
            .all()
            .into_iter()
            .filter_map(|name| Some(below(folder.as_ref(), name.as_ref()).ok()?.parent()?.to_owned()))
            .collect();
        parents.iter().try_for_each(|parent| guarded::check(parent).on(parent))?;
        let created = job.ownership.create(folder.as_ref())?;
        let names = self.unpack(job)?;
        changes.extend(created.then(|| ("directories_created", vec![folder])));
        changes.insert("extracted_files", names);
        Ok(())
    }

    /// Extracts if there is a reason to. `renewed` says that the archive is not the one last extracted.
    fn settle_members(&self, job: &Job<'_>, expected_sum: Option<&str>, renewed: bool) -> Result<Outcome> {
        let Job { source, folder, .. } = job;
        let Survey { incomplete, blocked } = job.survey()?;
        if let Some(outcome) = self.verdict_on_blocked(job, &blocked) {
            return Ok(outcome);
        }
        let reason = match () {
            () if incomplete => ", due to absence of one or more files/dirs",
            () if self.overwrite || !blocked.is_empty() => "",
            () if renewed => ", due to source_hash update",
            () => return Ok(Outcome::success("All files in archive are already present")),
        };
        source.check_local_hash(expected_sum)?;
        if job.call.test {
            let cleaning = if self.clean { ", after cleaning destination path(s)" } else { "" };
            return Ok(Outcome::pending(format!("Archive {source} would be extracted to {folder}{cleaning}{reason}")));
        }
        let mut changes = Map::new();
        if let Err(error) = self.extract(job, &blocked, &mut changes) {
            changes.update(&Map::from_value(error.info()).unwrap_or_default());
            let outcome = Outcome::failure(error.message()).changes(changes);
            job.call.cx.report(error.at(job.call.span("source")).into_diagnostic());
            return Ok(outcome);
        }
        let trimmed = self.trim_output.0.map(|count| format!(". Output was trimmed to {count} number of lines"));
        Ok(Outcome::success(format!("{source} extracted to {folder}{reason}{}", trimmed.unwrap_or_default()))
            .changes(changes))
    }

    fn settle_ownership(&self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        let paths = match &self.enforce_ownership_on {
            Some(path) => vec![path.clone()],
            None => {
                let names = [Kind::Folder, Kind::File, Kind::Link].map(|kind| job.listing.top_level(kind)).concat();
                names.into_iter().map(|name| below(job.folder.as_ref(), name.as_ref())).collect::<Result<_>>()?
            }
        };
        let enforced = job.ownership.enforce(&paths, job.call.test);
        if enforced.changed && job.call.test {
            outcome.result = None;
            outcome.comment += ". Ownership would be updated on one or more files/directories.";
        }
        enforced.report(outcome, self.if_missing.is_some());
        Ok(())
    }

    fn converge(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (folder, verification) = (self.folder()?, &self.verification);
        if let Some(path) = self.if_missing.as_ref().filter(|path| path.exists()) {
            return Ok(Outcome::success(format!("Path {} exists", path.display())));
        }
        let ownership = Ownership::of(&self.user, &self.group)?;
        let source = Source::choose(call, &self.source, verification)?;
        let (format, expected_sum, recorded) =
            (self.format(&source)?, source.expected_sum()?, source.recorded_digest());
        if verification.skip_files_list_verify && expected_sum.is_some() && expected_sum == recorded {
            let comment = format!(
                "Archive {source} existing source sum is the same as the expected one and skip_files_list_verify \
                 argument was set to True. Extraction is not needed"
            );
            return Ok(if call.test { Outcome::pending(comment) } else { Outcome::success(comment) });
        }
        if call.test && !source.is_local() {
            let comment = format!(
                "Archive {source} would be cached (if necessary) and checked to discover if extraction is needed"
            );
            return Ok(Outcome::pending(comment));
        }
        let archive = source.fetch()?;
        source.check_signature(&archive)?;
        let tracked = verification.source_hash_update && expected_sum.is_some() && !verification.skip_verify;
        let digest = tracked.then(|| source.digest(&archive)).transpose()?;
        let listing = self.inspect(call.cx, &source, &archive, format, &folder)?;
        let job = Job { call, source, format, archive, listing, folder, ownership };
        let renewed = digest.is_some() && recorded.is_some() && digest != recorded;
        let mut outcome = self.settle_members(&job, expected_sum.as_deref(), renewed)?;
        if outcome.result != Some(true) {
            return Ok(outcome);
        }
        // Only now, so that an extraction that failed or was only predicted is still due.
        if let Some(digest) = digest.filter(|digest| !call.test && Some(digest) != recorded.as_ref()) {
            job.source.record(&digest)?;
        }
        self.settle_ownership(&job, &mut outcome)?;
        let trouble = if self.keep_source.or(self.keep) == Some(false) { job.source.discard() } else { None };
        Ok(trouble.into_iter().fold(outcome, Outcome::warning))
    }
}

impl State for Extracted {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let warnings = [
            (
                self.keep_source.is_some() && self.keep.is_some(),
                "Both 'keep_source' and 'keep' were used. Since these both do the same thing, 'keep' was ignored.",
            ),
            (
                self.verification.source_hash_update && !self.verification.source_hash.is_truthy(),
                "The 'source_hash_update' argument is ignored when 'source_hash' is not also specified.",
            ),
            (
                self.password.is_some() && self.uses_unzip(),
                "Using a password in combination with setting 'use_cmd_unzip' to True is considered insecure. It is \
                 recommended to remove the 'use_cmd_unzip' argument (or set it to False) and allow Salt to extract \
                 the archive using Python's built-in ZIP file support.",
            ),
        ];
        let outcome = self.converge(call).map_err(|error| error.into_comment(""))?;
        Ok(warnings
            .into_iter()
            .filter(|(applies, _)| *applies)
            .fold(outcome, |outcome, (_, text)| outcome.warning(text)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strip_components_is_read_in_each_of_its_forms() {
        let counts = ["--strip-components=1", "z --strip 2 -v", "--strip-components '3'", "-z"].map(strip_components);
        assert_eq!(counts, [1, 2, 3, 0]);
    }

    #[test]
    fn a_bundle_of_short_options_joins_ours() {
        let command = tar_command("xzf -v --exclude 'a b'", "/t".as_ref()).unwrap();
        assert_eq!(command, ["tar", "xvz", "--exclude", "a b", "-f", "/t"]);
    }
}
