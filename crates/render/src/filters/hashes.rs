//! Filters that hash, encode and draw at random.

use rocksalt_core::args;
use rocksalt_jinja::{Args, Error, Object, Result};
use rocksalt_pycompat::hashlib::Algorithm;

use super::{Call, Filter, bytes, string_or};

/// The namespace of the UUIDs that Salt derives from names.
const UUID_NAMESPACE: u128 = 0x9163_3ebf_1c86_5e33_935a_2806_1f4b_480e;

const BASE64_ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "md5" => |_, value, args| digest("md5", &value, args),
        "sha1" => |_, value, args| digest("sha1", &value, args),
        "sha256" => |_, value, args| digest("sha256", &value, args),
        "sha512" => |_, value, args| digest("sha512", &value, args),
        "uuid" => uuid,
        "base64_encode" => |call, value, args| call.function("hashutil.base64_b64encode", value, args),
        "base64_decode" => |call, value, args| call.function("hashutil.base64_b64decode", value, args),
        "hmac" => |call, value, args| call.function("hashutil.hmac_signature", value, args),
        "hmac_compute" => |call, value, args| call.function("hashutil.hmac_compute", value, args),
        "random_sample" => |call, value, args| call.function("random.sample", value, args),
        "random_shuffle" => |call, value, args| call.function("random.shuffle", value, args),
        "random_str" => random_str,
        "random_hash" | "rand_str" => random_hash,
        _ => return None,
    })
}

fn digest(name: &str, value: &Object, args: Args) -> Result<Object> {
    args.none(name)?;
    Ok(Algorithm::from_name(name)?.hexdigest(bytes(value)?).into())
}

/// A UUID of version 5.
fn uuid(_: &Call, value: Object, args: Args) -> Result<Object> {
    args.none("uuid")?;
    let mut hash = Algorithm::SHA1.digest(&[&UUID_NAMESPACE.to_be_bytes(), bytes(&value)?].concat());
    (hash[6], hash[8]) = (hash[6] & 0x0f | 0x50, hash[8] & 0x3f | 0x80);
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&hash[group])).join("-").into())
}

fn random_str(call: &Call, size: Object, args: Args) -> Result<Object> {
    args.none("random_str")?;
    call.function("random.get_str", size, Args::of([BASE64_ALPHABET.into()]))
}

fn random_hash(call: &Call, size: Object, args: Args) -> Result<Object> {
    let ([], [hash_type]) = args.bind("random_hash", [], ["hash_type"])?;
    let algorithm = Algorithm::from_name(string_or(&hash_type, "md5")?)?;
    let number = call.salt.cx.call("random.rand_int", args![0, size.to_int()?]);
    Ok(algorithm.hexdigest(number.map_err(|error| Error::wrong_value(error.message()))?.to_string().as_bytes()).into())
}
