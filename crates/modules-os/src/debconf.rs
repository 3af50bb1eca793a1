//! `debconf`: answers to the questions that Debian's packages ask. Any may be a password.

use rocksalt_core::{
    Args, Dispatch, Error, List, Map, Module, Outcome, Result, State, StateCall, StateFunction, Value, args, function,
    list,
};
use rocksalt_host::Tool;

use crate::arguments::Text;
use crate::platform::family;
use crate::settings::one_line;
use crate::tools;

pub static MODULE: Module = Module {
    name: "debconf",
    functions: &[GET_SELECTIONS, SET, SET_FILE, SET_TEMPLATE, SHOW],
    states: &[StateFunction::of::<Set>("set"), StateFunction::of::<SetFile>("set_file")],
    unavailable: |cx| match family(cx).as_str() {
        "Debian" => tools::lacking(
            "debconf-get-selections",
            "The debconfmod module could not be loaded: debconf-utils is not installed.",
        ),
        _ => Some("The debconfmod module could not be loaded: unsupported OS family".into()),
    },
};

/// What the tool says of a bad line repeats the answer, so it is not logged.
fn load(cx: &dyn Dispatch, tool: Tool) -> Result<bool> {
    let done = tool.ask()?;
    cx.set_retcode(done.retcode);
    if !done.succeeded() {
        log::error!("Command 'debconf-set-selections' failed with return code: {}", done.retcode);
    }
    Ok(done.succeeded())
}

/// Each package's answers, as lists of question, type and value.
#[function]
fn get_selections(
    cx: &dyn Dispatch,
    /// Include the questions that have no answer.
    #[arg(default = true)]
    fetchempty: bool,
) -> Result<Map> {
    let mut selections = Map::new();
    for line in tools::run(cx, "debconf-get-selections", [])?.stdout.lines().filter(|line| !line.starts_with('#')) {
        let mut fields = line.splitn(4, '\t');
        let (Some(package), Some(question), Some(kind)) = (fields.next(), fields.next(), fields.next()) else {
            continue;
        };
        let value = fields.next().unwrap_or_default().trim_start();
        if (fetchempty || !value.is_empty())
            && !package.is_empty()
            && let Value::List(answers) = selections.get_or_insert(package, List::new())
        {
            answers.push(list![question, kind, value]);
        }
    }
    Ok(selections)
}

/// One package's answers, as lists of question, type and value.
#[function]
fn show(cx: &dyn Dispatch, name: &str) -> Result<Option<Value>> {
    Ok(get_selections(cx, true)?.remove(name))
}

/// Answers a question. Further arguments are further words of the value.
#[function]
fn set(
    cx: &dyn Dispatch,
    package: &str,
    question: &str,
    r#type: &str,
    value: &Value,
    #[arg(rest)] extra: Vec<String>,
) -> Result<bool> {
    let line = extra.iter().fold(format!("{package} {question} {type} {value}"), |line, word| line + " " + word);
    load(cx, Tool::new("debconf-set-selections")?.stdin(format!("{}\n", one_line("A debconf answer", &line)?)))
}

/// Loads the answers in a file, which may be under `salt://`.
#[function(lenient)]
fn set_file(cx: &dyn Dispatch, path: &str, #[arg(default = "base")] saltenv: &str) -> Result<bool> {
    let cached = cx.call("cp.cache_file", args![path, saltenv])?;
    match cached.as_str().filter(|path| !path.is_empty()) {
        Some(path) => load(cx, Tool::new("debconf-set-selections")?.args([tools::operand(path)?])),
        None => Ok(false),
    }
}

/// Renders a template, and loads the answers in it.
#[function]
fn set_template(
    cx: &dyn Dispatch,
    path: &str,
    template: &str,
    context: &Value,
    defaults: &Value,
    #[arg(default = "base")] saltenv: &str,
    #[arg(kwargs)] variables: &Map,
) -> Result<bool> {
    let rendered = rocksalt_host::files::private_folder()?;
    let mut arguments =
        args![path, rendered.path().join("answers"), template, saltenv; "context" => context, "defaults" => defaults];
    arguments.named.update(variables);
    let file = cx.call("cp.get_template", arguments)?;
    Ok(file.is_truthy() && set_file(cx, &file.to_string(), saltenv)?)
}

/// Answers the questions of the package `name`.
#[derive(Args)]
#[args(lenient)]
struct Set {
    name: String,
    /// For each question, its `type` and `value`.
    data: Map,
}

impl State for Set {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (current, mut outcome) = (show(call.cx, &self.name)?.unwrap_or_default(), Outcome::success(""));
        for (question, answer) in self.data.iter() {
            let (Some(kind), Some(value)) = (answer.get("type").and_then(Value::as_str), answer.get("value")) else {
                return Err(
                    Error::invocation(format!("'{question}' needs a 'type' and a 'value'")).at(call.span("data"))
                );
            };
            let value = if kind == "boolean" { value.is_truthy().to_string() } else { value.to_string() };
            let shown = if kind == "password" { "(password hidden)" } else { &value };
            if current.one_or_many().contains(&list![question, kind, &value].into()) {
                if outcome.comment.is_empty() {
                    outcome.comment += "Unchanged answers: ";
                }
                outcome.comment += &format!("{question} ");
            } else if call.test {
                outcome.result = None;
                outcome.changes.insert(question, format!("New value: {shown}"));
            } else if set(call.cx, &self.name, &question.to_string(), kind, &Value::from(&value), Vec::new())? {
                outcome.changes.insert(question, shown);
            } else {
                (outcome.result, outcome.comment) = (Some(false), "Some settings failed to be applied.".into());
                outcome.changes.insert(question, "Failed to set!");
            }
        }
        Ok(if outcome.changes.is_empty() { Outcome::success("All specified answers are already set") } else { outcome })
    }
}

/// Loads the answers in `source`, at every run.
#[derive(Args)]
struct SetFile {
    _name: String,
    source: String,
    #[arg(default)]
    template: Text,
    #[arg(default)]
    context: Value,
    #[arg(default)]
    defaults: Value,
    #[arg(default = "base")]
    saltenv: String,
    /// Further variables for the template.
    #[arg(kwargs)]
    variables: Map,
}

impl State for SetFile {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { source, template: Text(template), context, defaults, saltenv, variables, .. } = self;
        for (what, value) in [("Context", context), ("Defaults", defaults)] {
            if !value.is_none() && value.as_map().is_none() {
                return Ok(Outcome::failure(format!("{what} must be formed as a dict")));
            }
        }
        if call.test {
            return Ok(Outcome::pending("Debconf selections would have been set."));
        }
        let is_set = if template.is_empty() {
            set_file(call.cx, source, saltenv)?
        } else {
            set_template(call.cx, source, template, context, defaults, saltenv, variables)?
        };
        Ok(if is_set {
            Outcome::success("Debconf selections were set.")
        } else {
            Outcome::failure("Unable to set debconf selections from file.")
        })
    }
}
