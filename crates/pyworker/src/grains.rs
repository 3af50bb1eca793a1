//! The grains that a tree's `_grains` give.

use rocksalt_core::{Arguments, Diagnostic, Dispatch, ErrorKind, Map, Severity, Value, merge};

use crate::catalog;
use crate::folders::Kind;

/// As in Salt, a function that fails costs only its own grains. That draws a warning.
pub fn custom_grains(cx: &dyn Dispatch) -> Map {
    let mut found = Map::new();
    for module in catalog::all_modules(cx, Kind::Grains) {
        for function in module.functions {
            let takes = |name| function.signature.all().iter().any(|parameter| parameter.name == name);
            let mut arguments = Arguments::default();
            arguments.named.extend(takes("proxy").then_some(("proxy", Value::None)));
            if takes("grains") {
                let mut so_far = cx.grains();
                so_far.update(&found);
                arguments.named.insert("grains", so_far);
            }
            match function.call(cx, &arguments) {
                Ok(Value::Map(more)) if cx.opts().flag("grains_deep_merge") => merge::update(&mut found, &more, false),
                Ok(Value::Map(more)) => found.update(&more),
                Ok(_) => {}
                Err(error) => {
                    let kind =
                        if let ErrorKind::Exception(name) = error.kind() { format!("{name}: ") } else { String::new() };
                    let message = format!("the grains of {}.{} are missing: {kind}{error}", module.name, function.name);
                    let fault = error.into_diagnostic();
                    cx.report(Diagnostic { severity: Severity::Warning, code: "python-grains", message, ..fault });
                }
            }
        }
    }
    found
}
