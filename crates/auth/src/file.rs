//! Passwords in a file: plain text in columns, or Apache's `htpasswd` or `htdigest`.

use rocksalt_core::{Config, Error, FromValue, IoContext, Result};
use rocksalt_host::crypt;
use rocksalt_pycompat::base64::b64encode;
use rocksalt_pycompat::hashlib::{self, Algorithm};
use rocksalt_wire::seal::same_secret;

pub fn knows(config: &Config, name: &str, password: &str) -> Result<bool> {
    let setting = |key: &str| String::from_value(crate::system(config, "file")?.get(&format!("^{key}"))?);
    let required = |key| setting(key).ok_or_else(|| Error::command(format!("external_auth:file:^{key} is missing")));
    let file = required("filename")?;
    let text = std::fs::read_to_string(&file).on(&file)?;
    let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let (stored, given) = match setting("filetype").as_deref().unwrap_or("text") {
        "text" => {
            let column = |key, default| {
                let index = setting(key).map_or(Some(default), |number| number.parse::<usize>().ok()?.checked_sub(1));
                index.ok_or_else(|| Error::command(format!("external_auth:file:^{key} is not a number from 1 up")))
            };
            let (names, passwords) = (column("username_field", 0)?, column("password_field", 1)?);
            let separator = setting("field_separator").unwrap_or(":".into());
            let line = lines.find(|line| line.split(&separator).nth(names) == Some(name));
            let given = match setting("hashtype").filter(|kind| kind != "plaintext") {
                Some(kind) => hashlib::hexdigest(&kind, password.as_bytes())?,
                None => password.to_owned(),
            };
            (line.and_then(|line| line.split(&separator).nth(passwords)), Some(given))
        }
        "htpasswd" => {
            let stored = lines.find_map(|line| line.split_once(':').filter(|(user, _)| *user == name));
            let stored = stored.map(|(_, hash)| hash);
            (stored, stored.map(|stored| hashed_like(stored, password)).transpose()?.flatten())
        }
        "htdigest" => {
            let start = format!("{name}:{}:", required("realm")?);
            let given = Algorithm::MD5.hexdigest(format!("{start}{password}").as_bytes());
            (lines.find_map(|line| line.strip_prefix(&start)), Some(given))
        }
        other => return Err(Error::unsupported(format!("the ^filetype '{other}'"))),
    };
    Ok(stored.zip(given).is_some_and(|(stored, given)| same_secret(stored.as_bytes(), given.as_bytes())))
}

fn hashed_like(stored: &str, password: &str) -> Result<Option<String>> {
    if stored.starts_with("{SHA}") {
        return Ok(Some(format!("{{SHA}}{}", b64encode(Algorithm::SHA1.digest(password.as_bytes())))));
    }
    match stored.strip_prefix("$apr1$").and_then(|rest| rest.split_once('$')) {
        Some((salt, _)) => Ok(Some(apr1(password.as_bytes(), salt))),
        None => crypt(password, stored),
    }
}

/// What `htpasswd` writes by default: MD5-crypt with another prefix, which libcrypt does not have.
fn apr1(password: &[u8], salt: &str) -> String {
    const DIGITS: &[u8] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let md5 = |parts: &[&[u8]]| Algorithm::MD5.digest(&parts.concat());
    let filler: Vec<u8> =
        md5(&[password, salt.as_bytes(), password]).into_iter().cycle().take(password.len()).collect();
    let bits = (0..usize::BITS - password.len().leading_zeros()).map(|place| password.len() >> place & 1);
    let by_length: Vec<u8> = bits.map(|bit| if bit == 1 { 0 } else { password[0] }).collect();
    let first = md5(&[password, b"$apr1$", salt.as_bytes(), &filler, &by_length]);
    let hash = (0..1000).fold(first, |hash, round| {
        let (front, back) = if round % 2 == 1 { (password, &hash[..]) } else { (&hash[..], password) };
        let salt = if round % 3 == 0 { &[][..] } else { salt.as_bytes() };
        md5(&[front, salt, if round % 7 == 0 { &[] } else { password }, back])
    });
    let groups: [&[usize]; 6] = [&[0, 6, 12], &[1, 7, 13], &[2, 8, 14], &[3, 9, 15], &[4, 10, 5], &[11]];
    let digits = groups.into_iter().flat_map(|group| {
        let number = group.iter().fold(0, |number, index| number << 8 | usize::from(hash[*index]));
        (0..=group.len()).map(move |place| char::from(DIGITS[number >> (6 * place) & 63]))
    });
    format!("$apr1${salt}${}", digits.collect::<String>())
}
