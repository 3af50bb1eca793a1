//! Renders a batch of templates, for `tools/compare-jinja`.
//!
//! Each line of the input is a JSON object with `source`, `variables` (a Python literal), `templates`, `strict`
//! and `options`. Each line of the output has `output`, or `code` and `message`.

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::rc::Rc;
use std::sync::Arc;

use rocksalt_diagnostic::Source;
use rocksalt_jinja::{Dict, Environment, Object, Result, Syntax, Template, Variables};
use rocksalt_pycompat::{json, literal_eval};
use rocksalt_value::{Date, DateTime, Map, Value, map};

const STACK: usize = 256 << 20;

struct Case {
    variables: Rc<Dict>,
    templates: Map,
    syntax: Syntax,
    strict: bool,
}

impl Environment for Case {
    fn globals(&self) -> Rc<dyn Variables> {
        self.variables.clone()
    }

    fn load(&self, name: &str, _: &Template) -> Result<Option<Arc<Template>>> {
        self.templates.str(name).map(|text| Template::parse(Source::new(name, text), &self.syntax)).transpose()
    }

    fn strict_undefined(&self) -> bool {
        self.strict
    }
}

fn syntax(options: &Map) -> Syntax {
    let mut syntax = Syntax {
        line_statement_prefix: options.str("line_statement_prefix").map(str::to_owned),
        line_comment_prefix: options.str("line_comment_prefix").map(str::to_owned),
        trim_blocks: options.flag("trim_blocks"),
        lstrip_blocks: options.flag("lstrip_blocks"),
        keep_trailing_newline: options.flag("keep_trailing_newline"),
        ..Syntax::default()
    };
    for (name, field) in [
        ("block_start_string", &mut syntax.block_start_string),
        ("block_end_string", &mut syntax.block_end_string),
        ("variable_start_string", &mut syntax.variable_start_string),
        ("variable_end_string", &mut syntax.variable_end_string),
        ("comment_start_string", &mut syntax.comment_start_string),
        ("comment_end_string", &mut syntax.comment_end_string),
        ("newline_sequence", &mut syntax.newline_sequence),
    ] {
        if let Some(text) = options.str(name) {
            *field = text.to_owned().into();
        }
    }
    syntax
}

fn answer(request: &Map) -> Result<Value> {
    let part = |name: &str| request.get(name).and_then(Value::as_map).cloned().unwrap_or_default();
    let variables = literal_eval(request.str("variables").unwrap_or("{}"))?;
    let variables = Dict::thaw(variables.as_map().cloned().unwrap_or_default());
    // Literals cannot spell these.
    variables.insert("a_date", Object::Date(Date::constant(2024, 2, 29)));
    variables.insert("a_datetime", Object::DateTime(DateTime::constant(2021, 1, 3, 4, 5, 6, 7_000_000)));
    let (templates, strict) = (part("templates"), request.flag("strict"));
    let case = Case { variables: Rc::new(variables), templates, syntax: syntax(&part("options")), strict };
    let template = Template::parse(Source::new("main", request.str("source").unwrap_or_default()), &case.syntax)?;
    Ok(map! { "output" => template.render(&case)?.text }.into())
}

fn serve() -> Result<(), Box<dyn Error + Send + Sync>> {
    let mut out = BufWriter::new(io::stdout().lock());
    for line in io::stdin().lines() {
        let request = json::loads(&line?).map_err(|error| error.to_string())?;
        let reply = answer(request.as_map().ok_or("each line must be an object")?)
            .unwrap_or_else(|error| map! { "code" => error.diagnostic().code, "message" => error.to_string() }.into());
        writeln!(out, "{}", json::dumps(&reply, &json::Options::default())?)?;
    }
    Ok(out.flush()?)
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    std::thread::Builder::new().stack_size(STACK).spawn(serve)?.join().map_err(|_| "the interpreter panicked")?
}
