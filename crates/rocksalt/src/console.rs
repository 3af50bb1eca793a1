//! Data goes to standard output, and everything else to standard error.

use std::io::{self, IsTerminal, Write};

use rocksalt_core::terminal::{disarm, disarm_but_colors};

use crate::progress;

/// Prints a line of data. Returns the exit status: output that is lost is a failure.
pub fn out(text: &str) -> u8 {
    try_out(&disarm(text, '?')).map_err(|error| err(&format!("Could not write the output: {error}"))).map_or(1, |()| 0)
}

/// For text that is safe for a terminal already. A reader that has left, such as `head`, is no failure.
pub fn try_out(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let print =
        || stdout.write_all(text.as_bytes()).and_then(|()| stdout.write_all(b"\n")).and_then(|()| stdout.flush());
    match progress::aside(print) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub fn err(text: &str) {
    let text = disarm_but_colors(text, char::REPLACEMENT_CHARACTER);
    // There is nowhere left to report that this failed.
    let _ = progress::aside(|| io::stderr().write_all(format!("{text}\n").as_bytes()));
}

/// For what a function said, which has no colours of ours.
pub fn plain_err(text: &str) {
    err(&disarm(text, char::REPLACEMENT_CHARACTER));
}

pub fn errors_have_color() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}
