//! One state's entry in the report, in full or on one line.

use std::fmt::Write;

use rocksalt_pycompat::{Error, str_format, text, textwrap};
use rocksalt_value::{Map, Value};

use super::{MARGIN, Report};
use crate::palette::Color;

pub const TAG_SEPARATOR: &str = "_|-";

/// One state's return.
pub struct State<'a> {
    pub module: &'a str,
    pub id: &'a str,
    pub name: &'a str,
    pub function: &'a str,
    pub result: &'a Value,
    pub changes: &'a Value,
    pub run_number: &'a Value,
    pub fields: &'a Map,
}

impl<'a> State<'a> {
    pub fn new(tag: &'a Value, fields: &'a Value) -> Option<Self> {
        let (module, rest) = tag.as_str()?.split_once(TAG_SEPARATOR)?;
        let (id, rest) = rest.split_once(TAG_SEPARATOR)?;
        let (name, function) = rest.rsplit_once(TAG_SEPARATOR)?;
        let fields = fields.as_map()?;
        let run_number = fields.get("__run_num__").unwrap_or(&Value::Int(0));
        Some(Self {
            module,
            id,
            name,
            function,
            result: fields.get("result")?,
            changes: fields.get("changes")?,
            run_number,
            fields,
        })
    }

    /// The colour of a failure or a prediction, which the host's name takes too.
    pub fn result_color(&self) -> Option<Color> {
        match self.result {
            Value::Bool(false) => Some(Color::Red),
            Value::None => Some(Color::LightYellow),
            _ => None,
        }
    }

    /// Whether its changes are the return of another run.
    pub fn is_orchestration(&self) -> bool {
        matches!(self.fields.str("name"), Some("state.orch" | "state.orchestrate" | "state.sls"))
    }

    fn verdict(&self) -> &'static str {
        match self.result {
            Value::Bool(false) => "Failed",
            Value::None => "Differs",
            _ if self.changes.is_truthy() => "Changed",
            _ => "Clean",
        }
    }

    fn warnings(&self) -> Option<String> {
        let warnings = self.fields.get("warnings")?.one_or_many();
        Some(warnings.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))
    }

    /// The comment, followed by any `data` that the state returned.
    fn comment(&self) -> Option<String> {
        let mut comment = String::new();
        for (index, line) in text::strip(&self.fields.get("comment")?.to_string()).split('\n').enumerate() {
            comment.extend(if index == 0 { ["", "", line] } else { ["\n", MARGIN, line] });
        }
        match self.fields.get("data") {
            Some(Value::List(items)) => items.iter().for_each(|item| _ = write!(comment, " {item}")),
            Some(Value::Map(map)) => map.iter().for_each(|(key, value)| _ = write!(comment, "\n\t\t{key}: {value}")),
            Some(other) => _ = write!(comment, " {other}"),
            None => {}
        }
        Some(comment)
    }
}

impl Report<'_> {
    fn name<'s>(&self, state: &State<'s>) -> &'s str {
        if self.settings.by_id { state.id } else { state.name }
    }

    /// When the state started and how long it took, if that is known and wanted.
    fn timing<'s>(&self, state: &State<'s>) -> Option<(&'s Value, String)> {
        let started = state.fields.get("start_time").filter(|_| self.settings.profile)?;
        Some((started, state.fields.get("duration").map(Value::to_string).unwrap_or_default()))
    }

    pub(super) fn full(&self, out: &mut String, state: &State<'_>, color: Color, changes: &str) -> Option<()> {
        self.line(out, "", color, "----------");
        let mut field = |text: std::fmt::Arguments<'_>| self.line(out, "    ", color, text);
        field(format_args!("      ID: {}", state.id));
        field(format_args!("Function: {}.{}", state.module, state.function));
        if self.name(state) != state.id {
            field(format_args!("    Name: {}", state.name));
        }
        field(format_args!("  Result: {}", state.result));
        field(format_args!(" Comment: {}", state.comment()?));
        if let Some((started, duration)) = self.timing(state) {
            field(format_args!(" Started: {started}"));
            field(format_args!("Duration: {duration}{}", if duration.is_empty() { "" } else { " ms" }));
        }
        // The changes have colours of their own.
        out.extend(["\n", self.palette.escape(color), "     Changes:   ", changes, self.palette.escape(Color::End)]);
        if let Some(warnings) = state.warnings() {
            let wrapping = textwrap::Options {
                width: 80,
                initial_indent: MARGIN,
                subsequent_indent: MARGIN,
                ..Default::default()
            };
            let wrapped = textwrap::fill(&warnings, &wrapping).unwrap_or(warnings);
            self.line(out, "   ", Color::LightRed, format_args!(" Warnings: {}", text::lstrip(&wrapped)));
        }
        Some(())
    }

    pub(super) fn terse(&self, out: &mut String, state: &State<'_>, color: Color) -> Option<()> {
        let (name, verdict, State { module, function, .. }) = (self.name(state), state.verdict(), state);
        out.push('\n');
        if let Some(Value::Str(template)) = self.settings.tabular {
            let [name, module, function] = [name, module, function].map(|text| self.palette.disarm(text));
            let texts =
                [self.palette.escape(color), &name, &module, &function, verdict, self.palette.escape(Color::End)];
            let args: Vec<Value> = texts.into_iter().map(Value::from).chain([state.fields.clone().into()]).collect();
            match str_format(template, &args, &Map::new()) {
                Ok(line) => out.push_str(&line),
                Err(error) if matches!(error.kind, "KeyError" | "AttributeError" | "TypeError") => return None,
                Err(error) => _ = self.failure.set(Error::new(error.kind, format!("state_tabular: {error}"))),
            }
            return Some(());
        }
        let in_columns = matches!(self.settings.tabular, Some(Value::Bool(true)));
        if let Some(warnings) = state.warnings() {
            let end = if in_columns { "\n" } else { "" };
            self.palette.paint(out, "", Color::LightRed, format_args!("Warnings:\n{warnings}"), end);
        }
        let timing = self.timing(state);
        if in_columns {
            let timing = timing.map(|(started, duration)| format!("{started} [{duration:>7} ms] ")).unwrap_or_default();
            let line = format_args!("{timing}{module:>10}.{function:<10} {verdict:7}   Name: {name}");
            self.palette.paint(out, "", color, line, "");
        } else {
            let timing = timing.map(|(started, duration)| format!(" - Started: {started} - Duration: {duration} ms"));
            let timing = timing.unwrap_or_default();
            let line = format_args!(" Name: {name} - Function: {module}.{function} - Result: {verdict}{timing}");
            self.palette.paint(out, " ", color, line, "");
        }
        Some(())
    }
}
