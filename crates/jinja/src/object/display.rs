//! Python's `str()` and `repr()`.

use std::fmt::Write;
use std::sync::Arc;

use rocksalt_value::str_repr;

use crate::{Object, Result, limits};

impl Object {
    /// Python's `str()`.
    pub fn to_text(&self) -> Result<Arc<str>> {
        if let Some(text) = self.as_shared_str() {
            return Ok(Arc::clone(text));
        }
        let mut text = String::new();
        self.write_text(&mut text)?;
        limits::spend(text.len() / 256)?;
        Ok(limits::counted(text.into()))
    }

    /// Appends Python's `str()`.
    pub fn write_text(&self, out: &mut String) -> Result<()> {
        if let Some(text) = self.as_str() {
            limits::check_text(out.len() + text.len())?;
            out.push_str(text);
            return Ok(());
        }
        match self {
            Self::Int(number) => out.push_str(itoa::Buffer::new().format(*number)),
            Self::Undefined(_) => self.check_defined()?,
            Self::Host(object) => out.push_str(&limits::nested(|| object.to_text())?),
            _ => match self.to_scalar() {
                Some(value) => _ = write!(out, "{value}"),
                None => self.write_repr(out, &mut Vec::new())?,
            },
        }
        Ok(())
    }

    /// Python's `repr()`.
    pub fn repr(&self) -> Result<String> {
        let mut text = String::new();
        self.write_repr(&mut text, &mut Vec::new())?;
        Ok(text)
    }

    /// `open` holds the containers that are being written, as one that contains itself is shown as `[...]`.
    fn write_repr(&self, out: &mut String, open: &mut Vec<usize>) -> Result<()> {
        let (address, brackets) = match self {
            Self::List(items) => (items.address(), ["[", "]"]),
            Self::Tuple(items) => (items.address(), ["(", if items.len() == 1 { ",)" } else { ")" }]),
            Self::Set(members) if members.is_empty() => (members.address(), ["set(", ")"]),
            Self::Set(dict) | Self::Dict(dict) => (dict.address(), ["{", "}"]),
            _ => {
                let text = self.scalar_repr()?;
                limits::spend(1 + text.len() / 64)?;
                out.push_str(&text);
                return limits::check_text(out.len());
            }
        };
        out.push_str(brackets[0]);
        if open.contains(&address) {
            out.push_str("...");
        } else {
            open.push(address);
            limits::nested(|| self.write_contents(out, open))?;
            open.pop();
        }
        out.push_str(brackets[1]);
        Ok(())
    }

    fn write_contents(&self, out: &mut String, open: &mut Vec<usize>) -> Result<()> {
        for (index, item) in self.iterate()?.enumerate() {
            let item = item?;
            out.push_str(if index == 0 { "" } else { ", " });
            item.write_repr(out, open)?;
            if let Some((_, value)) = self.as_dict().and_then(|dict| dict.entry_at(index)) {
                out.push_str(": ");
                value.write_repr(out, open)?;
            }
        }
        Ok(())
    }

    fn scalar_repr(&self) -> Result<String> {
        Ok(match (self, self.as_str()) {
            (_, Some(text)) if self.is_markup() => format!("Markup({})", str_repr(text)),
            (Self::Host(object), _) => limits::nested(|| object.repr())?,
            _ => self.to_scalar().map_or_else(|| "Undefined".to_owned(), |value| value.repr().to_string()),
        })
    }
}
