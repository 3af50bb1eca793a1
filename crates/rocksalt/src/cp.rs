//! `salt-cp`: sends files to minions, within jobs.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::Parser;
use flate2::{Compression, read::GzEncoder};
use rocksalt_client::{Answer, Client, Request, Target};
use rocksalt_core::{Arguments, Config, Error, FromValue, IoContext, Map, Result, Value, args, map};
use rocksalt_pycompat::base64::b64encode;

use crate::command_line::{self, Common};
use crate::console;
use crate::output::{Output, Printer};
use crate::publishing::{self, NOBODY_MATCHED, Targeting};

const NO_SUCH_FILE: u8 = 42;

/// Copies files to minions.
#[derive(Parser)]
#[command(name = "salt-cp", override_usage = "salt-cp [options] '<target>' SOURCE... DEST")]
#[command(infer_long_args = true, args_override_self = true)]
pub struct Options {
    /// The target, the files, then where they go on the minions
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Send in pieces, which allows large files, binary files and folders
    #[arg(short = 'C', long)]
    chunked: bool,
    /// Don't compress the pieces
    #[arg(short, long)]
    no_compression: bool,
    /// Seconds until minions that have not answered are asked whether they are at work [default: 5]
    #[arg(short, long, value_name = "SECONDS")]
    timeout: Option<f64>,
    #[arg(long, hide = true)]
    hard_crash: bool,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    targeting: Targeting,
}

pub fn main(words: Vec<String>) -> u8 {
    command_line::run(words, |options: &Options| &options.common, |options| run(&options))
}

fn run(options: &Options) -> Result<u8> {
    let (tgt, sources, dest) = match &options.words[..] {
        [tgt, sources @ .., dest] if !sources.is_empty() => (tgt, sources, dest),
        _ => return Ok(command_line::misuse::<Options>("Insufficient arguments")),
    };
    if let Some(absent) = sources.iter().find(|source| !Path::new(source).exists()) {
        console::err(&format!("{absent} does not exist"));
        return Ok(NO_SUCH_FILE);
    }
    let sources = sources.iter().map(|source| fs::canonicalize(source).on(source)).collect::<Result<Vec<_>>>()?;
    if let Some(folder) = sources.iter().find(|source| source.is_dir() && !options.chunked) {
        let advice = "only files are supported in non-chunked mode. Use \"--chunked\" command line argument.";
        return Ok(console::out(&format!("{} is a directory, {advice}", folder.display())).max(1));
    }
    let mut settings = options.common.settings("salt-cp")?;
    settings.update(&options.output.settings());
    settings.extend(options.timeout.map(|seconds| ("timeout", seconds)));
    let (config, _) = publishing::configure(settings)?;
    let (store, mut printer) = (rocksalt_store::open(&config), Printer::new(&config)?);
    let target = options.targeting.target(&config, tgt, None)?;
    let mut sender =
        Sender { config: &config, client: Client::connect(&config, &*store)?, target, results: Map::new() };
    if options.chunked {
        sender.send_trees(&sources, dest, !options.no_compression)?;
    } else {
        sender.send_texts(&sources, dest)?;
    }
    if sender.results.is_empty() {
        console::out(NOBODY_MATCHED);
    }
    printer.print("nested", &sender.results.into(), 0).map(|()| 0)
}

struct Sender<'a> {
    config: &'a Config,
    client: Client<'a>,
    target: Target,
    /// By minion, then by path.
    results: Map,
}

impl Sender<'_> {
    fn call(&mut self, target: &Target, function: &str, arguments: Arguments) -> Result<Vec<Answer>> {
        let answers = self.client.run(&Request::new(self.config, target.clone(), function, arguments))?;
        let mut reports = crate::reports::Reports::default();
        answers.iter().for_each(|answer| reports.show(answer));
        Ok(answers)
    }

    fn send_texts(&mut self, sources: &[PathBuf], dest: &str) -> Result<()> {
        let mut texts = Map::new();
        for source in sources {
            let binary = |_| Error::invocation(format!("{} is not UTF-8 text", source.display())).hint("add --chunked");
            texts.insert(source.as_path(), String::from_utf8(fs::read(source).on(source)?).map_err(binary)?);
        }
        let answers = self.call(&self.target.clone(), "cp.recv", args![texts, dest])?;
        self.results = answers.iter().map(|answer| (&answer.minion, answer.value_or_excuse())).collect();
        Ok(())
    }

    fn send_trees(&mut self, sources: &[PathBuf], dest: &str, compress: bool) -> Result<()> {
        let into_folder = sources.len() > 1 || dest.ends_with(['/', '\\']);
        for source in sources {
            for entry in walkdir::WalkDir::new(source).follow_links(true).sort_by_file_name() {
                let entry = entry.on(source)?;
                let below = entry.path().strip_prefix(source.parent().unwrap_or(source)).unwrap_or(entry.path());
                let remote = if into_folder || source.is_dir() { Path::new(dest).join(below) } else { dest.into() };
                if entry.file_type().is_file() {
                    self.send_file(entry.path(), &remote, compress)?;
                } else if fs::read_dir(entry.path()).on(entry.path())?.next().is_none() {
                    self.send_piece(&self.target.clone(), &remote, args![remote.as_path(), ()])?;
                }
            }
        }
        Ok(())
    }

    fn send_file(&mut self, source: &Path, remote: &Path, compress: bool) -> Result<()> {
        let file = File::open(source).on(source)?;
        let mode = file.metadata().on(source)?.permissions().mode() & 0o7777;
        let size = self.config.get("salt_cp_chunk_size").and_then(u64::from_value).unwrap_or(98304).max(1);
        let (mut takers, mut append) = (Some(self.target.clone()), false);
        while let Some(target) = takers {
            let (mut piece, mut source_part) = (Vec::new(), (&file).take(size));
            if compress {
                GzEncoder::new(&mut source_part, Compression::default()).read_to_end(&mut piece).on(source)?;
            } else {
                source_part.read_to_end(&mut piece).on(source)?;
            }
            let took = self.send_piece(&target, remote, args![remote, b64encode(piece), append, compress, mode])?;
            // Whoever missed a piece gets no later one, which would leave a file with a gap.
            (takers, append) = ((source_part.limit() == 0 && !took.is_empty()).then(|| Target::list(&took)), true);
        }
        Ok(())
    }

    /// Gives the minions that took it.
    fn send_piece(&mut self, target: &Target, remote: &Path, arguments: Arguments) -> Result<Vec<String>> {
        let mut answers = self.call(target, "cp.recv_chunked", arguments)?;
        for answer in &answers {
            if let Value::Map(paths) = self.results.get_or_insert(&answer.minion, Map::new()) {
                paths.update(&map! { remote => answer.value_or_excuse() });
            }
        }
        answers.retain(|answer| answer.value().and_then(Value::as_bool) == Some(true));
        Ok(answers.into_iter().map(|answer| answer.minion).collect())
    }
}
