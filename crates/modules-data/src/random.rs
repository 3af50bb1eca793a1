//! The `random` module.

use rocksalt_core::{Args, Dispatch, Error, Module, Result, Value, args, function};
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_pycompat::{MAX_WIDTH, base64};

use crate::mersenne::Random;
use crate::{bytes_of, type_error};

pub static MODULE: Module = Module {
    functions: &[HASH, STR_ENCODE, GET_STR, SHADOW_HASH, RAND_INT, SEED, SAMPLE, SHUFFLE],
    ..Module::named("random")
};

/// Bytes that are fit for a secret.
fn entropy<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::command(format!("The system gives no random bytes: {error}")))?;
    Ok(bytes)
}

fn generator(seed: Option<Value>) -> Result<Random> {
    Random::seeded(&seed.map_or_else(|| entropy::<32>().map(Value::bytes), Ok)?)
}

/// Returns the digest of a string.
#[function(pure)]
fn hash(value: Value, #[arg(default = "sha512")] algorithm: &str) -> Result<String> {
    let unknown = |_| Error::exception("SaltException", "You must specify a valid algorithm.");
    Ok(Algorithm::from_name(algorithm).map_err(unknown)?.hexdigest(bytes_of(&value)?))
}

/// Encodes a string. The only encoder is `base64`.
#[function(pure)]
fn str_encode(value: Value, #[arg(default = "base64")] encoder: &str) -> Result<String> {
    let bytes = bytes_of(&value).ok().filter(|_| encoder == "base64");
    bytes.map(base64::b64encode).ok_or_else(|| Error::invocation("Value must be an encode-able string"))
}

#[derive(Args)]
struct Alphabet {
    /// Draw from these, and not from the classes below.
    chars: Option<String>,
    #[arg(default = true)]
    lowercase: bool,
    #[arg(default = true)]
    uppercase: bool,
    #[arg(default = true)]
    digits: bool,
    #[arg(default = true)]
    punctuation: bool,
    #[arg(default)]
    whitespace: bool,
    /// Draw from all the classes.
    #[arg(default)]
    printable: bool,
}

impl Alphabet {
    fn has(&self, character: char) -> bool {
        let is_whitespace = character.is_ascii_whitespace() || character == '\x0b';
        match self.chars.as_deref() {
            _ if self.printable => character.is_ascii_graphic() || is_whitespace,
            Some(chars) if !chars.is_empty() => chars.contains(character),
            _ if character.is_ascii_lowercase() => self.lowercase,
            _ if character.is_ascii_uppercase() => self.uppercase,
            _ if character.is_ascii_digit() => self.digits,
            _ if character.is_ascii_punctuation() => self.punctuation,
            _ => is_whitespace && self.whitespace,
        }
    }
}

/// Returns a random string that is fit for a password.
#[function]
fn get_str(#[arg(default = 20_usize)] length: usize, #[arg(flatten)] alphabet: Alphabet) -> Result<String> {
    let allowed: Vec<_> = ('\0'..='\x7f').filter(|character| alphabet.has(*character)).collect();
    if allowed.is_empty() || length > MAX_WIDTH {
        return Err(Error::invocation(format!(
            "get_str needs an ASCII character to draw, and makes {MAX_WIDTH} at most"
        )));
    }
    // Dropping the bytes of the last, incomplete round makes every character as likely as the next.
    let (mut password, fair) = (String::new(), 256 - 256 % allowed.len());
    while password.len() < length {
        let drawn = entropy::<64>()?.into_iter().map(usize::from).filter(|byte| *byte < fair);
        password.extend(drawn.map(|byte| allowed[byte % allowed.len()]).take(length - password.len()));
    }
    Ok(password)
}

/// Returns a hash for `/etc/shadow`. The salt and the password are random unless given.
#[function]
fn shadow_hash(
    cx: &dyn Dispatch,
    crypt_salt: Option<String>,
    password: Option<String>,
    #[arg(default = "sha512")] algorithm: &str,
) -> Result<Value> {
    let password = password.map_or_else(|| entropy::<18>().map(base64::b64encode), Ok)?;
    cx.call("shadow.gen_password", args![password, crypt_salt, algorithm])
}

/// Returns a number from `start` to `end`, both included.
#[function]
fn rand_int(#[arg(default = 1)] start: i64, #[arg(default = 10)] end: i64, seed: Option<Value>) -> Result<i128> {
    let count = u64::try_from(i128::from(end) - i128::from(start) + 1).ok().filter(|count| *count > 0);
    let count = count.ok_or_else(|| Error::exception("ValueError", "empty range for randrange()"))?;
    Ok(i128::from(start) + i128::from(generator(seed)?.below(count)))
}

/// Returns a number below `range` that is always the same for `hash`, which is the minion's id by default.
#[function(pure)]
fn seed(cx: &dyn Dispatch, #[arg(default = 10)] range: i64, hash: Option<Value>) -> Result<i128> {
    rand_int(0, range.saturating_sub(1), hash.or_else(|| cx.grain("id")))
}

fn population(value: &Value) -> Result<Vec<Value>> {
    match value {
        Value::Str(text) => Ok(text.chars().map(|character| character.to_string().into()).collect()),
        _ => value.as_list().map(|items| items.to_vec()).ok_or_else(|| type_error("Population must be a sequence.")),
    }
}

/// Returns `size` of the items, in a random order. The same `seed` gives the same choice.
#[function]
fn sample(value: Value, size: usize, seed: Option<Value>) -> Result<Value> {
    let items = population(&value)?;
    if size > items.len() {
        return Err(Error::exception("ValueError", "Sample larger than population or is negative"));
    }
    let seed = seed.map(|seed| hash(seed, "sha512").map(Value::from)).transpose()?;
    Ok(generator(seed)?.sample(items.len(), size).into_iter().map(|position| &items[position]).collect())
}

/// Returns the items in a random order. The same `seed` gives the same order.
#[function]
fn shuffle(value: Value, seed: Option<Value>) -> Result<Value> {
    let size = population(&value)?.len();
    sample(value, size, seed)
}
