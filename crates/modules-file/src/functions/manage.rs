//! The steps of `file.managed`, as functions that users' own modules and other states call.

use std::path::{Path, PathBuf};

use rocksalt_core::url::redact;
use rocksalt_core::{
    Args, Dispatch, Error, ErrorKind, FromValue, IoContext, List, Map, Outcome, Result, Source, Value, function, list,
    map,
};

use super::as_return;
use crate::check_command::CheckCommand;
use crate::checksum::{Checksum, hash_file};
use crate::content::Content;
use crate::diff::{self, Diff, DiffOptions, Ignoring};
use crate::encoding::Encoding;
use crate::home_path::HomePath;
use crate::install::{Existing, Install, Origin, Writing};
use crate::mode::Mode;
use crate::owner::{Owner, WindowsOnly, group_name, user_name};
use crate::permissions::{self, Permissions, Status};
use crate::selinux::Label;
use crate::signature::{Fetching, Signatures};
use crate::source::{self, Address, Request, Verification};
use crate::template::Template;

/// Starts the name of a rendered template that `get_managed` hands out, and `manage_file` removes.
const TEMPORARY: &str = "__salt.tmp.";

fn tuple(items: List) -> Value {
    Value::Tuple(items)
}

/// The four arguments that all these functions have in a row.
#[derive(Args)]
pub struct Wanted {
    user: Value,
    group: Value,
    mode: Option<Mode>,
    attrs: Option<String>,
}

impl Wanted {
    fn permissions(&self, label: Label) -> Permissions {
        Permissions { owner: Owner::new(&self.user, &self.group), mode: self.mode, attrs: self.attrs.clone(), label }
    }
}

/// The return that a caller has begun, or a fresh one.
fn begun(ret: &Value) -> Outcome {
    let mut extra = ret.as_map().cloned().unwrap_or_default();
    let result = extra.remove("result").map_or(Some(true), |result| result.as_bool());
    let comment = extra.remove("comment").and_then(|text| String::from_value(&text)).unwrap_or_default();
    let changes = extra.remove("changes").and_then(|changes| Map::from_value(&changes)).unwrap_or_default();
    Outcome { result, comment, changes, extra }
}

/// The first of a list of sources that exists, with its hash.
#[function]
pub fn source_list(cx: &dyn Dispatch, source: &Value, source_hash: &Value, saltenv: &str) -> Result<Value> {
    source::choose(cx, source, source_hash, saltenv).map(|(source, hash)| tuple(list![source, hash]))
}

/// Renders text as a template.
#[function]
pub fn apply_template_on_contents(
    cx: &dyn Dispatch,
    contents: &str,
    #[arg(flatten)] template: Template,
    saltenv: &str,
) -> Result<Value> {
    match template.render(cx, Source::secret("<contents>", contents), saltenv, None, Map::new()) {
        Err(error) if error.kind() == ErrorKind::Failed => {
            Ok(map! { "result" => false, "comment" => error.message() }.into())
        }
        rendered => Ok(rendered?.text().into()),
    }
}

/// Finds a source and renders it. Returns a local file (or `''` for a plain one under `salt://`), its
/// checksum, and a comment that is empty unless something failed.
#[function]
pub fn get_managed(
    cx: &dyn Dispatch,
    name: &HomePath,
    template: Value,
    source: Option<String>,
    source_hash: Value,
    source_hash_name: Option<String>,
    #[arg(flatten)] wanted: Wanted,
    saltenv: &str,
    context: Value,
    defaults: Value,
    #[arg(default)] skip_verify: bool,
    #[arg(default = true)] verify_ssl: bool,
    #[arg(default)] use_etag: bool,
    #[arg(flatten)] signatures: Signatures,
    #[arg(kwargs)] variables: Map,
) -> Result<Value> {
    let Some(source) = source.as_deref().filter(|source| !source.is_empty()) else {
        return Ok(tuple(list!["", Map::new(), ""]));
    };
    let verification = &Verification { source_hash, source_hash_name, skip_verify, verify_ssl, use_etag, signatures };
    let request = Request { cx, name, source, saltenv, verification };
    let template = Template { template, context, defaults }.with_variables(variables);
    let fetched =
        request.checksum().and_then(|sum| request.fetch(sum, &template, &wanted.permissions(Label::default())));
    let (path, checksum) = match fetched {
        Err(error) if error.kind() == ErrorKind::Failed => return Ok(tuple(list!["", Map::new(), error.message()])),
        Err(error) => return Err(error),
        Ok((Content::File(path), Origin::Source { checksum, .. })) => (path, checksum),
        Ok((rendered, _)) => (hand_out(&rendered)?, None),
    };
    let checksum = match checksum {
        Some(checksum) => checksum,
        None => Checksum { algorithm: "sha256".into(), digest: hash_file(&path, "sha256")? },
    };
    let stays_on_the_server = matches!(request.address(), Address::Salt(_)) && template.engine().is_none();
    Ok(tuple(list![if stays_on_the_server { PathBuf::new() } else { path }, checksum, ""]))
}

