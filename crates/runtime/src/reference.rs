//! The reference pages, made from the declarations of everything that is built in.

use std::collections::BTreeMap;

use rocksalt_core::args::{Kind as Takes, Signature};
use rocksalt_core::{Function, Plugin, StateFunction};
use rocksalt_pyworker::Kind;

use crate::registry::{Entry, built_in};

/// The page `functions`, `states` or `runners`, in Markdown. It has what this machine can't use too.
pub fn reference(page: &str) -> Option<String> {
    let (title, modules) = match page {
        "functions" => ("Execution functions", modules(Kind::Modules, |function: &Function| function.signature)),
        "states" => ("States", modules(Kind::States, |state: &StateFunction| state.signature)),
        "runners" => ("Runners", modules(Kind::Plugin(Plugin::Runner), |runner: &Function| runner.signature)),
        _ => return None,
    };
    let mut text = format!("# {title}\n\n`rocksalt reference {page}` prints this page, from the code.\n");
    for (module, entries) in modules {
        text += &format!("\n## {module}\n");
        text.extend(entries.iter().map(|(name, signature)| describe(&format!("{module}.{name}"), signature)));
    }
    Some(text.trim_end().to_owned())
}

type Modules = BTreeMap<&'static str, BTreeMap<&'static str, Signature>>;

fn modules<E: Entry>(kind: Kind, signature: fn(&E) -> Signature) -> Modules {
    let mut modules = Modules::new();
    for module in built_in(kind) {
        for entry in E::of(module) {
            modules.entry(module.name).or_default().entry(entry.name()).or_insert(signature(entry));
        }
    }
    modules
}

fn describe(name: &str, signature: &Signature) -> String {
    let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let (mut parameters, mut notes) = (Vec::new(), String::new());
    for parameter in signature.all().into_iter().filter(|parameter| !parameter.name.starts_with("__")) {
        parameters.push(match parameter.kind {
            Takes::Optional(default) => format!("{}={default}", parameter.name),
            Takes::Rest => format!("*{}", parameter.name),
            Takes::Kwargs => format!("**{}", parameter.name),
            Takes::Required => parameter.name.to_owned(),
        });
        if !parameter.doc.is_empty() {
            notes += &format!("- `{}`: {}\n", parameter.name, one_line(parameter.doc));
        }
    }
    let gap = if notes.is_empty() { "" } else { "\n" };
    format!("\n`{name}({})`\\\n{}\n{gap}{notes}", parameters.join(", "), one_line(signature.doc))
}
