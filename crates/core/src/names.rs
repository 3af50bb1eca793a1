//! Names that come from other machines and end up in paths and tables. Holding one proves that it is well formed.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;
use rocksalt_value::Value;

use crate::{Error, Result};

macro_rules! text_like {
    ($($name:ident),+) => {$(
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self)
            }
        }

        impl From<&$name> for Value {
            fn from(name: &$name) -> Self {
                Arc::clone(&name.0).into()
            }
        }
    )+};
}

text_like!(MinionId, Jid);

/// Safe as the name of a file, and in a log line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MinionId(Arc<str>);

impl MinionId {
    pub fn new(text: &str) -> Result<Self> {
        const MAX_FILE_NAME_BYTES: usize = 255;
        let fits = (1..=MAX_FILE_NAME_BYTES).contains(&text.len()) && !matches!(text, "." | "..");
        if !fits || text.contains(|c: char| c.is_control() || crate::terminal::steers(c) || c == '/' || c == '\\') {
            let start = &text[..text.floor_char_boundary(64)];
            return Err(Error::invocation(format!("{start:?} is not a valid minion id")));
        }
        Ok(Self(text.into()))
    }
}

/// A job's id: its time in UTC as 20 digits, perhaps with `_` and a process id after them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Jid(Arc<str>);

impl Jid {
    pub fn new(text: &str) -> Result<Self> {
        let (time, suffix) = text.split_once('_').unwrap_or((text, "0"));
        let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        let fits = time.len() == 20 && (1..=10).contains(&suffix.len()) && digits(time) && digits(suffix);
        fits.then(|| Self(text.into())).ok_or_else(|| Error::invocation("a job id is 20 digits"))
    }

    /// Later than every other that this process has made.
    pub fn generate() -> Self {
        static LAST: AtomicI64 = AtomicI64::new(0);
        let now = Timestamp::now();
        let after = |last: i64| now.as_microsecond().max(last + 1);
        let last =
            LAST.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |last| Some(after(last))).unwrap_or_default();
        Self(Timestamp::from_microsecond(after(last)).unwrap_or(now).strftime("%Y%m%d%H%M%S%6f").to_string().into())
    }

    /// When the job was started, unless the digits are no date.
    pub fn time(&self) -> Option<jiff::civil::DateTime> {
        jiff::civil::DateTime::strptime("%Y%m%d%H%M%S%.f", format!("{}.{}", &self[..14], &self[14..20])).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_can_be_a_path() {
        for bad in ["", "..", "a/b", "a\\b", "a\nb", "a\0"] {
            assert!(MinionId::new(bad).is_err() && Jid::new(bad).is_err(), "{bad:?}");
        }
        assert!(Jid::new("20260102030405000006_../x").is_err());
    }

    #[test]
    fn job_ids_rise_and_tell_their_time() {
        assert!(Jid::generate() < Jid::generate());
        assert_eq!(
            Jid::new("20260102030405000006_12").unwrap().time().unwrap().to_string(),
            "2026-01-02T03:04:05.000006"
        );
    }
}
