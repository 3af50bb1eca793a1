//! `salt-key`: lists, accepts, rejects and deletes minions' keys, and makes new ones.

mod generate;
mod remote;

use std::io::Write;

use clap::Parser;
use rocksalt_core::{Config, Error, IoContext, Result, args};
use rocksalt_fleet::key_lists::{Found, as_map, described, fingerprints, listing, matching, states_named};
use rocksalt_fleet::{KeyState, Keys, Removal};

use crate::command_line::{self, Common, Side};
use crate::external_auth::ExternalAuth;
use crate::output::{Output, Printer};
use crate::{console, publishing};

/// Manages the keys of this master's minions. A GLOB may be several, with commas between them.
#[derive(Parser)]
#[command(name = "salt-key", infer_long_args = true, args_override_self = true)]
#[command(mut_arg("log_level", |option| option.short(None)), mut_arg("auth", |option| option.short(None)))]
pub struct Options {
    /// List the keys that are accepted, unaccepted, rejected or denied, or all
    #[arg(short, long, value_name = "STATE")]
    list: Option<String>,
    /// List all keys
    #[arg(short = 'L', long)]
    list_all: bool,
    /// Accept the pending keys that match
    #[arg(short, long, value_name = "GLOB")]
    accept: Option<String>,
    /// Accept all pending keys
    #[arg(short = 'A', long)]
    accept_all: bool,
    /// Reject the pending keys that match
    #[arg(short, long, value_name = "GLOB")]
    reject: Option<String>,
    /// Reject all pending keys
    #[arg(short = 'R', long)]
    reject_all: bool,
    /// Delete the keys that match
    #[arg(short, long, value_name = "GLOB")]
    delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long)]
    delete_all: bool,
    /// Print the keys that match
    #[arg(short, long, value_name = "GLOB")]
    print: Option<String>,
    /// Print all keys
    #[arg(short = 'P', long)]
    print_all: bool,
    /// Print the fingerprints of the keys that match
    #[arg(short, long, value_name = "GLOB")]
    finger: Option<String>,
    /// Print all fingerprints, the master's too
    #[arg(short = 'F', long)]
    finger_all: bool,

    /// Also accept rejected keys, or reject accepted ones
    #[arg(long)]
    include_all: bool,
    /// Also reject accepted keys
    #[arg(long)]
    include_accepted: bool,
    /// Also accept rejected keys
    #[arg(long)]
    include_rejected: bool,
    /// Also accept or reject denied keys
    #[arg(long)]
    include_denied: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Print no errors
    #[arg(short, long)]
    quiet: bool,
    /// False keeps the fleet's key when keys are removed, so that their holders can still read jobs
    #[arg(long, value_name = "BOOL")]
    rotate_aes_key: Option<String>,
    /// True keeps the cached data of deleted minions
    #[arg(long, value_name = "BOOL")]
    preserve_minions: Option<String>,
    /// The user to run as
    #[arg(short, long)]
    user: Option<String>,

    #[command(flatten)]
    generate: generate::Options,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    auth: ExternalAuth,

    #[arg(long, hide = true)]
    hard_crash: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Decision {
    Accept,
    Reject,
    Delete,
}

pub fn main(words: Vec<String>) -> u8 {
    command_line::run(
        words,
        |options: &Options| &options.common,
        |options| match run(&options) {
            Err(_) if options.quiet => Ok(1),
            status => status,
        },
    )
}

fn run(options: &Options) -> Result<u8> {
    let mut settings = options.common.settings("salt-key")?;
    settings.update(&options.output.settings());
    settings.extend(options.user.as_ref().map(|user| ("user", user)));
    let is_remote = options.auth.is_wanted() && !options.generate.is_wanted();
    let config = if is_remote {
        let mut config = publishing::configure(settings)?.0;
        options.auth.log_in(&mut config).map(|()| config)?
    } else {
        let config = command_line::configure(Side::Master, settings)?.0;
        command_line::become_user(&config).map(|()| config)?
    };
    if options.generate.is_wanted() {
        return options.generate.run(&config);
    }
    let mut printer = Printer::new(&config)?;
    let glob = |one: &Option<String>, all: bool| one.clone().or(all.then(|| "*".into()));
    let decisions = [
        (Decision::Accept, glob(&options.accept, options.accept_all)),
        (Decision::Reject, glob(&options.reject, options.reject_all)),
        (Decision::Delete, glob(&options.delete, options.delete_all)),
    ];
    let decision = decisions.into_iter().find_map(|(decision, glob)| Some((decision, glob?)));
    let listing =
        |states: &[KeyState]| if is_remote { remote::listing(&config, states) } else { listing(&config, states) };
    let shown = if options.list.is_some() || options.list_all {
        let Some(states) = states_named(options.list.as_deref().unwrap_or("all")) else {
            let name = options.list.as_deref().unwrap_or_default();
            return Ok(command_line::misuse::<Options>(&format!("'{name}' is not a valid argument to '--list'")));
        };
        listing(&states)?
    } else if let Some(glob) = glob(&options.print, options.print_all) {
        if is_remote {
            remote::call(&config, "key.print", args![glob])?
        } else {
            described(&config, &glob, |pem| Ok(pem.to_owned()))?
        }
    } else if let Some((decision, glob)) = decision {
        return decide(options, &config, &mut printer, decision, &glob);
    } else if let Some(glob) = glob(&options.finger, options.finger_all) {
        if is_remote { remote::call(&config, "key.finger", args![glob])? } else { fingerprints(&config, &glob, None)? }
    } else {
        listing(&KeyState::ALL)?
    };
    printer.print("key", &shown.into(), 0).map(|()| 0)
}

