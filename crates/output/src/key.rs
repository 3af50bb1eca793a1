//! The lists that `salt-key` prints.

use rocksalt_value::{Map, Value};

use crate::nested::sorted;
use crate::palette::{Color, Palette};

pub fn format(data: &Value, opts: &Map) -> Option<String> {
    let palette = Palette::new(opts);
    let indent = if opts.flag("__multi_key") { "    " } else { "" };
    let mut out = String::new();
    for (status, keys) in sorted(data.as_map()?) {
        let (heading, heading_color, color) = match status.as_str()? {
            "minions" => ("Accepted Keys:", Color::LightGreen, Color::Green),
            "minions_pre" => ("Unaccepted Keys:", Color::LightRed, Color::Red),
            "minions_denied" => ("Denied Keys:", Color::LightMagenta, Color::Magenta),
            "minions_rejected" => ("Rejected Keys:", Color::LightBlue, Color::Blue),
            "local" => ("Local Keys:", Color::LightMagenta, Color::Magenta),
            _ => return None,
        };
        palette.paint(&mut out, indent, heading_color, heading, "\n");
        let entries = match keys {
            Value::Map(details) => {
                sorted(details).into_iter().map(|(id, detail)| (id, format!(":  {detail}"))).collect()
            }
            ids => {
                let mut entries: Vec<_> = ids.as_list()?.iter().map(|id| (id, String::new())).collect();
                entries.sort_by(|left, right| left.0.total_cmp(right.0));
                entries
            }
        };
        for (id, detail) in entries {
            palette.paint(&mut out, indent, color, format_args!("{id}{detail}"), "\n");
        }
    }
    Some(out)
}
