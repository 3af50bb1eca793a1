//! Replacement templates: `\1`, `\g<name>`, `\n` and the rest.

use rocksalt_value::str_repr;

use super::{Match, Regex};
use crate::cursor::{Cursor, control_character};
use crate::text::isidentifier;
use crate::{Error, Result};

pub(super) struct Template {
    /// Each group to insert, after the text that precedes it.
    groups: Vec<(String, usize)>,
    tail: String,
}

impl Template {
    pub fn parse(template: &str, regex: &Regex) -> Result<Self> {
        let (mut groups, mut tail) = (Vec::new(), String::new());
        let mut cursor = Cursor::new(template);
        while let Some(character) = cursor.advance() {
            if character != '\\' {
                tail.push(character);
            } else if cursor.at_octal() {
                tail.push(cursor.octal()?);
            } else if let Some(group) = read_group(&mut cursor, regex)? {
                groups.push((std::mem::take(&mut tail), group));
            } else {
                match cursor.escaped()? {
                    '\\' => tail.push('\\'),
                    letter if letter.is_ascii_alphabetic() => {
                        let unknown = || cursor.error(format!("bad escape \\{letter}"), cursor.at - 2);
                        tail.push(control_character(letter).ok_or_else(unknown)?);
                    }
                    other => tail.extend(['\\', other]),
                }
            }
        }
        Ok(Self { groups, tail })
    }

    /// What replaces a match.
    pub fn pieces<'a>(&'a self, found: &'a Match<'_>) -> impl Iterator<Item = &'a str> {
        let pieces =
            self.groups.iter().flat_map(|(text, group)| [text.as_str(), found.group(*group).unwrap_or_default()]);
        pieces.chain([self.tail.as_str()])
    }
}

/// The group that the escape under the cursor refers to, if it is such an escape.
fn read_group(cursor: &mut Cursor<'_>, regex: &Regex) -> Result<Option<usize>> {
    let bracketed = cursor.eat("g");
    if bracketed && !cursor.eat("<") {
        return Err(cursor.error("missing <", cursor.at));
    }
    let at = cursor.at;
    let name = if bracketed { cursor.name('>')? } else { cursor.digits(10, 2) };
    match name.parse() {
        Ok(group) if group <= regex.group_count() => Ok(Some(group)),
        Ok(group) => Err(cursor.error(format!("invalid group reference {group}"), at)),
        Err(_) if name.is_empty() => Ok(None),
        Err(_) if !isidentifier(name) => Err(cursor.bad_name(name, at)),
        Err(_) => match regex.group_index(name) {
            None => Err(Error::new("IndexError", format!("unknown group name {}", str_repr(name)))),
            known => Ok(known),
        },
    }
}
