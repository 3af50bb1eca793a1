//! Adding, changing and removing apt's sources.

use std::path::{Path, PathBuf};

use rocksalt_core::args::given;
use rocksalt_core::{Diagnostic, Dispatch, Error, Map, Result, function, map};
use rocksalt_host::files;

use super::index::refresh_db;
use super::repos::{Named, Settings};
use super::sources::{Entry, Line, MAIN_LIST, PARTS, Source, SourceFile, Stanza, is_deb822};
use crate::failure::redact;

/// Adds the source with this line, or changes it to match. Returns it under its line.
#[function(lenient)]
pub fn mod_repo(cx: &dyn Dispatch, repo: &str, #[arg(flatten)] settings: Settings) -> Result<Map> {
    Ok(map! { repo => configure(cx, repo, settings)? })
}

pub fn configure(cx: &dyn Dispatch, repo: &str, mut settings: Settings) -> Result<Map> {
    let named = Named::parse(cx, repo, given(&settings.ppa_auth))?.ok_or_else(|| not_a_source(repo))?;
    match &named.ppa {
        Some(ppa) if ppa.has_own_tool(&settings) => {
            if named.describe(&SourceFile::all()?).is_empty() {
                ppa.add(cx)?;
            }
        }
        Some(ppa) => {
            ppa.complete(cx, &mut settings)?;
            write(cx, &named, &settings)?;
        }
        None => write(cx, &named, &settings)?,
    }
    if settings.refresh_db.unwrap_or(settings.refresh) {
        refresh_db(cx, 0.0, false, None)?;
    }
    Ok(named.describe(&SourceFile::all()?))
}

fn not_a_source(repo: &str) -> Error {
    Error::invocation(match redact(repo) {
        repo if repo.starts_with("ppa:") => format!("cannot parse \"ppa:\" style repo definitions: {repo}"),
        repo => format!("Name {repo} is not valid. This must be the complete repo entry as seen in the sources file"),
    })
}

/// Nothing is written until the entry is known to be sound and its key is in place.
fn write(cx: &dyn Dispatch, named: &Named, settings: &Settings) -> Result<()> {
    let mut files = SourceFile::all()?;
    let emptied = if settings.consolidate { consolidate(&mut files)? } else { Vec::new() };
    let target = given(&settings.file).map(|path| open(&mut files, Path::new(path))).transpose()?;
    if let Some(target) = target.filter(|_| settings.clean_file) {
        files[target].entries.clear();
    }
    let line = settings.applied_to(&named.line);
    let found = find(&files, target, named, &line);
    let has_trust = !line.signed_by().is_empty() || line.is_trusted() || settings.trusted() == Some(true);
    if found.is_none() && !has_trust && !settings.key.uses_apt_key() {
        return Err(Error::invocation("missing 'signedby' or 'trusted' option when apt-key is missing"));
    }
    let home = match target.or(found.map(|(file, _)| file)) {
        Some(home) => home,
        None => open(&mut files, Path::new(MAIN_LIST))?,
    };
    let old = found.map(|(file, index)| &files[file].entries[index]);
    let entry = match is_deb822(&files[home].path) {
        true => Entry::Stanza(stanza(old, named, &line, settings)),
        false => one_line(old, line.clone(), settings)?,
    };
    warn_of_unwritten(cx, &entry, &line, settings);
    match found {
        Some((file, index)) if file == home => files[file].entries[index] = entry,
        elsewhere => {
            if let Some((file, index)) = elsewhere {
                files[file].remove(index);
            }
            files[home].push(entry);
        }
    }
    settings.key.install(cx, line.signed_by(), &settings.saltenv)?;
    // The new home first: a crash in between leaves a source twice, rather than not at all.
    files.swap(0, home);
    files.iter().try_for_each(SourceFile::save)?;
    files
        .iter()
        .filter(|file| emptied.contains(&file.path) && !file.has_sources())
        .try_for_each(|file| files::remove(&file.path))
}

/// The index of the file at `path`, which is read if apt does not read it.
fn open(files: &mut Vec<SourceFile>, path: &Path) -> Result<usize> {
    if let Some(known) = files.iter().position(|file| file.path == path) {
        return Ok(known);
    }
    files.push(SourceFile::read(path)?);
    Ok(files.len() - 1)
}

