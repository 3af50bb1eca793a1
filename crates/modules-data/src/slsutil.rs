//! The `slsutil` module: helpers for templates.

use std::path::Path;
use std::sync::Arc;

use rocksalt_core::merge::{self, Strategy, deep_copy};
use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::url::SaltUrl;
use rocksalt_core::{Args, Diagnostic, Dispatch, Error, Map, Module, Result, Source, Value, args, function};
use rocksalt_pycompat::{MAX_WIDTH, path, text, textwrap};

use crate::serializers::{DESERIALIZE, SERIALIZE};
use crate::type_error;

pub static MODULE: Module = Module {
    functions: &[
        UPDATE,
        MERGE,
        MERGE_ALL,
        RENDERER,
        SERIALIZE,
        DESERIALIZE,
        BANNER,
        BOOLSTR,
        FILE_EXISTS,
        DIR_EXISTS,
        PATH_EXISTS,
        FINDUP,
    ],
    ..Module::named("slsutil")
};

pub fn mergeable(value: &Value) -> Result<&Map> {
    value.as_map().ok_or_else(|| {
        type_error("Cannot update using non-dict types in dictupdate.update()")
            .cause(format!("one side of the merge is of type {}", value.type_name()))
    })
}

pub fn updated(dest: &Value, new: &Value, merge_lists: bool) -> Result<Map> {
    let mut merged = mergeable(dest)?.clone();
    merge::update(&mut merged, mergeable(new)?, merge_lists);
    Ok(merged)
}

/// Merges `upd` into `dest`. In a template, that changes `dest` itself.
#[function(pure)]
fn update(
    dest: Value,
    upd: Value,
    #[arg(default = true)] recursive_update: bool,
    #[arg(default)] merge_lists: bool,
) -> Result<Map> {
    let strategy = if recursive_update { Strategy::Recurse } else { Strategy::Overwrite };
    let mut merged = mergeable(&dest)?.clone();
    strategy.merge(&mut merged, mergeable(&upd)?, merge_lists);
    Ok(merged)
}

#[derive(Args)]
struct Merging {
    /// `smart`, `recurse`, `overwrite`, `aggregate`, `list` or `none`.
    #[arg(default = "smart")]
    strategy: String,
    /// With `yamlex`, `smart` means `aggregate`.
    #[arg(default = "yaml")]
    renderer: String,
    #[arg(default)]
    merge_lists: bool,
}

impl Merging {
    fn merge(&self, first: &Value, second: &Value) -> Result<Map> {
        let is_yamlex = self.renderer.rsplit('|').next() == Some("yamlex") || self.renderer.starts_with("yamlex_");
        let name = if self.strategy == "smart" && is_yamlex { "aggregate" } else { &self.strategy };
        let mut merged = mergeable(&deep_copy(first))?.clone();
        Strategy::named(name).merge(&mut merged, mergeable(second)?, self.merge_lists);
        Ok(merged)
    }
}

/// Returns a copy of `obj_a` with `obj_b` merged into it.
#[function(pure)]
fn merge(obj_a: Value, obj_b: Value, #[arg(flatten)] merging: Merging) -> Result<Map> {
    merging.merge(&obj_a, &obj_b)
}

/// Merges a list of dictionaries, each over those before it.
#[function(pure)]
fn merge_all(lst: Vec<Value>, #[arg(flatten)] merging: Merging) -> Result<Map> {
    lst.iter().try_fold(Map::new(), |merged, next| merging.merge(&merged.into(), next))
}

/// Renders a file or a string as an SLS is rendered, and returns the result.
#[function]
fn renderer(
    cx: &dyn Dispatch,
    /// A local path, or an address such as `salt://app/map.sls`.
    path: Option<String>,
    string: Option<String>,
    /// For a text that has no `#!` line.
    #[arg(default = "jinja|yaml")]
    default_renderer: &str,
    #[arg(keyword, default = "base")] saltenv: &str,
    #[arg(keyword, default = "")] sls: &str,
    /// Variables for the template.
    #[arg(kwargs)]
    mut variables: Map,
) -> Result<Value> {
    let source = match (path.filter(|path| !path.is_empty()), string.filter(|string| !string.is_empty())) {
        (Some(path), None) => fetch(cx, &path, saltenv)?,
        // A template may have built the string from secrets.
        (None, Some(string)) => Some(Source::secret(":string:", string)),
        (None, None) => return Err(Error::invocation("Must pass path or string.")),
        (Some(_), Some(_)) => return Err(Error::invocation("Must not pass both path and string.")),
    };
    let Some(source) = source else {
        // Formulas count on this for optional files. The path goes unnamed, as it may come from the pillar.
        let message = "slsutil.renderer was given a template that does not exist, and returns no data";
        cx.report(Diagnostic::warning("missing-template", message));
        return Ok(Map::new().into());
    };
    if let Some(Value::Map(context)) = variables.remove("context") {
        variables.update(&context);
    }
    let request = Render { sls, variables, ..Render::new(source, Pipeline::Shebang(Some(default_renderer)), saltenv) };
    Ok(cx.render(request)?.into_value())
}

