//! `file.serialize`.

use rocksalt_core::data::repack_dictlist;
use rocksalt_core::{
    Args, Arguments, Dispatch, Error, ErrorKind, IoContext, Map, Outcome, Result, State, StateCall, Value, args, list,
    map, merge,
};

use super::unable_to_manage;
use crate::check_command::CheckCommand;
use crate::diff::DiffOptions;
use crate::encoding::Encoding;
use crate::home_path::HomePath;
use crate::install::{Existing, Install, Origin, Writing};
use crate::mode::Mode;
use crate::owner::Owner;
use crate::permissions::Permissions;

/// Writes data to a file in a format such as YAML or JSON.
#[derive(Args)]
#[args(lenient)]
pub struct Serialize {
    name: HomePath,
    #[arg(default)]
    dataset: Value,
    /// The pillar key that holds the data.
    #[arg(default)]
    dataset_pillar: String,
    #[arg(default)]
    user: Value,
    #[arg(default)]
    group: Value,
    mode: Option<Mode>,
    /// With `minion`, keep the old content in the cache folder.
    #[arg(default)]
    backup: Value,
    /// Make the missing parent folders.
    #[arg(default)]
    makedirs: bool,
    /// Show the diff. Turn it off for secrets.
    #[arg(default = true)]
    show_changes: bool,
    /// Make the file if it is missing.
    #[arg(default = true)]
    create: bool,
    /// Merge the data into what the file holds.
    #[arg(default)]
    merge_if_exists: bool,
    #[arg(flatten)]
    encoding: Encoding,
    /// The format. By default it is `yaml`.
    serializer: Option<String>,
    /// Another name for `serializer`.
    formatter: Option<String>,
    /// Options for writing the format.
    #[arg(default)]
    serializer_opts: Value,
    /// Options for reading it.
    #[arg(default)]
    deserializer_opts: Value,
    #[arg(flatten)]
    check: CheckCommand,
}

impl State for Serialize {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = &self.name;
        name.require_given("serialize")?;
        if !self.create && !name.is_file() {
            return Ok(Outcome::success(format!("File {name} is not present and is not set for creation")));
        }
        let (format, mut data) = (self.format()?, self.data(call.cx)?);
        let stored = self.stored(call.cx, &format)?;
        if let Some(stored) = &stored {
            data = merged(stored, &data)?.into();
            if data.as_map() == Some(stored) {
                return Ok(self.unchanged());
            }
        }
        let mut outcome = self.write(call, &self.serialized(call.cx, &format, &data)?)?;
        if let (Some(old), Some(new), true) =
            (&stored, data.as_map(), self.show_changes && outcome.result != Some(false))
        {
            outcome.changes.insert("diff", differences(old, new));
        }
        if self.deserializer_opts.is_truthy() && !self.merge_if_exists {
            return Ok(
                outcome.warning("The 'deserializer_opts' option is ignored unless merge_if_exists is set to True.")
            );
        }
        Ok(outcome)
    }
}

impl Serialize {
    fn unchanged(&self) -> Outcome {
        Outcome::success(format!("The file {} is in the correct state", self.name))
    }

    pub fn format(&self) -> Result<String> {
        match (&self.serializer, &self.formatter) {
            (Some(_), Some(_)) => Err(Error::failed("Only one of serializer and formatter are allowed")),
            (one, other) => Ok(one.as_deref().or(other.as_deref()).unwrap_or("yaml").to_lowercase()),
        }
    }

    pub fn data(&self, cx: &dyn Dispatch) -> Result<Value> {
        let data = match self.dataset_pillar.as_str() {
            "" => self.dataset.clone(),
            _ if self.dataset.is_truthy() => {
                return Err(Error::failed("Only one of 'dataset' and 'dataset_pillar' is permitted"));
            }
            key => cx.call("pillar.get", args![key; "unmask" => true])?,
        };
        if data.is_none() { Err(Error::failed("Neither 'dataset' nor 'dataset_pillar' was defined")) } else { Ok(data) }
    }

