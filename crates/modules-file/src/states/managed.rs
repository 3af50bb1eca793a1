//! `file.managed`.

use rocksalt_core::{Args, Error, ErrorKind, FromValue, Map, Outcome, Result, State, StateCall, Value, accumulator};

use super::inline::Inline;
use super::unable_to_manage;
use crate::check_command::CheckCommand;
use crate::content::Content;
use crate::home_path::HomePath;
use crate::install::{Existing, Install, Origin, Writing};
use crate::mode::{FileMode, Mode};
use crate::owner::{Owner, Ownership, WindowsOnly};
use crate::permissions::{self, Permissions};
use crate::selinux::Label;
use crate::signature::Fetching;
use crate::source::{self, Address, Request, Verification};
use crate::template::Template;

/// Makes a file have a content, an owner and a mode.
#[derive(Args)]
pub struct Managed {
    pub name: HomePath,
    /// A `salt://` or web address or a local path, or a list of which the first that exists is used.
    #[arg(default)]
    pub source: Value,
    /// In octal, or `keep` for the source's.
    pub mode: Option<FileMode>,
    /// The letters of `chattr`.
    pub attrs: Option<String>,
    #[arg(flatten)]
    pub options: FileOptions,
    #[arg(flatten)]
    pub check: CheckCommand,
    /// Further variables for the template.
    #[arg(kwargs)]
    pub kwargs: Map,
}

/// What `file.managed` is told of one file, and `file.recurse` of each.
#[derive(Args, Clone)]
pub struct FileOptions {
    #[arg(flatten)]
    pub ownership: Ownership,
    /// Change the content of a file that exists.
    #[arg(default = true)]
    pub replace: bool,
    /// Make the file if it is missing.
    #[arg(default = true)]
    create: bool,
    /// Whether the cache is to hold the source afterwards. By default only downloads are kept.
    keep_source: Option<bool>,
    /// `seuser`, `serole`, `setype` and `serange`.
    #[arg(default)]
    selinux: Map,
    #[arg(flatten)]
    pub template: Template,
    #[arg(flatten)]
    pub inline: Inline,
    #[arg(flatten)]
    pub verification: Verification,
    #[arg(flatten)]
    pub writing: Writing,
    #[arg(flatten)]
    _windows: WindowsOnly,
    /// Has no effect.
    _env: Option<Value>,
}

impl FileOptions {
    /// The template of a source, which sees the unknown keywords. Without one, each is warned of.
    pub fn template_with<S: Args>(&self, call: &StateCall<'_>, keywords: Map) -> Template {
        if self.template.engine().is_none() || self.inline.count() > 0 {
            keywords.keys().filter(|key| **key != "file_mode").for_each(|key| call.warn_unread::<S>(key));
        }
        self.template.with_variables(keywords)
    }
}

impl State for Managed {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, source, mode, attrs, options, check, kwargs } = self;
        let (owner, template) = (&options.ownership.resolve(), &options.template_with::<Self>(call, kwargs.clone()));
        // With no source, there is no template to read them either.
        let unread = kwargs.keys().filter(|key| !source.is_truthy() && **key != "file_mode");
        unread.for_each(|key| call.warn_unread::<Self>(key));
        call.cx.heed_strictness()?;
        let outcome =
            ManagedFile { name, source, mode: *mode, attrs: attrs.as_deref(), owner, template, options, check }
                .run(call)?;
        if kwargs.contains_key("file_mode") {
            let warning =
                "The 'file_mode' argument will be ignored.  Please use 'mode' instead to set file permissions.";
            return Ok(outcome.warning(warning));
        }
        Ok(outcome)
    }
}

/// One file to manage.
pub struct ManagedFile<'a> {
    pub name: &'a HomePath,
    pub source: &'a Value,
    pub mode: Option<FileMode>,
    pub attrs: Option<&'a str>,
    pub owner: &'a Owner,
    pub template: &'a Template,
    pub options: &'a FileOptions,
    pub check: &'a CheckCommand,
}