fn fetch(cx: &dyn Dispatch, address: &str, saltenv: &str) -> Result<Option<Arc<Source>>> {
    if let Some(url) = SaltUrl::parse(address) {
        return cx.files().source(url.saltenv.unwrap_or(saltenv), url.path);
    }
    let local = match address.strip_prefix("file://").unwrap_or(address) {
        local if path::isabs(local) => local.into(),
        remote => cx.call("cp.get_url", args![remote; "saltenv" => saltenv])?,
    };
    let Some(local) = local.as_str().filter(|local| Path::new(local).is_file()) else { return Ok(None) };
    Ok(Some(rocksalt_core::text::read_source(local, false)?))
}

/// Returns a boxed comment that warns against editing a managed file.
#[function(pure)]
fn banner(
    #[arg(default = 72_usize)] width: usize,
    #[arg(default = "#")] commentchar: &str,
    #[arg(default = "#")] borderchar: &str,
    /// A line before the box, such as `/*`.
    blockstart: Option<String>,
    blockend: Option<String>,
    #[arg(default = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT")] title: &str,
    #[arg(default = "The contents of this file are managed by Salt. Any changes to this file may be overwritten \
                     automatically and without warning.")]
    text: &str,
    /// End with a line break.
    #[arg(default)]
    newline: bool,
) -> Result<String> {
    let (left, right) = (commentchar.trim_end(), commentchar.trim());
    let between_edges = width.saturating_sub(left.chars().count() + right.chars().count());
    if between_edges <= 2 || width > MAX_WIDTH {
        let fault = if width > MAX_WIDTH { "large" } else { "small" };
        return Err(Error::command(format!("Width is too {fault} to render banner")));
    }
    let rule = borderchar.chars().take(1).collect::<String>().repeat(between_edges);
    let border = format!("{commentchar}{rule}{right}");
    let spacer =
        format!("{commentchar}{}{commentchar}", " ".repeat(width.saturating_sub(2 * commentchar.chars().count())));
    let options = textwrap::Options { width: between_edges - 2, ..Default::default() };
    let mut lines: Vec<_> = blockstart.into_iter().chain([border.clone()]).collect();
    for (words, align) in [(title, text::center as fn(&str, usize, char) -> _), (text, text::ljust)] {
        lines.push(spacer.clone());
        for line in textwrap::wrap(words, &options)? {
            lines.push(format!("{left} {} {right}", align(&line, options.width, ' ')?));
        }
    }
    lines.extend([border].into_iter().chain(blockend).chain(newline.then(String::new)));
    Ok(lines.join("\n"))
}

/// Returns one of two words for a flag.
#[function(pure)]
fn boolstr(
    value: bool,
    #[arg(name = "true", default = "true")] yes: Value,
    #[arg(name = "false", default = "false")] no: Value,
) -> Value {
    if value { yes } else { no }
}

/// Whether the state tree has this file.
#[function(pure)]
fn file_exists(cx: &dyn Dispatch, path: &str, #[arg(default = "base")] saltenv: &str) -> Result<bool> {
    Ok(!path::isabs(path) && path::normpath(path) == path && cx.files().find(saltenv, path)?.is_some())
}

/// Whether the state tree has this folder.
#[function(pure)]
fn dir_exists(cx: &dyn Dispatch, path: &str, #[arg(default = "base")] saltenv: &str) -> Result<bool> {
    Ok(cx.files().list(saltenv, path)?.dirs.contains(path))
}

/// Whether the state tree has this file or folder.
#[function(pure)]
fn path_exists(cx: &dyn Dispatch, path: &str, #[arg(default = "base")] saltenv: &str) -> Result<bool> {
    Ok(file_exists(cx, path, saltenv)? || dir_exists(cx, path, saltenv)?)
}

/// Returns the first of `filenames` in the state tree's folder `startpath`, or else in the folders above it.
#[function(pure)]
fn findup(
    cx: &dyn Dispatch,
    startpath: Option<String>,
    filenames: Value,
    #[arg(default = "base")] saltenv: &str,
) -> Result<String> {
    let start = startpath.filter(|start| !start.is_empty()).map(|start| path::normpath(&start)).unwrap_or_default();
    if !start.is_empty() && !path_exists(cx, &start, saltenv)? {
        return Err(Error::invocation(format!("Starting path not found in the state tree: {start}")));
    }
    if !matches!(filenames, Value::Str(_) | Value::List(_)) {
        return Err(Error::invocation("Filenames argument must be a string or list of strings"));
    }
    for folder in Path::new(&start).ancestors() {
        for name in filenames.one_or_many() {
            let candidate = path::normpath(&format!("./{}/{name}", folder.display()));
            if path_exists(cx, &candidate, saltenv)? {
                return Ok(candidate);
            }
        }
    }
    Err(Error::command("File pattern(s) not found in path ancestry"))
}