fn decide(options: &Options, config: &Config, printer: &mut Printer, decision: Decision, globs: &str) -> Result<u8> {
    let (accepts, rejects) = (decision == Decision::Accept, decision == Decision::Reject);
    let also = [
        (KeyState::Accepted, !accepts && (options.include_accepted || (rejects && options.include_all))),
        (KeyState::Rejected, !rejects && (options.include_rejected || (accepts && options.include_all))),
        (KeyState::Denied, options.include_denied),
    ];
    let also: Vec<KeyState> = also.into_iter().filter(|(_, included)| *included).map(|(state, _)| state).collect();
    let states =
        if decision == Decision::Delete { KeyState::ALL.into() } else { [&[KeyState::Pending], &also[..]].concat() };
    let matching = if options.auth.is_wanted() { remote::matching } else { matching };
    let mut found = matching(config, &states, globs)?;
    found.retain(|(_, ids)| !ids.is_empty());
    if found.is_empty() {
        let names: Vec<&str> = ["unaccepted"].into_iter().chain(also.iter().map(|state| state.name())).collect();
        let kinds = names.join(", ");
        let kinds = kinds.rsplit_once(", ").map_or(kinds.clone(), |(most, last)| format!("{most} or {last}"));
        return Ok(console::out(&format!("The key glob '{globs}' does not match any {kinds} keys.")));
    }
    let done = if accepts {
        "accepted"
    } else if rejects {
        "rejected"
    } else {
        "deleted"
    };
    console::out(&format!("The following keys are going to be {done}:"));
    printer.print("key", &as_map(&found).into(), 0)?;
    if !options.yes && !confirmed(decision != Decision::Delete)? {
        return Ok(0);
    }
    let carry_out = if options.auth.is_wanted() { remote::carry_out } else { carry_out };
    carry_out(options, config, decision, &found, done)
}

/// The end of the input is no answer, whatever the default.
fn confirmed(by_default: bool) -> Result<bool> {
    let (mut stdout, mut answer) = (std::io::stdout(), String::new());
    write!(stdout, "Proceed? {} ", if by_default { "[n/Y]" } else { "[N/y]" })
        .and_then(|()| stdout.flush())
        .on("standard output")?;
    if std::io::stdin().read_line(&mut answer).on("standard input")? == 0 {
        return Err(Error::invocation("There was no answer, so nothing is changed").hint("-y answers yes"));
    }
    Ok(answer.trim().chars().next().map_or(by_default, |first| first.eq_ignore_ascii_case(&'y')))
}

fn carry_out(options: &Options, config: &Config, decision: Decision, found: &Found, done: &str) -> Result<u8> {
    let (keys, mut displaced, mut status) = (Keys(config), Vec::new(), 0);
    for (state, id) in found.iter().flat_map(|(state, ids)| ids.iter().map(move |id| (*state, id))) {
        let was_accepted = keys.read(KeyState::Accepted, id)?.is_some();
        let outcome = match decision {
            Decision::Accept => keys.change(id, state, KeyState::Accepted),
            Decision::Reject => keys.change(id, state, KeyState::Rejected),
            Decision::Delete => keys.delete(state, id),
        };
        match outcome {
            Ok(()) => status |= console::out(&format!("Key for minion {id} {done}.")),
            Err(error) => {
                console::err(error.message());
                status = 1;
                continue;
            }
        }
        displaced.extend((decision != Decision::Accept || was_accepted).then(|| id.clone()));
    }
    let says =
        |option: &Option<String>, word: &str| option.as_ref().is_some_and(|given| given.eq_ignore_ascii_case(word));
    let mut removal = Removal::configured(config);
    removal.preserve_data |= says(&options.preserve_minions, "true");
    removal.rotate &= !says(&options.rotate_aes_key, "false");
    keys.after_removal(&displaced, &*rocksalt_store::open(config), removal).map(|()| status)
}
