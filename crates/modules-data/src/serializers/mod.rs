//! Salt's serializers, behind `slsutil.serialize` and `slsutil.deserialize`.

mod configparser;
mod msgpack;

use rocksalt_core::{Dispatch, Error, ErrorKind, Map, Result, Source, Value, function};
use rocksalt_pycompat::{codecs, json};
use rocksalt_yaml::LoadOptions;

use crate::{bytes_of, type_error};

#[derive(Clone, Copy)]
enum Format {
    Yaml,
    Json,
    Toml,
    ConfigParser,
    MessagePack,
}

impl Format {
    fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "yaml" => Self::Yaml,
            "json" => Self::Json,
            "toml" => Self::Toml,
            "configparser" => Self::ConfigParser,
            "msgpack" => Self::MessagePack,
            "yamlex" => return Err(Error::unsupported("the serializer 'yamlex'")),
            _ => {
                let error = Error::command(format!("Serializer '{name}' not found."));
                return Err(error.hint("the serializers are yaml, json, toml, configparser and msgpack"));
            }
        })
    }

    fn write(self, data: &Value, options: &Map) -> Result<Value> {
        let not_a_dict =
            |name| type_error(format!("{name} can only serialize dictionaries, not <class '{}'>", data.type_name()));
        Ok(match self {
            Self::Yaml => rocksalt_yaml::serialize(data, options)?.into(),
            Self::Json => {
                let defaults = json::Options { ensure_ascii: false, ..Default::default() };
                json::dumps(data, &defaults.with_kwargs(options)?)?.into()
            }
            Self::Toml => {
                refuse_options("toml", options)?;
                rocksalt_toml::dump(data.as_map().ok_or_else(|| not_a_dict("toml"))?).map_err(|fault| *fault)?.into()
            }
            Self::ConfigParser => {
                configparser::write(data.as_map().ok_or_else(|| not_a_dict("configparser"))?, options)?.into()
            }
            Self::MessagePack => {
                refuse_options("msgpack", options)?;
                Value::bytes(msgpack::write(data)?)
            }
        })
    }

    fn read(self, cx: &dyn Dispatch, input: &[u8], options: &Map) -> Result<Value> {
        // The text may be any file's content, so reports show none of its values.
        let source = || codecs::decode(input, "utf-8-sig", "strict").map(|text| Source::secret("<string>", text));
        let limits = cx.opts().limits;
        Ok(match self {
            Self::Yaml => {
                refuse_options("yaml", options)?;
                let (max_depth, max_nodes) = (limits.nesting, limits.yaml_nodes);
                rocksalt_yaml::load(&source()?, &LoadOptions { max_depth, max_nodes, ..LoadOptions::serializer() })?
            }
            // Salt's readers of these two heed no option.
            Self::Json => {
                let source = source()?;
                json::loads_source(&source).map_err(|error| error.diagnostic(&source))?
            }
            Self::Toml => rocksalt_toml::load(&source()?).map_err(|fault| *fault)?.into(),
            Self::ConfigParser => configparser::read(&source()?, options)?.into(),
            Self::MessagePack => {
                refuse_options("msgpack", options)?;
                msgpack::read(input)?
            }
        })
    }
}

fn refuse_options(format: &str, options: &Map) -> Result<()> {
    options.first().map_or(Ok(()), |(name, _)| Err(unsupported_option(format, name)))
}

fn unsupported_option(format: &str, name: &Value) -> Error {
    Error::unsupported(format_args!("the option '{name}' of the {format} serializer"))
}

fn as_exception(name: &'static str) -> impl Fn(Error) -> Error {
    move |error| Error::new(ErrorKind::Exception(name), error.into_diagnostic())
}

/// Writes data as `yaml`, `json`, `toml`, `configparser` or `msgpack`.
#[function(pure)]
pub fn serialize(
    serializer: &str,
    obj: Value,
    /// The serializer's own options, such as `indent`.
    #[arg(kwargs)]
    options: Map,
) -> Result<Value> {
    Format::named(serializer)?.write(&obj, &options).map_err(as_exception("SerializationError"))
}

/// Reads data from `yaml`, `json`, `toml`, `configparser` or `msgpack`.
#[function(pure)]
pub fn deserialize(
    cx: &dyn Dispatch,
    serializer: &str,
    stream_or_string: Value,
    /// The serializer's own options.
    #[arg(kwargs)]
    options: Map,
) -> Result<Value> {
    let input = bytes_of(&stream_or_string)?;
    Format::named(serializer)?.read(cx, input, &options).map_err(as_exception("DeserializationError"))
}
