//! The output options, and printing returns as they say.

use std::fs::{File, OpenOptions};
use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use rocksalt_core::args::typed;
use rocksalt_core::{Config, IoContext, Map, Result, Value, map};

use crate::console;

#[derive(Args)]
pub struct Output {
    /// The outputter: nested, highstate, json, yaml, txt, raw and others
    #[arg(long = "out", alias = "output", value_name = "NAME", help_heading = "Output")]
    output: Option<String>,
    /// Spaces to indent by; negative for none
    #[arg(long, alias = "output-indent", value_name = "N", allow_negative_numbers = true, help_heading = "Output")]
    out_indent: Option<i64>,
    /// Write the output to a file
    #[arg(long, alias = "output-file", value_name = "FILE", help_heading = "Output")]
    out_file: Option<PathBuf>,
    /// Append to that file
    #[arg(long, alias = "output-file-append", help_heading = "Output")]
    out_file_append: bool,
    /// Use no colour
    #[arg(long, alias = "no-colour", help_heading = "Output")]
    no_color: bool,
    /// Use colour, also in a pipe
    #[arg(long, alias = "force-colour", help_heading = "Output")]
    force_color: bool,
    /// full, terse, mixed, changes or filter
    #[arg(long, alias = "state_output", value_name = "STYLE", help_heading = "Output")]
    state_output: Option<String>,
    /// False leaves out the states that changed nothing
    #[arg(long, alias = "state_verbose", value_name = "BOOL", help_heading = "Output")]
    state_verbose: Option<String>,
    /// Show only the states that changed something
    #[arg(long, help_heading = "Output")]
    output_diff: bool,
}

impl Output {
    pub fn settings(&self) -> Map {
        let mut settings = map! {
            "output" => self.output.clone(), "output_file" => self.out_file.clone(),
            "output_file_append" => self.out_file_append, "no_color" => self.no_color, "force_color" => self.force_color,
            "state_output" => self.state_output.clone(), "state_output_diff" => self.output_diff,
        };
        settings.retain(|_, value| value.is_truthy());
        settings.extend(self.out_indent.map(|spaces| ("output_indent", spaces)));
        settings.extend(self.state_verbose.as_deref().map(|flag| ("state_verbose", typed(flag))));
        settings
    }
}

/// Prints to standard output, or to the `--out-file`.
pub struct Printer {
    opts: Map,
    file: Option<(String, File)>,
}

impl Printer {
    pub fn new(config: &Config) -> Result<Self> {
        let append = config.flag("output_file_append");
        let open = |path: &str| {
            OpenOptions::new().create(true).write(true).append(append).truncate(!append).open(path).on(path)
        };
        let file = config.str("output_file").map(|path| open(path).map(|file| (path.to_owned(), file))).transpose()?;
        let suits_color =
            config.get("color").is_none_or(Value::is_truthy) && file.is_none() && std::io::stdout().is_terminal();
        let mut opts = Map::clone(config);
        opts.insert("color", config.flag("force_color") || (suits_color && !config.flag("no_color")));
        if let Some(theme) = config.str("color_theme").filter(|file| !file.is_empty()) {
            opts.insert("color_theme", rocksalt_core::config::read_file(theme.as_ref())?);
        }
        if let Some(unknown) = opts.str("output").filter(|name| !rocksalt_output::exists(name)) {
            log::error!("Invalid outputter {unknown} specified, fall back to nested");
        }
        Ok(Self { opts, file })
    }

    /// `outputter` is the one that the function asks for, if any.
    pub fn print(&mut self, outputter: &str, data: &Value, retcode: i32) -> Result<()> {
        self.opts.insert("_retcode", retcode);
        let text = rocksalt_output::format(outputter, data, &self.opts)?;
        match &mut self.file {
            _ if text.is_empty() => Ok(()),
            Some((path, file)) => writeln!(file, "{text}").on(path),
            None => console::try_out(&text).on("standard output"),
        }
    }
}