    /// The data in the file, if it is to be merged with.
    fn stored(&self, cx: &dyn Dispatch, format: &str) -> Result<Option<Map>> {
        if !self.merge_if_exists || !self.name.is_file() {
            return Ok(None);
        }
        let bytes = rocksalt_host::guarded::read(&self.name).on(&self.name)?;
        let text = String::from_utf8(bytes).map_or_else(|error| Value::bytes(error.into_bytes()), Value::from);
        let stored = convert(cx, "deserialize", format, text, options(Map::new(), &self.deserializer_opts)?);
        match stored.map_err(|error| match error.kind() {
            ErrorKind::Failed => error,
            _ => error.into_comment("Failed to deserialize existing data: "),
        })? {
            Value::None => Ok(None),
            Value::Map(stored) => Ok(Some(stored)),
            _ => Err(not_mergeable()),
        }
    }

    pub fn serialized(&self, cx: &dyn Dispatch, format: &str, data: &Value) -> Result<Value> {
        let ascii = self.encoding.name().is_none();
        let defaults = match format {
            "yaml" if ascii => map! { "default_flow_style" => false },
            "yaml" => map! { "default_flow_style" => false, "allow_unicode" => true },
            "json" => {
                map! { "indent" => 2, "separators" => list![",", ": "], "sort_keys" => true, "ensure_ascii" => ascii }
            }
            _ => Map::new(),
        };
        Ok(match convert(cx, "serialize", format, data.clone(), options(defaults, &self.serializer_opts)?)? {
            Value::Str(text) => format!("{text}\n").into(),
            binary => binary,
        })
    }

    fn write(&self, call: &StateCall<'_>, serialized: &Value) -> Result<Outcome> {
        let Self { ref name, show_changes, makedirs, .. } = *self;
        let diff = DiffOptions { show_changes, ..DiffOptions::default() };

        let writing = &Writing { makedirs, dir_mode: None, backup: self.backup.clone(), follow_symlinks: true, diff };
        let permissions = Permissions::new(Owner::new(&self.user, &self.group).require_known(call.test)?, self.mode);
        let content = self.encoding.content_of(serialized)?;
        let install = Install { name, content, origin: Origin::Inline, permissions, writing };
        let plan = install.compare(call.cx, Existing::at(name)).map_err(unable_to_manage)?;
        if !call.test {
            return plan.apply(call.cx, &self.check).map_err(unable_to_manage);
        }
        let mut changes = plan.preview(call.cx)?;
        if changes.is_empty() {
            return Ok(self.unchanged());
        }
        changes.extend((!show_changes).then_some(("diff", "<show_changes=False>")));
        Ok(Outcome::pending(format!("Dataset will be serialized and stored into {name}")).changes(changes))
    }
}

/// Calls `slsutil.serialize` or `slsutil.deserialize`.
fn convert(cx: &dyn Dispatch, direction: &str, format: &str, input: Value, named: Map) -> Result<Value> {
    let converted =
        cx.call(&format!("slsutil.{direction}"), Arguments { positional: vec![format.into(), input], named });
    converted.map_err(|error| match error.message().strip_prefix(&format!("Serializer '{format}' ")) {
        Some(reason) if reason.starts_with("not found") => Error::failed(format!(
            "The {format} serializer could not be found. It either does not exist or its prerequisites are not installed."
        )),
        Some(_) => Error::failed(format!("merge_if_exists is not supported for the {format} serializer")),
        None => error,
    })
}

/// `defaults` under options that are given as a dictionary, or as a list of them.
fn options(mut defaults: Map, given: &Value) -> Result<Map> {
    let given = given.as_map().cloned().or_else(|| repack_dictlist(given.one_or_many()));
    defaults.update(&given.ok_or_else(|| Error::failed("The options of a serializer must be a list of dictionaries"))?);
    Ok(defaults)
}

fn not_mergeable() -> Error {
    Error::failed("merge_if_exists needs a dictionary, both as the data and in the file")
}

fn merged(stored: &Map, data: &Value) -> Result<Map> {
    let mut merged = stored.clone();
    merge::update(&mut merged, data.as_map().ok_or_else(not_mergeable)?, false);
    Ok(merged)
}

/// The `old` and `new` of each value that `new` adds or changes.
fn differences(old: &Map, new: &Map) -> Map {
    let changed = new.iter().filter(|&(key, value)| old.get(key) != Some(value));
    let describe = |(key, value): (&Value, &Value)| match (old.get(key), value) {
        (Some(Value::Map(old)), Value::Map(new)) => (key.clone(), differences(old, new)),
        (old, new) => (key.clone(), map! { "new" => new, "old" => old.cloned().unwrap_or("<_null_>".into()) }),
    };
    changed.map(describe).collect()
}