impl ManagedFile<'_> {
    pub fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { name, options, .. } = *self;
        self.validate()?;
        let inline = options.inline.content(call, &options.template)?;
        let existing = Existing::at(name);
        if !options.create && !existing.file.as_ref().is_some_and(|file| file.is_file()) {
            return Ok(Outcome::success(format!("File {name} is not present and is not set for creation")));
        }
        let permissions = self.permissions(call.test)?;
        name.require_absolute()?;
        if existing.file.as_ref().is_some_and(|file| file.is_dir()) {
            return Err(Error::failed(format!("Specified target {name} is a directory")));
        }
        options.template.validate()?;
        let has_content = self.source.is_truthy() || options.inline.count() > 0;
        if existing.file.is_some() && !(options.replace && has_content) {
            return self.set_permissions(call, &permissions);
        }
        match inline {
            Some(content) => self.install(call, (content, Origin::Inline), permissions, existing),
            None if self.source.is_truthy() => self.install_source(call, permissions, existing),
            None => self.install(call, (Content::EMPTY, Origin::Nothing), permissions, existing),
        }
    }

    pub fn validate(&self) -> Result<()> {
        const WAYS: &str = "in combination with 'contents', 'contents_pillar', or 'contents_grains'";
        let complaint = match self.options.inline.count() {
            _ if self.name.as_str().is_empty() => "Destination file name is required".into(),
            1.. if self.source.is_truthy() => format!("'source' cannot be used {WAYS}"),
            1.. if self.mode == Some(FileMode::Keep) => format!("Mode preservation cannot be used {WAYS}"),
            2.. => "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted".into(),
            _ => return Ok(()),
        };
        Err(Error::failed(complaint))
    }

    fn permissions(&self, test: bool) -> Result<Permissions> {
        Ok(Permissions {
            owner: self.owner.clone().require_known(test)?,
            mode: self.mode.and_then(FileMode::exact),
            attrs: self.attrs.map(String::from),
            label: Label::from_map(&self.options.selinux)?,
        })
    }

    /// For a file whose content is to stay.
    fn set_permissions(&self, call: &StateCall<'_>, permissions: &Permissions) -> Result<Outcome> {
        let (name, mut outcome) = (self.name, Outcome::success(""));
        let follow = self.options.writing.follow_symlinks;
        let found = permissions::metadata(name, follow)?;
        permissions.enforce_on(call.cx, (name, follow), &found, call.test, &mut outcome)?;
        match (permissions.mode, Mode::of(&found)) {
            (Some(wanted), found) if call.test && wanted != found => {
                outcome.comment =
                    format!("File {name} will be updated with permissions {wanted} from its current state of {found}");
            }
            _ if call.test => outcome.comment = format!("File {name} not updated"),
            _ if outcome.changes.is_empty() && outcome.result == Some(true) => {
                outcome.comment = format!("File {name} exists with proper permissions. No changes made.");
            }
            _ => {}
        }
        Ok(outcome)
    }

    fn install_source(
        &self,
        call: &StateCall<'_>,
        mut permissions: Permissions,
        existing: Existing,
    ) -> Result<Outcome> {
        let (&Self { name, options, .. }, cx, saltenv) = (self, call.cx, call.saltenv());
        let unable = |error: Error| match error.kind() {
            ErrorKind::Failed if !call.test => error.into_comment("Unable to manage file: ").at(call.span("source")),
            _ => unable_to_manage(error).at(call.span("source")),
        };
        let (source, source_hash) =
            source::choose(cx, self.source, &options.verification.source_hash, saltenv).map_err(unable)?;
        let source = &String::from_value(&source).ok_or_else(|| unable(Error::command("'source' must be a string")))?;
        let verification = &Verification { source_hash, ..options.verification.clone() };
        let request = Request { cx, name, source, saltenv, verification };
        let checksum = request.checksum().map_err(unable)?;
        let is_download = matches!(request.address(), Address::Remote(_));
        let is_current = || checksum.as_ref().is_some_and(|checksum| name.is_file() && checksum.fits(name));
        if is_download && self.template.engine().is_none() && is_current() {
            return self.set_permissions(call, &permissions);
        }
        let accumulated = accumulator::variable(cx, name.as_str()).map(|chunks| ("accumulator", chunks));
        let template = self.template.with_variables(accumulated.into_iter().collect());
        let fetched = request.fetch(checksum, &template, &permissions).map_err(unable)?;
        if self.mode == Some(FileMode::Keep) {
            permissions.mode = request.mode()?;
        }
        let outcome = self.install(call, fetched, permissions, existing);
        if let Some(keep) = options.keep_source.filter(|_| !call.test) {
            request.settle_cache(keep)?;
        }
        outcome
    }

    fn install(
        &self,
        call: &StateCall<'_>,
        (content, origin): (Content, Origin),
        permissions: Permissions,
        existing: Existing,
    ) -> Result<Outcome> {
        let (name, writing) = (self.name, &self.options.writing);
        let install = Install { name, content, origin, permissions, writing };
        let plan = install.compare(call.cx, existing).map_err(unable_to_manage)?;
        if !call.test {
            let Verification { signatures, verify_ssl, .. } = &self.options.verification;
            plan.check_signature(
                Fetching { cx: call.cx, saltenv: call.saltenv(), verify_ssl: *verify_ssl },
                signatures,
            )?;
            return plan.apply(call.cx, self.check).map_err(unable_to_manage);
        }
        let changes = plan.preview(call.cx).map_err(unable_to_manage)?;
        if changes.is_empty() {
            return Ok(Outcome::success(format!("The file {name} is in the correct state")));
        }
        let caveat = "Note: No changes made, actual changes may\nbe different due to other states.";
        let preview = Outcome::pending(format!("The file {name} is set to be changed\n{caveat}")).changes(changes);
        Ok(plan.mute(preview, plan.is_significant()))
    }
}
