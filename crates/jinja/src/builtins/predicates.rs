//! The built-in tests.

use rocksalt_pycompat::text;

use super::{Range, Table};
use crate::ast::{Comparison, Operator};
use crate::eval::Module;
use crate::{Args, Object, Result};

/// A test that takes no arguments.
macro_rules! unary {
    ($name:literal, |$value:ident| $holds:expr) => {
        ($name, |_, $value, args| args.none($name).and_then(|()| Ok(Object::Bool($holds))))
    };
}

macro_rules! comparison {
    ($name:literal, $comparison:ident) => {
        ($name, |_, value, args| {
            Comparison::$comparison.holds(&value, &operand($name, "other", args)?).map(Object::Bool)
        })
    };
}

pub const TESTS: Table = &[
    unary!("defined", |value| !value.is_undefined()),
    unary!("undefined", |value| value.is_undefined()),
    unary!("string", |value| value.as_str().is_some()),
    unary!("mapping", |value| value.as_dict().is_some()),
    unary!("iterable", |value| value.check_defined().map(|()| value.as_dict().is_some() || value.iterate().is_ok())?),
    unary!("sequence", |value| match &value {
        Object::Dict(_) => true,
        Object::Set(_) => false,
        Object::Host(_) => value.downcast::<Range>().is_some(),
        other => other.length().is_ok(),
    }),
    unary!("none", |value| value.is_none()),
    unary!("boolean", |value| matches!(value, Object::Bool(_))),
    unary!("true", |value| matches!(value, Object::Bool(true))),
    unary!("false", |value| matches!(value, Object::Bool(false))),
    unary!("integer", |value| matches!(value, Object::Int(_) | Object::BigInt(_))),
    unary!("float", |value| matches!(value, Object::Float(_))),
    unary!("number", |value| value.is_number()),
    unary!("callable", |value| match &value {
        Object::Host(object) => object.is_callable(),
        other => other.is_undefined(),
    }),
    unary!("escaped", |value| value.is_markup() || value.downcast::<Module>().is_some()),
    unary!("lower", |value| text::islower(&value.to_text()?)),
    unary!("upper", |value| text::isupper(&value.to_text()?)),
    unary!("odd", |value| leaves(&value, &Object::Int(2), 1)?),
    unary!("even", |value| leaves(&value, &Object::Int(2), 0)?),
    ("divisibleby", |_, value, args| leaves(&value, &operand("divisibleby", "num", args)?, 0).map(Object::Bool)),
    ("sameas", |_, value, args| Ok(value.is(&operand("sameas", "other", args)?).into())),
    ("in", |_, value, args| operand("in", "seq", args)?.contains(&value).map(Object::Bool)),
    ("filter", |state, name, args| is_known(state, &name, false, args)),
    ("test", |state, name, args| is_known(state, &name, true, args)),
    comparison!("==", Equal),
    comparison!("eq", Equal),
    comparison!("equalto", Equal),
    comparison!("!=", NotEqual),
    comparison!("ne", NotEqual),
    comparison!(">", Greater),
    comparison!("gt", Greater),
    comparison!("greaterthan", Greater),
    comparison!(">=", GreaterOrEqual),
    comparison!("ge", GreaterOrEqual),
    comparison!("<", Less),
    comparison!("lt", Less),
    comparison!("lessthan", Less),
    comparison!("<=", LessOrEqual),
    comparison!("le", LessOrEqual),
];

fn operand(test: &str, parameter: &str, args: Args) -> Result<Object> {
    args.bind(test, [parameter], []).map(|([operand], [])| operand)
}

fn leaves(value: &Object, divisor: &Object, remainder: i64) -> Result<bool> {
    Operator::Remainder.apply(value, divisor)?.equals(&Object::Int(remainder))
}

fn is_known(state: &crate::State, name: &Object, is_test: bool, args: Args) -> Result<Object> {
    args.none(if is_test { "test" } else { "filter" })?;
    let name = name.to_search_key()?;
    Ok(name.as_ref().and_then(|name| state.function(name.as_str()?, is_test)).is_some().into())
}
