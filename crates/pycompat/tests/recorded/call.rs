//! Calls this crate's functions by name, with Python values.

use rocksalt_pycompat::re::{self, BytesRegex, Flags, Match, Regex};
use rocksalt_pycompat::{
    Result, base64, codecs, difflib, fnmatch, format_value, hashlib, json, literal_eval, parse_float, parse_int, path,
    percent_format, pprint, round, shlex, str_format, strftime, text, textwrap, url, version,
};
use rocksalt_value::{DateTime, Map, Value, list};

/// The arguments, each read as the type that the function takes.
struct Args<'a>(&'a [Value]);

impl Args<'_> {
    fn text(&self, index: usize) -> &str {
        self.0[index].as_str().expect("a string")
    }

    fn bytes(&self, index: usize) -> &[u8] {
        if let Value::Bytes(bytes) = &self.0[index] { bytes } else { self.text(index).as_bytes() }
    }

    fn limit(&self, index: usize) -> Option<usize> {
        self.0[index].as_int()?.try_into().ok()
    }

    fn count(&self, index: usize) -> usize {
        self.limit(index).expect("a count")
    }

    fn flag(&self, index: usize) -> bool {
        self.0[index].is_truthy()
    }

    fn flags(&self) -> Flags {
        Flags::from_bits(self.count(1) as i64)
    }
}

pub fn call(name: &str, args: &[Value]) -> Result<Value> {
    match name.split_once('.').unwrap_or_default() {
        ("re", function) => regex(function, &Args(args)),
        ("str", method) => string(method, &Args(args)),
        _ => other(name, &Args(args)),
    }
}

fn regex(function: &str, args: &Args<'_>) -> Result<Value> {
    if let Value::Bytes(pattern) = &args.0[0] {
        let (bytes, count) = BytesRegex::new(pattern, args.flags())?.subn(args.bytes(3), args.bytes(2), 0)?;
        return Ok(list![Value::bytes(bytes), count].into());
    }
    let (regex, text) = (Regex::with_flags(args.text(0), args.flags())?, args.text(2));
    let groups = |found: Match<'_>| list![found.as_str(), found.groups(), found.groupdict()];
    Ok(match function {
        "match" => regex.match_at_start(text)?.map(groups).into(),
        "search" => regex.search(text)?.map(groups).into(),
        "fullmatch" => regex.fullmatch(text)?.map(groups).into(),
        "findall" => regex.findall(text)?.into(),
        "split" => regex.split(text, 0)?.into(),
        "sub" => regex.sub(args.text(3), text, args.count(4))?.into(),
        _ => panic!("no function re.{function}"),
    })
}

fn string(method: &str, args: &Args<'_>) -> Result<Value> {
    use text::{isalnum, isalpha, isdecimal, isdigit, isidentifier, islower, isnumeric, isspace, istitle, isupper};
    let text = args.text(0);
    Ok(match method {
        "split" => text::split(text, args.0[1].as_str(), args.limit(2))?.into(),
        "rsplit" => text::rsplit(text, args.0[1].as_str(), args.limit(2))?.into(),
        "splitlines" => text::splitlines(text, args.flag(1)).into(),
        "strip" => text::strip(text).into(),
        "title" => text::title(text).into(),
        "capitalize" => text::capitalize(text).into(),
        "swapcase" => text::swapcase(text).into(),
        "casefold" => text::casefold(text).into(),
        "center" => text::center(text, args.count(1), ' ')?.into(),
        "zfill" => text::zfill(text, args.count(1))?.into(),
        "expandtabs" => text::expandtabs(text, args.count(1))?.into(),
        "tests" => {
            let tests =
                [isalnum, isalpha, isdecimal, isdigit, isidentifier, islower, isnumeric, isspace, istitle, isupper];
            tests.iter().map(|test| if test(text) { 'y' } else { '-' }).collect::<String>().into()
        }
        "format" => str_format(text, args.0[1].one_or_many(), args.0[2].as_map().unwrap_or(&Map::new()))?.into(),
        _ => panic!("no method str.{method}"),
    })
}

fn other(name: &str, args: &Args<'_>) -> Result<Value> {
    let first = &args.0[0];
    Ok(match name {
        "fnmatch" => fnmatch::matches(args.text(0), args.text(1)).into(),
        "escape" => re::escape(args.text(0)).into(),
        "shlex.split" => shlex::split(args.text(0))?.into(),
        "shlex.quote" => shlex::quote(args.text(0)).into(),
        "path.join" => path::join(args.text(0), args.text(1)).into(),
        "path.relpath" => path::relpath(args.text(0), args.text(1)).into(),
        "path.normpath" => path::normpath(args.text(0)).into(),
        "path.split" => Vec::from(<[_; 2]>::from(path::split(args.text(0)))).into(),
        "path.splitext" => Vec::from(<[_; 2]>::from(path::splitext(args.text(0)))).into(),
        "json.loads" => json::loads(args.text(0))?,
        "json.dumps" => {
            let (indent, sort_keys, ensure_ascii) = (args.limit(1), args.flag(2), args.flag(3));
            json::dumps(first, &json::Options { indent, sort_keys, ensure_ascii, ..Default::default() })?.into()
        }
        "%" => percent_format(args.text(0), &args.0[1])?.into(),
        "format" => format_value(first, args.text(1))?.into(),
        "int" => parse_int(args.text(0), args.count(1) as u32)?,
        "float" => parse_float(args.text(0))?.into(),
        "round" => round(first, args.0[1].as_int())?,
        "literal_eval" => literal_eval(args.text(0))?,
        "pformat" => pprint::pformat_indented(first, args.count(1)).into(),
        "dedent" => textwrap::dedent(args.text(0)).into(),
        "wrap" => {
            let (width, break_long_words, break_on_hyphens) = (args.count(1), args.flag(2), args.flag(3));
            let options = textwrap::Options { width, break_long_words, break_on_hyphens, ..Default::default() };
            textwrap::wrap(args.text(0), &options)?.into()
        }
        "quote" => url::quote(args.text(0), args.text(1)).into(),
        "quote_plus" => url::quote_plus(args.text(0), args.text(1)).into(),
        "unquote" => url::unquote(args.text(0)).into(),
        "urlparse" => {
            let url = url::urlparse(args.text(0))?;
            let parts = list![&url.scheme, &url.netloc, &url.path, &url.params, &url.query, &url.fragment];
            list![parts, url.username(), url.password(), url.hostname(), url.port()?, url.to_string()].into()
        }
        "strftime" => strftime(args.text(0), args.text(1).parse::<DateTime>().expect("a time")).into(),
        "unified_diff" => {
            let [old, new] = [0, 1].map(|index| text::splitlines(args.text(index), true));
            difflib::unified_diff(&old, &new, "old", "new", args.count(2)).into()
        }
        "hexdigest" => {
            hashlib::Algorithm::from_name(args.text(0))?.hexdigest_reader(args.bytes(1)).expect("no I/O").into()
        }
        "b64decode" => Value::bytes(base64::b64decode(args.text(0))?),
        "encodebytes" => base64::encodebytes(args.bytes(0)).into(),
        "encode" => Value::bytes(codecs::encode(args.text(0), args.text(1), args.text(2))?),
        "decode" => codecs::decode(args.bytes(0), args.text(1), args.text(2))?.into(),
        "loose_cmp" => (version::loose_cmp(args.text(0), args.text(1)) as i64).into(),
        _ => panic!("no function {name}"),
    })
}
