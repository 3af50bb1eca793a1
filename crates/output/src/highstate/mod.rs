//! The report of a state run.
//!
//! Functions here give `None` when the data is not the return of a state run, so that `nested` shows it instead.

mod compress;
mod settings;
mod state;
mod summary;

use rocksalt_pycompat::pprint::pformat;
use rocksalt_pycompat::{Error, Result, text};
use rocksalt_value::{Map, Value};
use settings::{Detail, Settings};
use state::State;
use summary::Summary;

use crate::nested::Outline;
use crate::palette::{Color, Palette};

/// The column where a state's comment and changes start.
const MARGIN: &str = "              ";

pub fn format(data: &Value, opts: &Map) -> Result<Option<String>> {
    let report = Report { settings: Settings::new(opts), palette: Palette::new(opts), failure: Default::default() };
    let text = report.hosts(data, 1);
    report.failure.into_inner().map_or(Ok(text), Err)
}

struct Report<'a> {
    settings: Settings<'a>,
    palette: Palette,
    /// Why a `state_tabular` template could not be filled in.
    failure: std::cell::OnceCell<Error>,
}

/// What one host's report, or one state's changes, look like.
#[derive(Default)]
struct Section {
    text: String,
    changed: bool,
}

impl Report<'_> {
    /// `level` counts the orchestrations that this report is nested in, from 1.
    fn hosts(&self, data: &Value, level: usize) -> Option<String> {
        let mut hosts = match unwrap_job(data) {
            Value::Map(hosts) => hosts.clone(),
            plain @ (Value::None | Value::Str(_)) => return Some(self.palette.disarm(&plain.to_string()).into()),
            _ => return None,
        };
        let names: Vec<&str> = hosts.keys().map(Value::as_str).collect::<Option<_>>()?;
        if names.iter().filter(|name| name.ends_with("_master")).count() == 1 {
            hosts.remove("retcode");
        }
        if self.settings.compress_ids {
            hosts = compress::compress(&hosts).unwrap_or(hosts);
        }
        let reports = hosts.iter().map(|(host, data)| Some(self.host(&host.to_string(), data, level)?.text));
        Some(reports.collect::<Option<Vec<_>>>()?.join("\n"))
    }

    /// Starts a new line, and adds coloured text to it.
    fn line(&self, out: &mut String, indent: &str, color: Color, text: impl std::fmt::Display) {
        out.push('\n');
        self.palette.paint(out, indent, color, text, "");
    }

    fn host(&self, host: &str, data: &Value, level: usize) -> Option<Section> {
        let mut body = String::new();
        let (color, changed) = match data {
            Value::Map(states) => self.states(&mut body, host, states, level)?,
            Value::List(errors) => {
                self.line(&mut body, "    ", Color::LightRed, "Data failed to compile:");
                for error in errors {
                    self.line(&mut body, "", Color::LightRed, format_args!("----------\n    {error}"));
                }
                (Color::LightRed, false)
            }
            Value::None => (Color::Green, false),
            other => {
                for line in text::lines(&other.to_string(), false) {
                    self.line(&mut body, "", Color::Green, format_args!("    {line}"));
                }
                (Color::Cyan, true)
            }
        };
        let mut text = String::new();
        self.palette.paint(&mut text, "", color, format_args!("{host}:"), &body);
        Some(Section { text, changed })
    }

    /// Adds each state and the summary. Gives the colour for the host's name, and whether anything changed.
    fn states(&self, out: &mut String, host: &str, returns: &Map, level: usize) -> Option<(Color, bool)> {
        for (tag, fields) in returns.iter().rev() {
            if *tag != "changes"
                && fields.as_map().is_some_and(|map| !map.is_empty() && !map.contains_key("__run_num__"))
            {
                out.push_str("\nThe State execution failed to record the order in which all states were executed. ");
                out.push_str("The state return missing data is:\n");
                out.push_str(&pformat(fields));
            }
        }
        let with_results = returns.iter().filter(|(_, fields)| fields.get("result").is_some());
        let mut states: Vec<State<'_>> =
            with_results.map(|(tag, fields)| State::new(tag, fields)).collect::<Option<_>>()?;
        states.sort_by(|left, right| left.run_number.total_cmp(right.run_number));

        let (mut summary, mut host_color) = (Summary::default(), Color::Green);
        for state in &states {
            let changes = self.changes(state, level)?;
            summary.count(state, changes.changed, self.settings.compress_ids);
            let is_clean = state.result.is_truthy() && !changes.changed;
            if is_clean && self.settings.hide_clean {
                continue;
            }
            let result_color = state.result_color();
            host_color = result_color.unwrap_or(host_color);
            let color = result_color.unwrap_or(if changes.changed { Color::Cyan } else { Color::Green });
            match self.settings.detail(state.result, is_clean) {
                Detail::Hidden => {}
                Detail::Terse => self.terse(out, state, color)?,
                Detail::Full => {
                    self.full(out, state, color, &changes.text)?;
                    summary.warnings += usize::from(state.fields.contains_key("warnings"));
                }
            }
        }
        self.summary(out, host, &summary);
        Some((host_color, summary.changed > 0))
    }

    fn changes(&self, state: &State<'_>, level: usize) -> Option<Section> {
        let changes = state.changes;
        if state.is_orchestration() {
            let margin = MARGIN.repeat(level);
            let report = self.hosts(changes, level + 1)?.replace('\n', &format!("\n{margin}"));
            return Some(Section { text: format!("{margin}\n{margin}{report}"), changed: true });
        }
        let text = match (changes, changes.get("ret").filter(|hosts| !hosts.is_none())) {
            _ if !changes.is_truthy() => return Some(Section::default()),
            (Value::Map(map), Some(hosts)) if map.str("out") == Some("highstate") => {
                return self.remote_runs(hosts.as_map()?);
            }
            (Value::Map(_), _) => {
                let mut out = String::from("\n");
                Outline { out: &mut out, palette: &self.palette, failed: false }.show(changes, MARGIN.len(), "");
                out.truncate(text::rstrip(&out).len());
                out
            }
            _ => format!("Invalid Changes data: {}", self.palette.disarm(&changes.to_string())),
        };
        Some(Section { text, changed: true })
    }

    /// The state runs that one step of an orchestration started on minions.
    fn remote_runs(&self, hosts: &Map) -> Option<Section> {
        let mut all = Section::default();
        for (host, data) in hosts.iter() {
            let report = self.host(&host.to_string(), data, 1)?;
            all.text.extend(text::lines(&report.text, false).flat_map(|line| ["\n", MARGIN, line]));
            all.changed |= report.changed;
        }
        Some(all)
    }
}

/// Takes off the envelopes that runners and the job cache put around the returns.
fn unwrap_job(data: &Value) -> &Value {
    let data = data.get("return").unwrap_or(data);
    let data = data.get("data").unwrap_or(data);
    let only = data.as_map().filter(|map| map.len() == 1).and_then(|map| map.values().next());
    let job = only.filter(|job| job.get("jid").is_some() && job.get("fun").is_some());
    job.and_then(|job| job.get("return")?.get("data")).unwrap_or(data)
}