fn hand_out(content: &Content) -> Result<PathBuf> {
    let (mut file, path) = tempfile::Builder::new().prefix(TEMPORARY).tempfile().on(std::env::temp_dir())?.into_parts();
    content.write_to(&mut file, &path)?;
    path.keep().on(std::env::temp_dir())
}

/// Sets a file's owner, mode, attributes and label. Returns `ret` with the changes, and what was found.
#[function]
pub fn check_perms(
    cx: &dyn Dispatch,
    name: &HomePath,
    ret: &Value,
    #[arg(flatten)] wanted: Wanted,
    #[arg(default)] follow_symlinks: bool,
    #[arg(flatten)] label: Label,
) -> Result<Value> {
    let (found, permissions) = (permissions::metadata(name, follow_symlinks)?, wanted.permissions(label));
    let (status, test, mut outcome) = (Status::from(&found), cx.opts().flag("test"), begun(ret));
    let spelt =
        |given: &Value, id: u32, name: fn(u32) -> Value| if given.as_int().is_some() { id.into() } else { name(id) };
    let mut before = map! {
        "luser" => spelt(&wanted.user, status.uid, user_name),
        "lgroup" => spelt(&wanted.group, status.gid, group_name),
        "lmode" => Mode::of(&found),
    };
    before.extend(
        permissions
            .drift(status)
            .iter()
            .filter(|(key, _)| !test || **key != "mode")
            .map(|(key, it)| (format!("c{key}"), it)),
    );
    permissions.enforce_on(cx, (name, follow_symlinks), &found, test, &mut outcome)?;
    Ok(tuple(list![as_return(name, outcome), before]))
}

/// The leading arguments of the two functions that predict what `file.managed` would change.
#[derive(Args)]
pub struct Prediction {
    name: HomePath,
    source: Value,
    source_hash: Value,
    source_hash_name: Option<String>,
    #[arg(flatten)]
    wanted: Wanted,
    #[arg(flatten)]
    template: Template,
    saltenv: String,
    #[arg(default)]
    contents: Value,
    #[arg(default)]
    skip_verify: bool,
}

/// What only some callers of those functions give.
#[derive(Args, Default)]
pub struct Refinements {
    #[arg(default)]
    keep_mode: bool,
    #[arg(flatten)]
    label: Label,
    #[arg(default = true)]
    verify_ssl: bool,
    /// Has no effect: links are followed.
    _follow_symlinks: Option<Value>,
    #[arg(flatten)]
    ignoring: Ignoring,
    #[arg(default)]
    new_file_diff: bool,
    #[arg(flatten)]
    signatures: Signatures,
}

impl Refinements {
    /// Whether the content changes in more than what is ignored, and all the changes.
    fn compare(
        &self,
        cx: &dyn Dispatch,
        name: &HomePath,
        (content, origin): (Content, Origin),
        permissions: Permissions,
    ) -> Result<(bool, Map)> {
        let diff =
            DiffOptions { show_changes: true, new_file_diff: self.new_file_diff, ignoring: self.ignoring.clone() };
        let writing = &Writing { follow_symlinks: true, diff, ..Writing::default() };
        let plan = Install { name, content, origin, permissions, writing }.compare(cx, Existing::at(name))?;
        Ok((plan.is_significant(), plan.preview(cx)?))
    }

    fn as_return(&self, (significant, changes): (bool, Map)) -> Value {
        if self.ignoring.is_active() { tuple(list![significant, changes]) } else { changes.into() }
    }
}

impl Prediction {
    fn changes(self, cx: &dyn Dispatch, refinements: &Refinements, variables: Map) -> Result<(bool, Map)> {
        let Self { ref name, ref saltenv, source_hash_name, skip_verify, .. } = self;
        let (source, source_hash) = source::choose(cx, &self.source, &self.source_hash, saltenv)?;
        let mut permissions = self.wanted.permissions(refinements.label.clone());
        let content = match source.as_str().filter(|source| !source.is_empty() && self.contents.is_none()) {
            None => inline(&self.contents, &Encoding::default())?,
            Some(source) => {
                let (verify_ssl, signatures) = (refinements.verify_ssl, refinements.signatures.clone());
                let use_etag = variables.flag("use_etag");
                let verification =
                    &Verification { source_hash, source_hash_name, skip_verify, verify_ssl, use_etag, signatures };
                let request = Request { cx, name, source, saltenv, verification };
                let content =
                    request.fetch(request.checksum()?, &self.template.with_variables(variables), &permissions)?;
                if refinements.keep_mode {
                    permissions.mode = request.mode()?;
                }
                content
            }
        };
        refinements.compare(cx, name, content, permissions)
    }
}

