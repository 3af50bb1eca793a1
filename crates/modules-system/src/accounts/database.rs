//! Reading users and groups: through NSS, or from the files under a `root`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rocksalt_core::{IoContext, Map, Result, map};
use rocksalt_host::{Program, accounts};

/// The parts of the comment field, in their order.
pub const GECOS_FIELDS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

#[derive(Clone, Default, PartialEq)]
pub struct Gecos(pub [String; 5]);

impl Gecos {
    pub fn parse(text: &str) -> Self {
        let mut parts = text.splitn(GECOS_FIELDS.len(), ',');
        Self(GECOS_FIELDS.map(|_| parts.next().unwrap_or_default().to_owned()))
    }

    pub fn text(&self) -> String {
        self.0.join(",").trim_end_matches(',').to_owned()
    }
}

pub struct User {
    pub name: String,
    pub passwd: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: Gecos,
    pub home: String,
    pub shell: String,
}

impl User {
    pub fn named(name: &str, root: Option<&str>) -> Result<Option<Self>> {
        if root.is_some() {
            return Ok(Self::all(root)?.into_iter().find(|user| user.name == name));
        }
        Ok(accounts::user_named(name).map(|user| Self {
            passwd: user.passwd.to_string_lossy().into(),
            uid: user.uid.as_raw(),
            gid: user.gid.as_raw(),
            gecos: Gecos::parse(&user.gecos.to_string_lossy()),
            home: user.dir.to_string_lossy().into(),
            shell: user.shell.to_string_lossy().into(),
            name: user.name,
        }))
    }

    pub fn all(root: Option<&str>) -> Result<Vec<Self>> {
        entries("passwd", root, |fields| {
            let &[name, passwd, uid, gid, gecos, home, shell] = fields else { return None };
            let (uid, gid, gecos) = (uid.parse().ok()?, gid.parse().ok()?, Gecos::parse(gecos));
            Some(Self {
                name: name.into(),
                passwd: passwd.into(),
                uid,
                gid,
                gecos,
                home: home.into(),
                shell: shell.into(),
            })
        })
    }

    /// What `user.info` returns.
    pub fn info(&self) -> Map {
        let mut info = map! {
            "gid" => self.gid,
            "groups" => Vec::from_iter(groups_of(&self.name)),
            "home" => &self.home,
            "name" => &self.name,
            "passwd" => &self.passwd,
            "shell" => &self.shell,
            "uid" => self.uid,
        };
        info.extend(GECOS_FIELDS.into_iter().zip(&self.gecos.0));
        info
    }
}

pub struct Group {
    pub name: String,
    pub passwd: String,
    pub gid: u32,
    pub members: Vec<String>,
}

impl Group {
    pub fn named(name: &str, root: Option<&str>) -> Result<Option<Self>> {
        if root.is_some() {
            return Ok(Self::all(root)?.into_iter().find(|group| group.name == name));
        }
        Ok(accounts::group_named(name).map(|group| Self {
            passwd: group.passwd.to_string_lossy().into(),
            gid: group.gid.as_raw(),
            members: group.mem,
            name: group.name,
        }))
    }

    pub fn all(root: Option<&str>) -> Result<Vec<Self>> {
        entries("group", root, |fields| {
            let &[name, passwd, gid, members] = fields else { return None };
            let members = members.split_terminator(',').map(String::from).collect();
            Some(Self { name: name.into(), passwd: passwd.into(), gid: gid.parse().ok()?, members })
        })
    }

    /// What `group.info` returns.
    pub fn info(&self) -> Map {
        map! { "name" => &self.name, "passwd" => &self.passwd, "gid" => self.gid, "members" => self.members.clone() }
    }
}

pub fn gid_of(group: &str) -> Option<u32> {
    accounts::group_named(group).map(|group| group.gid.as_raw())
}

pub fn group_name(gid: u32) -> Option<String> {
    accounts::group_with_id(gid).map(|group| group.name)
}

/// The names of a user's groups, the primary one too. Where local groups share an id, all their names count.
pub fn groups_of(user: &str) -> BTreeSet<String> {
    let local = Group::all(Some("/")).unwrap_or_default();
    let Some(user) = accounts::user_named(user) else {
        let with_user = local.into_iter().filter(|group| group.members.iter().any(|member| member == user));
        return with_user.map(|group| group.name).collect();
    };
    let gids = accounts::group_ids(&user);
    let remote = gids.iter().filter(|&&gid| local.iter().all(|group| group.gid != gid));
    let remote: Vec<_> = remote.filter_map(|&gid| group_name(gid)).collect();
    local.into_iter().filter(|group| gids.contains(&group.gid)).map(|group| group.name).chain(remote).collect()
}

/// The `root` that stands for `local: True`, which passes over LDAP and its kin.
pub fn local_root(local: bool) -> Option<&'static str> {
    local.then_some("/")
}

/// The lines of a table that `parse` accepts.
pub fn entries<T>(table: &str, root: Option<&str>, parse: impl Fn(&[&str]) -> Option<T>) -> Result<Vec<T>> {
    let text = match root {
        Some(root) => {
            let path = Path::new(if root.is_empty() { "/" } else { root }).join("etc").join(table);
            String::from_utf8_lossy(&fs::read(&path).on(&path)?).into_owned()
        }
        None => Program::new("getent").arg(table).output()?,
    };
    Ok(text.lines().filter_map(|line| parse(&line.trim().split(':').collect::<Vec<_>>())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_part_of_a_comment_keeps_its_commas() {
        let gecos = Gecos::parse("Ann,,12,,a,b");
        assert_eq!(gecos.0, ["Ann", "", "12", "", "a,b"]);
        assert_eq!((gecos.text(), Gecos::parse("Ann,,,").text()), ("Ann,,12,,a,b".into(), "Ann".into()));
    }

    #[test]
    fn lines_that_are_no_entries_are_passed_over() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("etc")).unwrap();
        fs::write(root.path().join("etc/group"), "# ours\n\n+:::\ncrew:x:7:ann,bo\r\nnone:x:8:").unwrap();
        let groups = Group::all(root.path().to_str()).unwrap();
        let found: Vec<_> = groups.iter().map(|group| (group.gid, group.members.join("+"))).collect();
        assert_eq!(found, [(7, "ann+bo".into()), (8, String::new())]);
    }
}
