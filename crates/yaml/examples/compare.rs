//! Our side of `tools/compare-yaml`: answers one JSON request for each line of input.

use std::io::{self, BufRead, BufWriter, Write};

use rocksalt_diagnostic::Source;
use rocksalt_value::{Map, Value};
use rocksalt_yaml::{self as yaml, DumpOptions, Error, LoadOptions};
use serde_json::{Value as Json, json};

fn main() -> io::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lock().lines() {
        let request: Json = serde_json::from_str(&line?)?;
        let field = |name: &str| request[name].as_str().unwrap_or_default();
        let answer = match answer(field("loader"), field("text"), field("dumper"), field("options")) {
            Ok(text) => json!({ "text": text }),
            Err(error) => {
                let place = error.problem_span().map(|span| span.own_place()).map(|place| [place.line, place.column]);
                let (kind, report) = (format!("{:?}", error.kind()), error.diagnostic().report(false));
                json!({ "kind": kind, "problem": error.problem(), "context": error.context(), "place": place, "report": report })
            }
        };
        writeln!(output, "{answer}")?;
    }
    output.flush()
}

/// Loads `text`, and writes it with `dumper`, or else as Python's `repr`.
fn answer(loader: &str, text: &str, dumper: &str, options: &str) -> Result<String, Error> {
    let loader = match loader {
        "renderer" => LoadOptions::renderer(),
        "pyyaml" => LoadOptions::pyyaml(),
        "serializer" => LoadOptions::serializer(),
        _ => LoadOptions::default(),
    };
    let value = yaml::load(&Source::new("input", text), &loader)?;
    let options = yaml::load_str(options)?.as_map().cloned().unwrap_or_else(Map::new);
    match dumper {
        "safe_dump" => yaml::dump(&value, &DumpOptions::from_kwargs(&options)?),
        "serialize" => yaml::serialize(&value, &options),
        "filter" => yaml::yaml_filter(&value, options.get("default_flow_style").and_then(Value::as_bool)),
        "dquote" => Ok(yaml::yaml_dquote(&value.to_string())),
        "squote" => Ok(yaml::yaml_squote(&value.to_string())),
        "encode" => yaml::yaml_encode(&value),
        _ => Ok(value.repr().to_string()),
    }
}