/// The file and the place of the entry to change. One in the target file comes first.
fn find(files: &[SourceFile], target: Option<usize>, named: &Named, wanted: &Line) -> Option<(usize, usize)> {
    let is_meant = |source: Source| {
        let shares_comp =
            source.comps.iter().any(|comp| wanted.comps.contains(comp) || named.line.comps.contains(comp));
        [&named.line.dist, &wanted.dist].iter().any(|dist| named.is_in(&source, &wanted.kind, dist))
            && (shares_comp || source.comps.is_empty() || source.architectures != wanted.architectures())
    };
    // A stanza says more than a line can, so it never moves to a list.
    let can_move =
        |file: &usize| target.is_none_or(|target| is_deb822(&files[target].path) || !is_deb822(&files[*file].path));
    let mut candidates = target.into_iter().chain((0..files.len()).filter(can_move));
    candidates.find_map(|file| {
        Some((file, files[file].entries.iter().position(|entry| entry.source().is_some_and(is_meant))?))
    })
}

fn one_line(old: Option<&Entry>, mut line: Line, settings: &Settings) -> Result<Entry> {
    let old = old.and_then(|old| if let Entry::Line(line, text) = old { Some((line, text)) } else { None });
    if let Some((old, _)) = old {
        line.comment.clone_from(&old.comment);
        line.disabled = settings.disabled().unwrap_or(old.disabled);
    }
    let inherited = old.is_some_and(|(old, _)| old.is_trusted()) && line.option("trusted").is_none();
    if let Some(trusted) = settings.trusted().or(inherited.then_some(true)) {
        line.set_option("trusted", if trusted { "yes" } else { "" });
    }
    line.comment = settings.comment().unwrap_or(line.comment).replace(['\r', '\n'], " ");
    if Line::parse(&line.to_string()).is_none() {
        return Err(not_a_source(&line.to_string()));
    }
    Ok(match old {
        Some((old, text)) if *old == line => Entry::Line(line, text.clone()),
        _ => Entry::line(line),
    })
}

fn stanza(old: Option<&Entry>, named: &Named, line: &Line, settings: &Settings) -> Stanza {
    let (mut stanza, is_new) = match old {
        Some(Entry::Stanza(old)) => (old.clone(), false),
        _ => (Stanza::outline(line), true),
    };
    let respelt = stanza.words("URIs").into_iter().map(|uri| if named.is_at(&uri) { line.uri.clone() } else { uri });
    stanza.set("URIs", given(&settings.uri).unwrap_or(&respelt.collect::<Vec<_>>().join(" ")));
    if let Some(dist) = given(&settings.dist) {
        stanza.set("Suites", dist);
    }
    settings.apply_lists(&mut stanza);
    stanza.set("Components", &line.comps.join(" "));
    if let Some(trusted) = settings.trusted().or(line.is_trusted().then_some(true)) {
        stanza.set("Trusted", if trusted { "yes" } else { "no" });
    }
    if let Some(disabled) = settings.disabled().or(is_new.then_some(line.disabled)) {
        stanza.set_disabled(disabled);
    }
    // A line has no way to repeat a key that is written into the stanza.
    if !line.signed_by().is_empty() || !stanza.get("Signed-By").is_some_and(|key| key.contains('\n')) {
        stanza.set("Signed-By", line.signed_by());
    }
    stanza.set("Architectures", &line.architectures().join(" "));
    if let Some(comment) = settings.comment() {
        stanza.set_comment(&comment);
    }
    stanza
}

/// Names the settings that Salt, too, leaves out of the source.
fn warn_of_unwritten(cx: &dyn Dispatch, entry: &Entry, line: &Line, settings: &Settings) {
    let is_line = matches!(entry, Entry::Line(..));
    let settings = [
        ("signedby", given(&settings.signedby).is_some_and(|path| path != line.signed_by())),
        ("uri", is_line && given(&settings.uri).is_some_and(|uri| uri != line.uri)),
        ("uris", is_line && settings.uris.is_some()),
        ("suites", is_line && settings.suites.is_some()),
        ("types", is_line && settings.types.is_some()),
    ];
    for (key, _) in settings.into_iter().filter(|(_, unwritten)| *unwritten) {
        let warning = Diagnostic::warning("unread-argument", format!("`{key}` is not written to the source"));
        cx.report(warning.hint("say it in the repository's line"));
    }
}

