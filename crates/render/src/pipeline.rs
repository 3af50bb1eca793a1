//! Chooses a file's renderers, and runs them in turn.

use std::sync::Arc;

use rocksalt_core::render::{Pipeline, Render, Rendered};
use rocksalt_core::{Config, Diagnostic, Dispatch, Error, Map, Result, Source, Span, closest};

use crate::{formats, jinja, text};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Renderer {
    Jinja,
    Yaml,
    Json,
    Toml,
}

const RENDERERS: [(&str, Renderer); 4] =
    [("jinja", Renderer::Jinja), ("yaml", Renderer::Yaml), ("json", Renderer::Json), ("toml", Renderer::Toml)];

struct Stage<'a> {
    name: &'a str,
    renderer: Renderer,
}

/// Renders a file as `request` says.
pub fn render(cx: &dyn Dispatch, request: Render<'_>) -> Result<Rendered> {
    let (size, limit) = (request.source.text().len(), cx.opts().limits.text_bytes);
    if size > limit {
        let message = format!("{} has {size} bytes, and the limit is {limit}", request.source.path());
        return Err(Diagnostic::error("render-limit", message).hint("raise `rocksalt_limits:text_bytes`").into());
    }
    match request.pipeline {
        Pipeline::Shebang(default) => by_shebang(cx, &request, default),
        Pipeline::Template("jinja") => jinja::render(cx, &request, &request.source).map(Rendered::Text),
        Pipeline::Template(engine) => Err(unsupported(engine, None).hint("the only template engine is jinja")),
    }
}

fn by_shebang(cx: &dyn Dispatch, request: &Render<'_>, default: Option<&str>) -> Result<Rendered> {
    let source = text::without_bom(&request.source);
    let shebang = text::shebang(source.text());
    let line = shebang.map(|_| source.span(0..0).line());
    let pipeline = shebang.or(default).or(cx.opts().str("renderer")).unwrap_or("jinja|yaml");
    let stages = stages(cx, pipeline, line.as_ref())?;
    if stages.is_empty() || source.text().trim().is_empty() {
        return Ok(Rendered::Data(Map::new().into()));
    }
    let mut rendered = Rendered::Text(source.clone());
    for stage in &stages {
        let input = as_text(rendered, stage, &source).map_err(|error| error.at(line.clone()))?;
        rendered = match stage.renderer {
            Renderer::Jinja => Rendered::Text(jinja::render(cx, request, &input)?),
            Renderer::Toml => Rendered::Data(formats::toml(&input)?),
            Renderer::Yaml => Rendered::Data(formats::yaml(&input, &cx.opts().limits)?),
            Renderer::Json => Rendered::Data(formats::json(&input)?),
        };
    }
    Ok(match rendered {
        // Jinja writes line feeds, and a file from Windows gets its own line ends back.
        Rendered::Text(output) if source.text().contains("\r\n") && !output.text().contains("\r\n") => {
            Rendered::Text(text::with_crlf(&output))
        }
        other => other,
    })
}

fn as_text(rendered: Rendered, stage: &Stage<'_>, source: &Source) -> Result<Arc<Source>> {
    match rendered {
        Rendered::Text(text) => Ok(text),
        Rendered::Data(data) => match data.as_str() {
            Some(text) => Ok(Source::secret(source.path(), text)),
            None => {
                let message =
                    format!("The renderer \"{}\" reads text, and was given a {}", stage.name, data.type_name());
                Err(Diagnostic::error("render-pipeline", message).hint("templates come first: `#!jinja|yaml`").into())
            }
        },
    }
}

fn stages<'a>(cx: &dyn Dispatch, pipeline: &'a str, line: Option<&Span>) -> Result<Vec<Stage<'a>>> {
    let pipeline = match pipeline.trim() {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        other => other,
    };
    let mut stages = Vec::new();
    for part in pipeline.split('|').map(str::trim) {
        let (name, option) = part.split_once(' ').unwrap_or((part, ""));
        if !is_allowed(cx.opts(), name) {
            let message = format!("The renderer \"{name}\" is disallowed by configuration and will be skipped.");
            cx.report(Diagnostic::warning("renderer-disallowed", message).at(line.cloned()));
            continue;
        }
        let known = RENDERERS.iter().find(|(known, _)| *known == name);
        let &(_, renderer) = known.ok_or_else(|| unsupported(name, line))?;
        // `-s` says that the input is a string, which it always is here. The data formats heed no option.
        if renderer == Renderer::Jinja && !matches!(option.trim(), "" | "-s") {
            let message = format!("Unknown renderer option: {}", option.trim());
            return Err(Diagnostic::error("render-pipeline", message).at(line.cloned()).into());
        }
        stages.push(Stage { name, renderer });
    }
    Ok(stages)
}

fn is_allowed(opts: &Config, name: &str) -> bool {
    let listed =
        |key| opts.get(key).filter(|list| list.is_truthy()).map(|list| list.one_or_many().iter().any(|x| x == name));
    listed("renderer_whitelist") != Some(false) && listed("renderer_blacklist") != Some(true)
}

fn unsupported(name: &str, line: Option<&Span>) -> Error {
    let names = RENDERERS.map(|(name, _)| name);
    let hint = match closest(name, names) {
        Some(meant) if name != "yamlex" => format!("did you mean `{meant}`?"),
        _ => format!("the renderers are {}", names.join(", ")),
    };
    let message = format!("The renderer \"{name}\" is not supported by rocksalt");
    Diagnostic::error("unsupported", message).at(line.cloned()).hint(hint).into()
}
