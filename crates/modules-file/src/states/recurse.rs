//! `file.recurse`.

use rocksalt_core::{Args, Error, ErrorKind, IoContext, Map, Outcome, Result, State, StateCall, Value, map};

use super::clean::{self, Kept};
use super::directory::Directory;
use super::managed::{FileOptions, ManagedFile};
use super::manifest::{self, Manifest, Selection};
use super::symlink::Symlink;
use crate::check_command::CheckCommand;
use crate::home_path::HomePath;
use crate::mode::{FileMode, Mode};
use crate::owner::Owner;
use crate::{folders, tree};

/// Makes a folder hold the files of one under `salt://`.
#[derive(Args)]
pub struct Recurse {
    pub name: HomePath,
    /// A `salt://` folder, or a list of which the first that exists is used.
    pub source: Value,
    /// Remove what is neither in the source nor managed by a required state.
    #[arg(default)]
    clean: bool,
    /// In octal, or `keep` for each source's.
    pub file_mode: Option<FileMode>,
    /// The mode of folders that are made for links.
    sym_mode: Option<Mode>,
    /// Let a link replace a file.
    #[arg(default)]
    force_symlinks: bool,
    #[arg(flatten)]
    pub selection: Selection,
    #[arg(flatten)]
    pub options: FileOptions,
    /// Further variables for the templates.
    #[arg(kwargs)]
    pub kwargs: Map,
}

/// The returns of the steps, as one.
struct Summary<'a> {
    call: &'a StateCall<'a>,
    outcome: Outcome,
    sections: Vec<String>,
}

impl Summary<'_> {
    fn add(&mut self, path: &str, step: Result<Outcome>) -> Result<()> {
        let step = match step {
            Err(error) if error.kind() == ErrorKind::Pillar => return Err(error),
            Err(error) => {
                self.call.cx.report(error.diagnostic().clone().at(self.call.span("source")));
                Outcome::failure(error.message())
            }
            Ok(outcome) => outcome,
        };
        if step.result == Some(false) || self.outcome.result == Some(true) {
            self.outcome.result = step.result;
        }
        if step.result != Some(true) && !step.comment.is_empty() {
            self.sections.push(format!("#### {path} ####\n{}", step.comment));
        }
        if !step.changes.is_empty() {
            self.outcome.changes.insert(path, step.changes);
        }
        Ok(())
    }

    /// Clears the way for something of another kind, and says whether it is clear.
    fn evict(&mut self, path: &HomePath, preview: String, change: &str) -> Result<bool> {
        let step = match self.call.test {
            true => Ok(Outcome::pending(preview)),
            false => tree::remove(path).map(|_| Outcome::success("").changes(map! { "diff" => change })),
        };
        self.add(path.as_str(), step).map(|()| !self.call.test)
    }

    fn finish(self, name: &HomePath) -> Outcome {
        let comment = match self.sections.join("\n\n").trim() {
            _ if self.outcome.changes.is_empty() && self.outcome.result == Some(true) => {
                format!("The directory {name} is in the correct state")
            }
            "" => format!("Recursively updated {name}"),
            sections => sections.to_owned(),
        };
        Outcome { comment, ..self.outcome }
    }
}

impl State for Recurse {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, saltenv) = (&self.name, call.saltenv());
        Self::refuse_mode(&self.kwargs)?;
        let owner = self.options.ownership.resolve().require_known(call.test)?;
        name.require_absolute()?;
        let sources = manifest::existing_sources(call.cx, &self.source, saltenv)
            .map_err(|error| error.into_comment("Recurse failed: ").at(call.span("source")))?;
        if name.exists() && !name.is_dir() {
            return Err(Error::failed(format!("The path {name} exists and is not a directory")));
        }
        rocksalt_host::guarded::check(name).on(name)?;
        let manifest = self.selection.manifest(call.cx, name.as_str(), &sources, saltenv)?;
        if !call.test {
            folders::make(name, &owner, self.options.writing.dir_mode)?;
        }
        let mut summary = Summary { call, outcome: Outcome::success(""), sections: Vec::new() };
        self.make_folders(&manifest, &mut summary)?;
        self.make_files(&manifest, &owner, &mut summary)?;
        for (link, target) in &manifest.links {
            let state = Symlink::within_tree(link, target, &self.options.ownership, self.sym_mode, self.force_symlinks);
            summary.add(link, state.run(call))?;
        }
        if self.clean {
            self.clean_up(&manifest, &mut summary)?;
        }
        Ok(summary.finish(name))
    }
}

impl Recurse {
    pub fn refuse_mode(keywords: &Map) -> Result<()> {
        if keywords.contains_key("mode") {
            return Err(Error::failed(
                "'mode' is not allowed in 'file.recurse'. Please use 'file_mode' and 'dir_mode'.",
            ));
        }
        Ok(())
    }

    fn make_folders(&self, manifest: &Manifest, summary: &mut Summary<'_>) -> Result<()> {
        for folder in &manifest.folders {
            let path = HomePath::new(folder);
            if self.clean && path.exists() && !path.is_dir() {
                let preview = format!("Replacing {path} with a directory");
                if !summary.evict(&path, preview, "Replaced file with a directory")? {
                    continue;
                }
            }
            let state = Directory::within_tree(path, &self.options.ownership, self.options.writing.dir_mode);
            summary.add(folder, state.run(summary.call))?;
        }
        Ok(())
    }

    fn make_files(&self, manifest: &Manifest, owner: &Owner, summary: &mut Summary<'_>) -> Result<()> {
        let (call, mut options) = (summary.call, self.options.clone());
        options.writing.makedirs = true;
        let (mode, check) = (self.file_mode, &CheckCommand::default());
        let (template, options) = (&options.template_with::<Self>(call, self.kwargs.clone()), &options);
        for (file, source) in &manifest.files {
            let (name, source) = (&HomePath::new(file), &source.into());
            if self.clean && options.replace && name.is_dir() {
                let preview = format!("Replacing directory {name} with a file");
                if !summary.evict(name, preview, "Replaced directory with a new file")? {
                    continue;
                }
            }
            let state = ManagedFile { name, source, mode, attrs: None, owner, template, options, check };
            summary.add(file, state.run(call))?;
        }
        Ok(())
    }

    fn clean_up(&self, manifest: &Manifest, summary: &mut Summary<'_>) -> Result<()> {
        let mut kept = Kept::required_by(summary.call, &self.name)?;
        kept.extend(manifest.paths());
        let surplus = kept.surplus(&self.name, &self.selection.exclude_pat)?;
        if surplus.is_empty() {
            return Ok(());
        }
        if summary.call.test {
            let lines: Vec<_> = surplus.iter().map(|path| path.to_string_lossy()).collect();
            return summary.add("removed", Ok(Outcome::pending(lines.join("\n"))));
        }
        summary.outcome.changes.insert("removed", clean::sweep(&self.name, surplus)?);
        Ok(())
    }
}
