//! The methods of bytes. Most are those of strings, run on a text that has one character for each byte.

use rocksalt_pycompat::codecs;

use super::given;
use super::strings::{self, string};
use crate::{Args, Error, Object, Result, limits};

/// Those that strings lack, or that differ.
pub const METHODS: [&str; 5] = ["decode", "hex", "fromhex", "maketrans", "translate"];

/// Bytes that must count as neither letters nor spaces become characters for private use, from here on.
const PRIVATE: u32 = 0xe000;

pub fn call(bytes: &[u8], name: &str, args: Args) -> Result<Object> {
    limits::spend(bytes.len() / 32)?;
    match name {
        "decode" => {
            let (encoding, errors) = strings::codec(name, args)?;
            Object::text(codecs::decode(bytes, string(&encoding)?, string(&errors)?)?)
        }
        "hex" => {
            let ([], [separator]) = args.bind(name, [], ["sep"])?;
            limits::check_items(bytes.len())?;
            let pairs = Object::list(bytes.iter().map(|byte| format!("{byte:02x}")));
            strings::call(separator.as_ref().map_or(Ok(""), string)?, "join", Args::of([pairs]))
        }
        "fromhex" => {
            let ([digits], []) = args.by_position(name)?;
            let pairs = string(&digits)?.split_ascii_whitespace().flat_map(|word| word.as_bytes().chunks(2));
            let digit = |pair: &[u8], at: usize| char::from(*pair.get(at)?).to_digit(16);
            let bytes: Option<_> = pairs.map(|pair| Some((digit(pair, 0)? * 16 + digit(pair, 1)?) as u8)).collect();
            bytes.map(Object::Bytes).ok_or_else(|| Error::wrong_value("non-hexadecimal number found in fromhex() arg"))
        }
        "maketrans" => {
            let ([from, to], []) = args.by_position(name)?;
            let (from, to, mut table) = (data(&from)?, data(&to)?, Vec::from_iter(0..=u8::MAX));
            if from.len() != to.len() {
                return Err(Error::wrong_value("maketrans arguments must have same length"));
            }
            from.iter().zip(to).for_each(|(from, to)| table[usize::from(*from)] = *to);
            Ok(Object::Bytes(table.into()))
        }
        "translate" => {
            let ([table], [dropped]) = args.bind(name, ["table"], ["delete"])?;
            translate(
                bytes,
                given(Some(table)).as_ref().map(data).transpose()?,
                dropped.as_ref().map_or(Ok(&[][..]), data)?,
            )
        }
        _ => {
            let mut args = args;
            for (index, argument) in args.positional.iter_mut().enumerate() {
                *argument = match &*argument {
                    Object::Int(byte @ 0..256)
                        if index == 0 && matches!(name.trim_start_matches('r'), "count" | "find" | "index") =>
                    {
                        disguise(&[*byte as u8], name).into()
                    }
                    other => disguise_argument(other, name)?,
                };
            }
            for (_, argument) in &mut args.keywords {
                *argument = disguise_argument(argument, name)?;
            }
            Ok(reveal(strings::call(&disguise(bytes, name), name, args)?))
        }
    }
}

fn data(argument: &Object) -> Result<&[u8]> {
    match argument {
        Object::Bytes(bytes) => Ok(bytes),
        _ => Err(Error::wrong_type(format!("a bytes-like object is required, not '{}'", argument.type_name()))),
    }
}

fn translate(bytes: &[u8], table: Option<&[u8]>, dropped: &[u8]) -> Result<Object> {
    if table.is_some_and(|table| table.len() != 256) {
        return Err(Error::wrong_value("translation table must be 256 characters long"));
    }
    limits::spend(dropped.len() / 256 * bytes.len())?;
    let kept = bytes.iter().filter(|byte| !dropped.contains(byte));
    Ok(Object::Bytes(kept.map(|byte| table.map_or(*byte, |table| table[usize::from(*byte)])).collect()))
}

fn disguise(bytes: &[u8], method: &str) -> String {
    let is_hidden = |byte: u8| match byte {
        0x1c..=0x1f => method != "isascii",
        0x0b | 0x0c => method == "splitlines",
        _ => !byte.is_ascii(),
    };
    bytes
        .iter()
        .filter_map(|byte| char::from_u32(u32::from(*byte) + if is_hidden(*byte) { PRIVATE } else { 0 }))
        .collect()
}

fn disguise_argument(argument: &Object, method: &str) -> Result<Object> {
    let each = || argument.to_vec()?.iter().map(|item| Ok(disguise(data(item)?, method).into())).collect::<Result<_>>();
    match argument {
        Object::None | Object::Bool(_) | Object::Int(_) => Ok(argument.clone()),
        Object::List(_) | Object::Tuple(_) | Object::Host(_) => each().map(Object::Tuple),
        _ => Ok(disguise(data(argument)?, method).into()),
    }
}

fn reveal(result: Object) -> Object {
    match result {
        Object::Str(text) => Object::Bytes(text.chars().map(|character| character as u8).collect()),
        Object::List(items) => Object::list(items.to_vec().into_iter().map(reveal)),
        Object::Tuple(items) => Object::tuple(items.to_vec().into_iter().map(reveal)),
        other => other,
    }
}
