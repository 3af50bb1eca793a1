//! The totals at the foot of a host's report.

use std::fmt::Display;

use rocksalt_pycompat::{parse_float, round_float};
use rocksalt_value::{Value, float_repr};

use super::state::State;
use super::{Report, compress};
use crate::palette::Color;

#[derive(Default)]
pub struct Summary {
    succeeded: usize,
    failed: usize,
    predicted: usize,
    total: usize,
    pub changed: usize,
    pub warnings: usize,
    serial_ms: f64,
    longest_parallel_ms: f64,
}

impl Summary {
    pub fn count(&mut self, state: &State<'_>, changed: bool, compress_ids: bool) {
        let size = compress::size(state).filter(|_| compress_ids).unwrap_or(1);
        self.total += size;
        match state.result {
            Value::None => self.predicted += size,
            result if *result == Value::Bool(true) => self.succeeded += size,
            result if *result == Value::Bool(false) => self.failed += size,
            _ => {}
        }
        if changed {
            let merged = state.changes.get(compress::MERGED_CHANGES).and_then(Value::as_map);
            let merged = merged.filter(|_| size > 1 && !state.is_orchestration());
            self.changed += merged.map_or(1, |merged| merged.len().max(1));
        }
        let duration = match state.fields.get("duration") {
            Some(Value::Str(text)) => text.split(" ms").next().and_then(|number| parse_float(number).ok()),
            other => other.and_then(Value::as_float),
        };
        match duration.unwrap_or(0.0) {
            ms if state.fields.contains_key("__parallel__") => {
                self.longest_parallel_ms = self.longest_parallel_ms.max(ms)
            }
            ms => self.serial_ms += ms,
        }
    }

    /// The width of the table, which grows with its largest count.
    fn width(&self) -> usize {
        let largest = self.succeeded.max(self.failed).max(self.predicted).max(self.warnings);
        "Succeeded: ".len() + if self.total == 0 { 0 } else { largest.to_string().len() }
    }

    fn percentage(&self, count: usize) -> String {
        float_repr(round_float(count as f64 / self.total as f64 * 100.0, 2))
    }
}

impl Report<'_> {
    pub(super) fn summary(&self, out: &mut String, host: &str, summary: &Summary) {
        let width = summary.width();
        let rule = "-".repeat(width);
        let row = |out: &mut String, color, label: &str, count: &dyn Display| {
            self.line(out, "", color, format_args!("{label}: {count:>0$}", width - label.len() - 2));
        };
        let passed = summary.succeeded + summary.predicted;
        let failure_color = if summary.failed > 0 { Color::Red } else { Color::Cyan };

        self.line(out, "", Color::Cyan, format_args!("\nSummary for {host}\n{rule}"));
        row(out, Color::Green, "Succeeded", &passed);
        self.change_counts(out, summary);
        row(out, failure_color, "Failed", &summary.failed);
        if self.settings.percentages && summary.total > 0 {
            row(out, Color::Green, "Success %", &summary.percentage(passed));
            row(out, failure_color, "Failure %", &summary.percentage(summary.failed));
        }
        if summary.warnings > 0 {
            row(out, Color::LightRed, "Warnings", &summary.warnings);
        }
        self.line(out, "", Color::Cyan, format_args!("{rule}\nTotal states run: {:>1$}", summary.total, width - 7));
        if self.settings.profile {
            let ms = summary.serial_ms + summary.longest_parallel_ms;
            let (time, unit) = if ms > 999.0 { (ms / 1000.0, "s") } else { (ms, "ms") };
            self.line(out, "", Color::Cyan, format_args!("Total run time: {time:>0$.3} {unit}", width - 5));
        }
    }

    fn change_counts(&self, out: &mut String, summary: &Summary) {
        let counts = [("unchanged", summary.predicted, Color::LightYellow), ("changed", summary.changed, Color::Green)];
        let mut close = "";
        for (label, count, color) in counts.into_iter().filter(|(_, count, _)| *count > 0) {
            self.palette.paint(
                out,
                if close.is_empty() { " (" } else { ", " },
                color,
                format_args!("{label}={count}"),
                "",
            );
            close = ")";
        }
        out.push_str(close);
    }
}
