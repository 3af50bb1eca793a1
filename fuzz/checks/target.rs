//! A target of any kind is matched and reviewed. The lines after the first are the nodegroups `a`, `b` and `c`.

use rocksalt_core::target::{Kind, Minion, matches, review};
use rocksalt_core::{Map, Result, list, map};

const KINDS: [Kind; 11] = [
    Kind::Compound,
    Kind::Glob,
    Kind::List,
    Kind::Pcre,
    Kind::Grain,
    Kind::GrainPcre,
    Kind::Pillar,
    Kind::PillarPcre,
    Kind::PillarExact,
    Kind::Ipcidr,
    Kind::Nodegroup,
];

struct Web1 {
    nodegroups: Map,
    guards_pillar: bool,
}

impl Minion for Web1 {
    fn id(&self) -> &str {
        "web1"
    }

    fn grains_for(&self, _: &str, _: &str) -> Map {
        map! {
            "os" => "Debian", "roles" => list!["web", map! { "db" => 1 }, list!["é"]], "url" => "a:b", 1 => (),
            "ec2" => map! { "tags" => map! { "env" => "prod" } }, "ipv4" => list!["192.0.2.10"], "ipv6" => list!["::1"],
        }
    }

    fn pillar(&self) -> Result<Map> {
        Ok(self.grains_for("", ""))
    }

    fn guards_pillar(&self) -> bool {
        self.guards_pillar
    }

    fn nodegroups(&self) -> Map {
        self.nodegroups.clone()
    }
}

pub fn check(input: &[u8]) {
    let Some((options, text)) = super::options_and_text(input) else { return };
    let mut lines = text.split('\n');
    let target = lines.next().unwrap_or_default();
    let minion =
        Web1 { nodegroups: ["a", "b", "c"].into_iter().zip(lines).collect(), guards_pillar: options & 16 != 0 };
    let kind = KINDS.get(usize::from(options & 15)).copied().unwrap_or(Kind::Compound);
    let answer = matches(kind, target, [":", "|", "é", ""][usize::from(options >> 6)], &minion);
    review::warning(kind, target, &minion.nodegroups);
    if kind == Kind::Compound && matches!(answer, Ok(true)) {
        let opposite = matches(kind, &format!("not ( {target} )"), ":", &minion);
        assert!(matches!(opposite, Ok(false)), "a target and its opposite both match");
    }
}