fn inline(contents: &Value, encoding: &Encoding) -> Result<(Content, Origin)> {
    Ok(if contents.is_none() {
        (Content::EMPTY, Origin::Nothing)
    } else {
        (encoding.content_of(contents)?, Origin::Inline)
    })
}

/// Salt returns a source that can't be had as `(False, comment)`.
fn or_verdict(returned: Result<Value>) -> Result<Value> {
    returned.or_else(|error| {
        if error.kind() == ErrorKind::Failed { Ok(tuple(list![false, error.message()])) } else { Err(error) }
    })
}

/// Predicts what `file.managed` would change, as a result and a comment.
#[function]
pub fn check_managed(
    cx: &dyn Dispatch,
    #[arg(flatten)] prediction: Prediction,
    #[arg(flatten)] label: Label,
    _follow_symlinks: Option<Value>,
    #[arg(kwargs)] variables: Map,
) -> Result<Value> {
    let (name, refinements) = (prediction.name.clone(), Refinements { label, ..Refinements::from_map(&variables)? });
    or_verdict(prediction.changes(cx, &refinements, variables).map(|(_, mut changes)| {
        // Salt takes whatever is in the temporary folder for a draft, whose owner and mode don't matter.
        changes.retain(|key, _| {
            !name.starts_with(std::env::temp_dir()) || !matches!(key.as_str(), Some("user" | "group" | "mode"))
        });
        let lines: String = changes.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        tuple(match lines.is_empty() {
            true => list![true, format!("The file {name} is in the correct state")],
            false => list![(), format!("The following values are set to be changed:\n{lines}")],
        })
    }))
}

/// Predicts the changes of `file.managed`.
#[function]
pub fn check_managed_changes(
    cx: &dyn Dispatch,
    #[arg(flatten)] prediction: Prediction,
    #[arg(flatten)] refinements: Refinements,
    #[arg(kwargs)] variables: Map,
) -> Result<Value> {
    or_verdict(prediction.changes(cx, &refinements, variables).map(|changes| refinements.as_return(changes)))
}

/// The file that `get_managed` returned, or else the source's own.
fn fetched(cx: &dyn Dispatch, sfn: &str, source: &str, saltenv: &str, verify_ssl: bool) -> Result<Option<PathBuf>> {
    match (sfn, source) {
        ("", "") => Ok(None),
        ("", source) => Address::parse(source).local_copy(cx, saltenv, map! { "verify_ssl" => verify_ssl }),
        (sfn, _) => Ok(Some(sfn.into())),
    }
}

/// Compares a file with what `get_managed` returned, or with `contents`.
#[function]
pub fn check_file_meta(
    cx: &dyn Dispatch,
    name: &HomePath,
    #[arg(default)] sfn: &str,
    #[arg(default)] source: &str,
    source_sum: &Value,
    #[arg(flatten)] wanted: Wanted,
    saltenv: &str,
    #[arg(default)] contents: &Value,
    #[arg(flatten)] label: Label,
    #[arg(default = true)] verify_ssl: bool,
    _follow_symlinks: Option<Value>,
    #[arg(flatten)] ignoring: Ignoring,
    #[arg(default)] new_file_diff: bool,
) -> Result<Value> {
    let refinements = Refinements { ignoring, new_file_diff, ..Refinements::default() };
    let differs = contents.is_none() && Checksum::from_sum(source_sum).is_some_and(|checksum| !checksum.fits(name));
    let file = if differs { fetched(cx, sfn, source, saltenv, verify_ssl)? } else { None };
    let only_the_sum_is_known = differs && file.is_none() && name.exists();
    let content =
        file.map_or_else(|| inline(contents, &Encoding::default()), |file| Ok((Content::File(file), Origin::Inline)))?;
    let (significant, mut changes) = refinements.compare(cx, name, content, wanted.permissions(label))?;
    changes.extend(only_the_sum_is_known.then_some(("sum", "Checksum differs")));
    Ok(refinements.as_return((significant, changes)))
}

