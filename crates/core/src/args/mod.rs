//! Typed arguments. One declaration gives parsing, errors, warnings and `sys.doc`.
//!
//! `#[function]` goes on a Rust function and `#[derive(Args)]` on a struct. Parameters and fields
//! come in Salt's positional order, have a type that is [`FromValue`], and take these options:
//!
//! | Option | Meaning |
//! | --- | --- |
//! | none | Required, unless the type is an `Option` |
//! | `#[arg(default)]`, `#[arg(default = true)]` | Optional. `None` gives the default too, if the type has no use for it |
//! | `#[arg(name = "type")]` | Another name. Underscores at either end and `r#` are dropped anyway |
//! | `#[arg(keyword)]` | Never positional |
//! | `#[arg(rest)]` | Python's `*args`, as a `Vec` |
//! | `#[arg(kwargs)]` | Python's `**kwargs`, as a [`Map`] |
//! | `#[arg(flatten)]` | The fields of another [`Args`] struct |
//!
//! An unknown keyword is an error. Where Salt swallows it, say `#[args(lenient)]` or
//! `#[function(lenient)]`, and it is a warning. A function may borrow (`&str`, `&Path`, `&Map`), may
//! take `&dyn Dispatch`, and returns anything that converts to a [`Value`], in a `Result` or not.
//! Its other options are `name = "..."`, `outputter = "..."` and `pure`.

mod binder;
mod command_line;
mod from_value;

pub use binder::Binder;
pub use command_line::{split_keyword, typed};
pub use from_value::FromValue;
use rocksalt_value::{Map, Value};

use crate::Result;

/// The text of an argument. In Salt an empty one is as good as none.
pub fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

/// What a caller passes.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Map,
}

/// In [`crate::Dispatch::memo`]: the arguments of the latest function in Python, if it changed them in place.
#[derive(Default)]
pub struct ChangedArguments(pub std::cell::RefCell<Option<(String, Arguments)>>);

impl ChangedArguments {
    /// To be asked right after a call of `function`.
    pub fn take(cx: &dyn crate::Dispatch, function: &str) -> Option<Arguments> {
        cx.memo().get::<Self>().0.take().filter(|(name, _)| name == function).map(|(_, arguments)| arguments)
    }
}

/// Builds [`Arguments`]: `args!["ls", 2; "cwd" => "/tmp"]`.
#[macro_export]
macro_rules! args {
    ($($positional:expr),* $(; $($key:expr => $value:expr),* $(,)?)?) => {
        $crate::Arguments {
            positional: ::std::vec![$($crate::Value::from($positional)),*],
            named: $crate::map! { $($($key => $value),*)? },
        }
    };
}

/// A set of parameters. Derive it.
pub trait Args: Sized {
    const SIGNATURE: Signature;

    fn take(binder: &mut Binder<'_>) -> Result<Self>;

    /// Takes what it knows from `named`, and passes over the rest.
    fn from_map(named: &Map) -> Result<Self> {
        Self::take(&mut Binder::new("", &Self::SIGNATURE, &[], named))
    }
}

#[derive(Clone, Copy)]
pub struct Signature {
    pub doc: &'static str,
    pub parameters: Parameters,
    /// An unknown keyword is only a warning.
    pub lenient: bool,
}

#[derive(Clone, Copy)]
pub enum Parameters {
    /// Code that lists them. As tables they would be full of pointers, which every start of the program must relocate.
    Declared(fn(&mut Vec<Parameter>)),
    Listed(&'static [Parameter]),
}

impl Parameters {
    pub fn add_to(self, all: &mut Vec<Parameter>) {
        match self {
            Self::Declared(add) => add(all),
            Self::Listed(listed) => all.extend(listed),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub doc: &'static str,
    pub kind: Kind,
}

/// For the macros. Thousands of calls are smaller than as many copies.
impl Parameter {
    #[inline(never)]
    pub fn add(all: &mut Vec<Self>, name: &'static str, doc: &'static str, kind: Kind) {
        all.push(Self { name, doc, kind });
    }

    #[inline(never)]
    pub fn add_optional(all: &mut Vec<Self>, name: &'static str, doc: &'static str, default: &'static str) {
        all.push(Self { name, doc, kind: Kind::Optional(default) });
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    Required,
    /// With its default, as documentation shows it.
    Optional(&'static str),
    Rest,
    Kwargs,
}

impl Signature {
    pub fn all(&self) -> Vec<Parameter> {
        let mut all = Vec::with_capacity(16);
        self.parameters.add_to(&mut all);
        all
    }

    /// Whether Salt's function has `**kwargs`.
    pub fn takes_any_keyword(&self) -> bool {
        self.lenient || self.all().iter().any(|parameter| matches!(parameter.kind, Kind::Kwargs))
    }

    /// The text of `sys.doc`.
    pub fn documentation(&self) -> String {
        // A docstring of Python's starts on its second line, and is all that Salt shows.
        if self.doc.starts_with('\n') {
            return self.doc.to_owned();
        }
        let mut text = format!("{}\n", self.doc);
        for Parameter { name, doc, kind } in self.all() {
            text += &match kind {
                Kind::Optional(default) => format!("\n{name}={default}"),
                Kind::Rest => format!("\n*{name}"),
                Kind::Kwargs => format!("\n**{name}"),
                Kind::Required => format!("\n{name}"),
            };
            text.extend(doc.lines().flat_map(|line| ["\n    ", line]));
        }
        text
    }
}