/// Moves every one-line source to the main list, and joins those that differ only in components.
/// Returns the files that they came from.
fn consolidate(files: &mut Vec<SourceFile>) -> Result<Vec<PathBuf>> {
    let (main, mut emptied) = (open(files, Path::new(MAIN_LIST))?, Vec::new());
    let mut merged = Vec::<Entry>::new();
    for index in [main].into_iter().chain((0..files.len()).filter(|index| *index != main)) {
        let file = &mut files[index];
        if index != main && (is_deb822(&file.path) || !file.has_sources()) {
            continue;
        }
        emptied.extend((index != main).then(|| file.path.clone()));
        std::mem::take(&mut file.entries).into_iter().for_each(|entry| merge(&mut merged, entry));
    }
    merged.into_iter().for_each(|entry| files[main].push(entry));
    Ok(emptied)
}

fn merge(merged: &mut Vec<Entry>, entry: Entry) {
    let bare = |line: &Line| Line { comps: Vec::new(), comment: String::new(), ..line.clone() };
    for known in merged.iter_mut() {
        if let (Entry::Line(twin, _), Entry::Line(line, _)) = (&*known, &entry)
            && bare(twin) == bare(line)
        {
            let comps = twin.comps.iter().chain(line.comps.iter().filter(|comp| !twin.comps.contains(comp)));
            *known = Entry::line(Line { comps: comps.cloned().collect(), ..twin.clone() });
            return;
        }
    }
    merged.push(entry);
}

/// Takes this line's components out of the sources, and a file of `sources.list.d` that has none left.
#[function(lenient)]
pub fn del_repo(cx: &dyn Dispatch, repo: &str, #[arg(keyword)] ppa_auth: Option<String>) -> Result<String> {
    let (shown, mut report) = (redact(repo), String::new());
    let missing = || Error::command(format!("Repo {shown} doesn't exist in the sources.list(s)"));
    let named = Named::parse(cx, repo, given(&ppa_auth))?.ok_or_else(missing)?;
    for mut file in SourceFile::all()? {
        if !subtract(&mut file, &named) {
            continue;
        }
        let path = file.path.display();
        if file.path.starts_with(PARTS) && !file.has_sources() {
            files::remove(&file.path)?;
            report += &format!("File {path} containing repo '{shown}' has been removed.");
        } else {
            file.save()?;
            report += &format!("Repo '{shown}' has been removed from {path}.\n");
        }
    }
    if report.is_empty() {
        return Err(missing());
    }
    refresh_db(cx, 0.0, false, None)?;
    Ok(report)
}

/// Returns whether the file had the repository.
fn subtract(file: &mut SourceFile, named: &Named) -> bool {
    let Line { kind, dist, comps, .. } = &named.line;
    let mut found = false;
    for index in (0..file.entries.len()).rev() {
        let Some(mut source) = file.entries[index].source() else { continue };
        let is_meant = (named.is_in(&source, kind, dist) && named.has_architectures_of(&source))
            || (named.ppa.is_some() && named.is_in(&source, "deb-src", dist));
        let had = source.comps.len();
        source.comps.retain(|comp| !comps.contains(comp));
        if !is_meant || (source.comps.len() == had && had + comps.len() > 0) {
            continue;
        }
        found = true;
        source.suites.retain(|suite| suite != dist);
        match &mut file.entries[index] {
            Entry::Line(line, _) if !source.comps.is_empty() => {
                file.entries[index] = Entry::line(Line { comps: source.comps, ..line.clone() });
            }
            Entry::Stanza(stanza) if !source.comps.is_empty() => stanza.set("Components", &source.comps.join(" ")),
            Entry::Stanza(stanza) if !source.suites.is_empty() => stanza.set("Suites", &source.suites.join(" ")),
            _ => file.remove(index),
        }
    }
    found
}