/// Writes a file from what `get_managed` returned, or from `contents`, and returns `ret` with the changes.
#[function(lenient)]
pub fn manage_file(
    cx: &dyn Dispatch,
    name: &HomePath,
    #[arg(default)] sfn: &str,
    ret: &Value,
    #[arg(default)] source: &str,
    source_sum: &Value,
    #[arg(flatten)] wanted: Wanted,
    saltenv: &str,
    backup: Value,
    #[arg(default)] makedirs: bool,
    _template: Option<Value>,
    #[arg(default = true)] show_changes: bool,
    #[arg(default)] contents: &Value,
    dir_mode: Option<Mode>,
    #[arg(default = true)] follow_symlinks: bool,
    #[arg(default)] skip_verify: bool,
    #[arg(default)] keep_mode: bool,
    #[arg(flatten)] encoding: Encoding,
    #[arg(flatten)] label: Label,
    #[arg(default = true)] verify_ssl: bool,
    #[arg(default)] use_etag: bool,
    #[arg(flatten)] signatures: Signatures,
    #[arg(flatten)] ignoring: Ignoring,
    #[arg(default)] new_file_diff: bool,
    #[arg(flatten)] _windows: WindowsOnly,
) -> Result<Map> {
    let diff = DiffOptions { show_changes, new_file_diff, ignoring };
    let writing = &Writing { makedirs, dir_mode, backup, follow_symlinks, diff };
    let (mut permissions, address) = (wanted.permissions(label), Address::parse(source));
    if keep_mode && !matches!(address, Address::Remote(_)) {
        let original = address.local_copy(cx, saltenv, Map::new())?.and_then(|path| path.metadata().ok());
        permissions.mode = original.as_ref().map(Mode::of).or(permissions.mode);
    }
    let install = || {
        let (content, origin) = if contents.is_none() && !source.is_empty() {
            let missing = || Error::failed(format!("Source file '{}' not found", redact(source)));
            let file = fetched(cx, sfn, source, saltenv, verify_ssl)?.ok_or_else(missing)?;
            let is_checked = !skip_verify && !use_etag && !matches!(address, Address::Salt(_));
            let checksum = Checksum::from_sum(source_sum).filter(|_| is_checked);
            (Content::File(file), Origin::Source { address: redact(source), checksum })
        } else {
            inline(contents, &encoding)?
        };
        permissions.owner.clone().require_known(false)?;
        let plan = Install { name, content, origin, permissions, writing }.compare(cx, Existing::at(name))?;
        plan.check_signature(Fetching { cx, saltenv, verify_ssl }, &signatures)?;
        plan.apply(cx, &CheckCommand::default())
    };
    let installed = install();
    if Path::new(sfn).strip_prefix(std::env::temp_dir()).is_ok_and(|rest| rest.to_string_lossy().starts_with(TEMPORARY))
    {
        std::fs::remove_file(sfn).on(sfn)?;
    }
    let installed = installed
        .or_else(|it| if it.kind() == ErrorKind::Failed { Ok(Outcome::failure(it.message())) } else { Err(it) })?;
    let mut outcome = begun(ret);
    outcome.changes.update(&installed.changes);
    outcome.extra.update(&installed.extra);
    let result = if installed.result == Some(false) { installed.result } else { outcome.result };
    Ok(as_return(name, Outcome { result, comment: installed.comment, ..outcome }))
}

/// The unified diff of two files, each of which may be local, under `salt://` or on a server.
#[function]
pub fn get_diff(
    cx: &dyn Dispatch,
    file1: &str,
    file2: &str,
    #[arg(default = "base")] saltenv: &str,
    #[arg(default = true)] show_filenames: bool,
    #[arg(default = true)] show_changes: bool,
    /// Heed the setting `obfuscate_templates`.
    #[arg(default)]
    template: bool,
    source_hash_file1: Option<String>,
    source_hash_file2: Option<String>,
    #[arg(flatten)] ignoring: Ignoring,
) -> Result<Value> {
    let locate = |file: &str, hash: Option<String>| {
        let failed = || {
            Error::command("Failed to cache one or more files")
                .with_info(list![format!("File {} not found", redact(file))])
        };
        Address::parse(file).local_copy(cx, saltenv, map! { "source_hash" => hash })?.ok_or_else(failed)
    };
    let (old, new) = (locate(file1, source_hash_file1)?, locate(file2, source_hash_file2)?);
    let names = [&old, &new].map(|path| if show_filenames { path.to_string_lossy() } else { "".into() });
    let (before, after) = (Content::File(old.clone()), Content::File(new.clone()));
    let diff = if after.is_in(&old, old.metadata().on(&old)?.len())? {
        Diff { text: String::new(), significant: false }
    } else if let Some(cover) = diff::cover(cx, template, show_changes)? {
        Diff::described(cover)
    } else {
        ignoring.diff(&before, &after, [&names[0], &names[1]])?
    };
    Ok(if ignoring.is_active() { tuple(list![diff.significant, diff.text]) } else { diff.text.into() })
}
