//! The `user` functions. With `root`, each works on the files under that folder.

use std::collections::BTreeSet;
use std::fs;

use rocksalt_core::{Args, Dispatch, Error, Map, Result, Value, function};

use super::arguments::{Names, Number, Text};
use super::database::{Gecos, User, gid_of, group_name, groups_of};
use super::group;
use rocksalt_host::Tool;

/// A user to be added.
#[derive(Args)]
pub struct NewUser {
    pub name: String,
    #[arg(default)]
    pub uid: Number,
    /// The primary group, by id or name.
    pub gid: Option<String>,
    #[arg(default)]
    pub groups: Names,
    #[arg(default)]
    pub home: Text,
    #[arg(default)]
    pub shell: Text,
    /// Refuse a `uid` that another user has.
    #[arg(default = true)]
    pub unique: bool,
    /// Take the id from the range for system users.
    #[arg(default)]
    pub system: bool,
    #[arg(flatten)]
    pub comment: Comment,
    #[arg(default = true)]
    pub createhome: bool,
    /// Only for BSD.
    #[arg(default)]
    pub _loginclass: Value,
    /// Keep the user out of the lastlog and faillog files.
    #[arg(default)]
    pub nologinit: bool,
    pub root: Option<String>,
    /// Whether to make a group of the same name. By default, `/etc/login.defs` decides.
    pub usergroup: Option<bool>,
    /// Use `luseradd`.
    #[arg(default)]
    pub local: bool,
}

/// The parts of a user's comment field that are to be set.
#[derive(Args, Clone)]
pub struct Comment {
    fullname: Option<String>,
    roomnumber: Option<String>,
    workphone: Option<String>,
    homephone: Option<String>,
    other: Option<String>,
}

impl Comment {
    /// In the order of [`Gecos`].
    pub fn parts(&self) -> [Option<&str>; 5] {
        [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other].map(Option::as_deref)
    }
}

/// Adds a user.
#[function]
pub fn add(cx: &dyn Dispatch, #[arg(flatten)] new: NewUser) -> Result<bool> {
    let NewUser { name, groups, root, local, .. } = &new;
    let usergroup = new.usergroup.filter(|&wanted| !wanted || !local);
    // `useradd` fails if the group that it would make for the user is there already.
    let own_group =
        || gid_of(name).filter(|_| new.usergroup != Some(true) && groups.0.contains(name) && makes_groups());
    let gid = new.gid.clone().filter(|gid| !gid.is_empty()).or_else(|| own_group().map(|gid| gid.to_string()));
    let tool = if *local { Tool::new("luseradd")? } else { Tool::new("useradd")?.option("-R", root.as_ref()) };
    let tool = tool
        .option("-s", new.shell.get())
        .option("-u", new.uid.0)
        .flag("-U", usergroup == Some(true) && gid.is_none())
        .option("-g", gid)
        .flag(if *local { "-n" } else { "-N" }, usergroup == Some(false))
        .flag("-m", new.createhome && !local)
        .flag("-M", !new.createhome)
        .flag("-l", new.nologinit)
        .option("-d", new.home.get())
        .flag("-o", !new.unique && new.uid.0.is_some())
        .flag("-r", new.system);
    if !tool.on(name).succeeds(cx)? {
        return Ok(false);
    }
    if !groups.0.is_empty() {
        chgroups(cx, name, groups.clone(), false, root.clone())?;
    }
    set_comment(cx, name, new.comment.parts(), root.clone())?;
    Ok(true)
}

fn makes_groups() -> bool {
    let settings = fs::read_to_string("/etc/login.defs").unwrap_or_default();
    settings.lines().find(|line| line.starts_with("USERGROUPS_ENAB")).is_some_and(|line| line.contains("yes"))
}

/// Removes a user.
#[function]
pub fn delete(
    cx: &dyn Dispatch,
    name: &str,
    /// Remove the home folder and the mail too.
    #[arg(default)]
    remove: bool,
    /// Even if the user is logged in.
    #[arg(default)]
    force: bool,
    root: Option<String>,
    /// Use `luserdel`.
    #[arg(default)]
    local: bool,
) -> Result<bool> {
    const COULD_NOT_REMOVE_FILES: i32 = 12;
    let tool = if local { Tool::new("luserdel")? } else { Tool::new("userdel")?.option("-R", root).flag("-f", force) };
    let done = tool.flag("-r", remove).on(name).run(cx)?;
    // Some of Debian's versions complain of a mailbox that never was.
    let only_mail = done.retcode == COULD_NOT_REMOVE_FILES
        && ["var/mail", "var/spool/mail"].iter().any(|folder| done.stderr.contains(folder))
        && cx.grain("os_family").is_some_and(|family| family == "Debian");
    Ok(done.succeeded() || only_mail)
}

/// A user's ids, groups, home, shell and comment. Empty if there is no such user.
#[function]
pub fn info(name: &Value, root: Option<String>) -> Result<Map> {
    Ok(User::named(&name.to_string(), root.as_deref())?.as_ref().map(User::info).unwrap_or_default())
}

/// `user.info` of every user, read anew at each call.
#[function]
pub fn getent(#[arg(default)] _refresh: bool, root: Option<String>) -> Result<Value> {
    Ok(User::all(root.as_deref())?.iter().map(User::info).collect())
}

/// The sorted names of all users.
#[function]
pub fn list_users(root: Option<String>) -> Result<Vec<String>> {
    let mut names: Vec<_> = User::all(root.as_deref())?.into_iter().map(|user| user.name).collect();
    names.sort();
    Ok(names)
}

