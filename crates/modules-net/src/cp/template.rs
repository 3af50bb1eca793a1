//! Templates in the `cp` module: of a file's content, and of its names.

use std::path::PathBuf;

use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::url::SaltUrl;
use rocksalt_core::{
    Args, Dispatch, ErrorKind, IoContext, Map, PillarRequest, Result, Scope, Source, Value, function, text,
};
use rocksalt_host::{files, guarded};

use super::cache;
use super::fetch::Fetcher;

/// How to render the names that a function is given.
#[derive(Args)]
pub struct Naming {
    /// The engine that renders the two names.
    template: Option<String>,
    /// Has no effect.
    _gzip: Option<Value>,
    /// Pillar data for the names, on top of the minion's.
    #[arg(keyword, default)]
    pillar: Map,
    #[arg(keyword)]
    pillarenv: Option<String>,
}

impl Naming {
    pub fn render(&self, fetcher: &Fetcher<'_>, [from, to]: [&str; 2]) -> Result<[String; 2]> {
        let Some(engine) = self.template.as_deref().filter(|name| !name.is_empty()) else {
            return Ok([from.into(), to.into()]);
        };
        let request = PillarRequest {
            saltenv: fetcher.cx.opts().str("saltenv").map(String::from),
            pillarenv: self.pillarenv.clone(),
            overrides: self.pillar.clone(),
            ..Default::default()
        };
        let is_other = request.pillarenv.is_some() || !request.overrides.is_empty();
        let pillar = is_other.then(|| fetcher.cx.compile_pillar(request)).transpose()?;
        let cx = fetcher.cx.scoped(Scope { opts: None, pillar });
        let render = |name: &str| match cx.render(Render::new(
            Source::new("<path>", name),
            Pipeline::Template(engine),
            fetcher.saltenv,
        )) {
            Ok(rendered) => Ok(rendered.into_value().to_string()),
            Err(error) if error.kind() == ErrorKind::Pillar => Err(error),
            Err(error) => {
                Err(error.reword(ErrorKind::Command, |why| format!("Failed to render file path with error: {why}")))
            }
        };
        Ok([render(from)?, render(to)?])
    }
}

/// Renders a template to `dest`, or to the cache, and returns the path: an empty one if there is no such template.
/// Other keywords, and those in `context`, are the template's variables.
#[function]
pub fn get_template(
    cx: &dyn Dispatch,
    path: &str,
    dest: Option<String>,
    #[arg(default = "jinja")] template: &str,
    saltenv: Option<String>,
    #[arg(default)] makedirs: bool,
    #[arg(kwargs)] kwargs: Map,
) -> Result<PathBuf> {
    let (fetcher, url) = (Fetcher::new(cx, &saltenv), SaltUrl::parse(path));
    let source = match url {
        Some(url) => cx.files().source(fetcher.saltenv_of(url), url.path)?,
        None => match fetcher.cache(path)?.filter(|file| file.exists()) {
            Some(file) => Some(text::source(&guarded::read(&file).on(&file)?, &file.to_string_lossy(), false)?),
            None => None,
        },
    };
    let Some(source) = source else { return Ok(PathBuf::new()) };
    let mut variables = kwargs;
    if let Some(Value::Map(context)) = variables.remove("context") {
        variables.update(&context);
    }
    let request = Render::new(source, Pipeline::Template(template), fetcher.saltenv);
    let text = cx.render(Render { path: url.map(|url| url.path), variables, ..request })?.into_value().to_string();
    let file = match dest.filter(|dest| !dest.is_empty()) {
        Some(dest) => super::destination(&dest, rocksalt_pycompat::path::basename(path), makedirs)?,
        None => {
            let file = cache::external(cx.opts(), fetcher.saltenv, path)?;
            cache::make_room(cx.opts(), &file)?;
            Some(file)
        }
    };
    file.map_or(Ok(PathBuf::new()), |file| files::write(&file, text.as_bytes(), cache::PRIVATE).map(|()| file))
}