/// The sorted names of a user's groups.
#[function]
pub fn list_groups(name: &str) -> Value {
    groups_of(name).into_iter().collect()
}

/// The name of a user's primary group.
#[function]
pub fn primary_group(cx: &dyn Dispatch, name: &str) -> Result<String> {
    if let Some(group) = User::named(name, None)?.and_then(|user| group_name(user.gid)) {
        return Ok(group);
    }
    // Templates rely on getting `id`'s complaint, and no error, for a user that is yet to be made.
    let done = Tool::new("id")?.args(["-g", "-n"]).on(name).run(cx)?;
    Ok([done.stderr, done.stdout].join("\n").trim().to_owned())
}

fn existing(name: &str, root: Option<&str>) -> Result<User> {
    User::named(name, root)?.ok_or_else(|| Error::command(format!("User '{name}' does not exist")))
}

/// Gives `usermod` the `options` and `value`, unless `user.info` has that under `key` already.
fn modify(
    cx: &dyn Dispatch,
    name: &str,
    key: &str,
    options: &[&str],
    value: &str,
    root: Option<String>,
) -> Result<bool> {
    if existing(name, root.as_deref())?.info().get(key).map(Value::to_string).as_deref() == Some(value) {
        return Ok(true);
    }
    Tool::new("usermod")?.option("-R", root).args(options.iter().copied()).args([value]).on(name).succeeds(cx)
}

/// Changes a user's id.
#[function]
pub fn chuid(cx: &dyn Dispatch, name: &str, uid: &str, root: Option<String>) -> Result<bool> {
    modify(cx, name, "uid", &["-u"], uid, root)
}

/// Changes a user's primary group.
#[function]
pub fn chgid(cx: &dyn Dispatch, name: &str, gid: &str, root: Option<String>) -> Result<bool> {
    modify(cx, name, "gid", &["-g"], gid, root)
}

/// Changes a user's shell.
#[function]
pub fn chshell(cx: &dyn Dispatch, name: &str, shell: &str, root: Option<String>) -> Result<bool> {
    modify(cx, name, "shell", &["-s"], shell, root)
}

/// Changes a user's home folder.
#[function]
pub fn chhome(
    cx: &dyn Dispatch,
    name: &str,
    home: &str,
    /// Move the files there.
    #[arg(default)]
    persist: bool,
    root: Option<String>,
) -> Result<bool> {
    modify(cx, name, "home", if persist { &["-m", "-d"] } else { &["-d"] }, home, root)
}

/// Changes a user's name.
#[function]
pub fn rename(cx: &dyn Dispatch, name: &str, new_name: &str, root: Option<String>) -> Result<bool> {
    if User::named(new_name, root.as_deref())?.is_some() {
        return Err(Error::command(format!("User '{new_name}' already exists")));
    }
    modify(cx, name, "name", &["-l"], new_name, root)
}

/// Sets a user's further groups.
#[function]
pub fn chgroups(
    cx: &dyn Dispatch,
    name: &str,
    groups: Names,
    /// Keep the present ones.
    #[arg(default)]
    append: bool,
    root: Option<String>,
) -> Result<bool> {
    if root.is_none() && groups_of(name) == BTreeSet::from_iter(groups.0.iter().cloned()) {
        return Ok(true);
    }
    let usermod = Tool::new("usermod")?.option("-R", root.as_ref()).flag("-a", append);
    let done = usermod.args(["-G", &groups.0.join(",")]).on(name).run(cx)?;
    if done.succeeded() || !done.stderr.contains("not found in") {
        return Ok(done.succeeded());
    }
    // `usermod` knows only local users, but one from a directory can still join local groups.
    groups.0.iter().try_fold(true, |all, group| Ok(group::adduser(cx, group, name, root.clone())? && all))
}

/// Sets the given parts of the comment field, and says whether they are so afterwards.
pub fn set_comment(cx: &dyn Dispatch, name: &str, parts: [Option<&str>; 5], root: Option<String>) -> Result<bool> {
    let current = existing(name, root.as_deref())?.gecos;
    let mut wanted = current.clone();
    for (slot, part) in wanted.0.iter_mut().zip(parts) {
        part.inspect(|&part| *slot = part.into());
    }
    if wanted == current {
        return Ok(true);
    }
    let usermod = Tool::new("usermod")?.option("-R", root).args(["-c", &wanted.text()]);
    Ok(usermod.on(name).succeeds(cx)? && Gecos::parse(&wanted.text()) == wanted)
}

macro_rules! comment_functions {
    ($($(#[$doc:meta])* $function:ident($value:ident) sets $index:literal;)*) => {$(
        $(#[$doc])*
        #[function]
        pub fn $function(cx: &dyn Dispatch, name: &str, $value: &Value, root: Option<String>) -> Result<bool> {
            let text = if $value.is_none() { String::new() } else { $value.to_string() };
            set_comment(cx, name, std::array::from_fn(|index| (index == $index).then_some(&*text)), root)
        }
    )*};
}

comment_functions! {
    /// Changes a user's full name.
    chfullname(fullname) sets 0;
    /// Changes a user's room number.
    chroomnumber(roomnumber) sets 1;
    /// Changes a user's work phone.
    chworkphone(workphone) sets 2;
    /// Changes a user's home phone.
    chhomephone(homephone) sets 3;
    /// Changes the rest of a user's comment field.
    chother(other) sets 4;
}

/// Always false: Linux has no login classes.
#[function]
pub fn chloginclass(_name: &str, _loginclass: &Value, _root: Option<String>) -> bool {
    false
}

/// Always false: Linux has no login classes.
#[function]
pub fn get_loginclass(_name: &str) -> bool {
    false
}
