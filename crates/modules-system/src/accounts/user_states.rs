//! `user.present` and `user.absent`.

use std::collections::BTreeSet;
use std::path::Path;

use rocksalt_core::{Args, Converge, Dispatch, Error, Map, Outcome, Plan, Result, StateCall, Value};

use super::arguments::{Names, Number, Text, listed};
use super::database::{User, gid_of, group_name, groups_of, local_root};
use super::password::hash_like;
use super::shadow::{self, Aging, Shadow};
use super::user::{self, Comment, NewUser};
use super::user_changes::{Membership, REDACTED, Step, aging_names, describe};

/// Makes sure that a user exists, with these attributes.
#[derive(Args)]
pub struct Present {
    name: String,
    #[arg(default)]
    uid: Number,
    /// The primary group, by id or name.
    #[arg(default)]
    gid: Value,
    /// Whether the primary group is one of the same name. By default, `/etc/login.defs` decides.
    usergroup: Option<bool>,
    /// Further groups, which must exist. Without it or `optional_groups`, they are left alone.
    groups: Option<Names>,
    /// Further groups, if they exist.
    #[arg(default)]
    optional_groups: Names,
    /// Leave the groups that are not listed.
    #[arg(default = true)]
    remove_groups: bool,
    #[arg(default)]
    home: Text,
    #[arg(default = true)]
    createhome: bool,
    /// Move the files when `home` changes.
    #[arg(default)]
    persist_home: bool,
    /// A hash, unless `hash_password` is set.
    #[arg(default)]
    password: Text,
    /// `password` is clear text.
    #[arg(default)]
    hash_password: bool,
    /// Replace a password that has been set before.
    #[arg(default = true)]
    enforce_password: bool,
    /// Let the user log in without a password.
    #[arg(default)]
    empty_password: bool,
    #[arg(default)]
    shell: Text,
    /// Refuse a `uid` that another user has.
    #[arg(default = true)]
    unique: bool,
    /// A new user gets its id from the range for system users.
    #[arg(default)]
    system: bool,
    #[arg(flatten)]
    comment: Comment,
    /// The last change of password, in days since 1970.
    #[arg(default)]
    date: Number,
    /// Days that must pass between changes of password.
    #[arg(default)]
    mindays: Number,
    /// Days for which a password is valid.
    #[arg(default)]
    maxdays: Number,
    /// Days after which an expired password locks the account.
    #[arg(default)]
    inactdays: Number,
    /// Days of warning before a password expires.
    #[arg(default)]
    warndays: Number,
    /// When the account expires, in days since 1970.
    #[arg(default)]
    expire: Number,
    /// Keep a new user out of the lastlog and faillog files.
    #[arg(default)]
    nologinit: bool,
    /// Let `uid` change. Files outside the home folder keep the old one.
    #[arg(default)]
    allow_uid_change: bool,
    /// Let `gid` change. Files outside the home folder keep the old one.
    #[arg(default)]
    allow_gid_change: bool,
    /// Lock or unlock the password of a user that exists.
    password_lock: Option<bool>,
    /// Look only at `/etc/passwd`, and use libuser's tools.
    #[arg(default)]
    local: bool,
    #[arg(flatten)]
    _other_systems: OtherSystems,
}

/// What has no meaning on Linux.
#[derive(Args)]
struct OtherSystems {
    _loginclass: Option<Value>,
    _win_homedrive: Option<Value>,
    _win_profile: Option<Value>,
    _win_logonscript: Option<Value>,
    _win_description: Option<Value>,
}

/// What the arguments come to on this machine.
pub struct Wanted {
    hash: Option<String>,
    /// Those of `groups` and `optional_groups` that exist.
    groups: Vec<String>,
    /// Those of `groups` that do not.
    missing_groups: Vec<String>,
}

pub struct Account {
    user: User,
    shadow: Shadow,
    /// The primary group as the arguments give it, if it is another one.
    other_primary: Option<Value>,
    membership: Membership,
    has_home: bool,
}

impl Present {
    fn account(&self, wanted: &Wanted) -> Result<Option<Account>> {
        let Some(user) = User::named(&self.name, local_root(self.local))? else { return Ok(None) };
        let has_own_group = self.usergroup == Some(true) && gid_of(&self.name).is_some();
        let primary = if has_own_group { Value::from(&self.name) } else { self.gid.clone() };
        let gid = match &primary {
            Value::None => Some(user.gid),
            Value::Int(gid) => u32::try_from(*gid).ok(),
            name => gid_of(&name.to_string()).or_else(|| name.to_string().parse().ok()),
        };
        let (current, mut groups) = (groups_of(&self.name), BTreeSet::from_iter(wanted.groups.iter().cloned()));
        if !self.remove_groups || (self.groups.is_none() && groups.is_empty()) {
            groups.extend(current.iter().cloned());
        }
        let membership = Membership {
            gids: current.union(&groups).filter_map(|group| Some((group.clone(), gid_of(group)?))).collect(),
            current,
            wanted: groups,
            old_primary: group_name(user.gid),
            new_primary: gid.and_then(group_name),
        };
        let has_home = Path::new(self.home.get().unwrap_or(&user.home)).is_dir();
        let other_primary = (gid != Some(user.gid)).then_some(primary);
        Ok(Some(Account { shadow: Shadow::of(&self.name, None), user, other_primary, membership, has_home }))
    }

    fn aging(&self) -> impl Iterator<Item = (Aging, i64)> {
        let all = [
            (Aging::LastChange, self.date.0),
            (Aging::Min, self.mindays.0),
            (Aging::Max, self.maxdays.0),
            (Aging::Inactive, self.inactdays.0),
            (Aging::Warn, self.warndays.0),
            (Aging::Expire, self.expire.nonzero()),
        ];
        all.into_iter().filter_map(|(aging, days)| Some((aging, days?)))
    }

    fn steps(&self, wanted: &Wanted, account: &Account) -> Vec<Step> {
        let Account { user, shadow, .. } = account;
        let other = |wanted: &Text, current: &str| wanted.0.clone().filter(|wanted| wanted != current);
        let groups = account.membership.difference(&self.name, self.remove_groups);
        let may_set_hash = !self.empty_password && (self.enforce_password || shadow.passwd == shadow::default_hash());
        // The lock is a mark in front of the hash, so the bare hash would open the account.
        let stays_locked = self.password_lock == Some(true) && shadow.is_locked();
        let marked = |hash: String| if stays_locked && !hash.starts_with('!') { format!("!{hash}") } else { hash };
        let basics = [
            self.uid.nonzero().filter(|&uid| uid != i64::from(user.uid)).map(Step::Uid),
            account.other_primary.clone().map(Step::Gid),
            groups.map(|groups| Step::Groups { groups, append: !self.remove_groups }),
            other(&self.home, &user.home).map(|path| Step::Home { path, persist: self.persist_home }),
            (self.createhome && !account.has_home)
                .then(|| Step::CreateHome(self.home.get().unwrap_or(&user.home).into())),
            other(&self.shell, &user.shell).map(Step::Shell),
            wanted.hash.clone().map(marked).filter(|hash| may_set_hash && *hash != shadow.passwd).map(Step::Password),
            (self.empty_password && !shadow.passwd.is_empty()).then_some(Step::EmptyPassword),
        ];
        let aging = self.aging().filter(|&(aging, days)| shadow.days(aging) != Some(days));
        let lock = self.password_lock.filter(|&locked| locked != shadow.is_locked()).map(Step::Lock);
        let comment = self.comment.parts().into_iter().enumerate().filter_map(|(index, part)| {
            part.filter(|&part| part != user.gecos.0[index]).map(|part| Step::Comment(index, part.into()))
        });
        let aging = aging.map(|(aging, days)| Step::Aging(aging, days));
        basics.into_iter().flatten().chain(aging).chain(lock).chain(comment).collect()
    }

    fn check_id_changes(&self, user: &User, steps: &[Step]) -> Result<()> {
        let refusal = |id: &str, old: u32, new: &dyn ToString| {
            format!(
                "\n- Changing {id} ({old} -> {}) not permitted, set allow_{id}_change to True to force this change. \
                 Note that this will not change file ownership.",
                new.to_string()
            )
        };
        let refusals = steps.iter().filter_map(|step| match step {
            Step::Uid(uid) if !self.allow_uid_change => Some(refusal("uid", user.uid, uid)),
            Step::Gid(gid) if !self.allow_gid_change => Some(refusal("gid", user.gid, gid)),
            _ => None,
        });
        match refusals.collect::<String>().as_str() {
            "" => Ok(()),
            refusals => Err(Error::failed(format!(
                "Encountered error checking for needed changes. Additional info follows:\n{refusals}"
            ))),
        }
    }

    fn create(&self, cx: &dyn Dispatch, wanted: Wanted) -> Result<Outcome> {
        let name = &self.name;
        let new = NewUser {
            name: name.clone(),
            uid: self.uid,
            gid: (!self.gid.is_none()).then(|| self.gid.to_string()),
            groups: Names(wanted.groups),
            home: self.home.clone(),
            shell: self.shell.clone(),
            unique: self.unique,
            system: self.system,
            comment: self.comment.clone(),
            createhome: self.createhome,
            _loginclass: Value::None,
            nologinit: self.nologinit,
            root: None,
            usergroup: self.usergroup,
            local: self.local,
        };
        let created = if user::add(cx, new)? { User::named(name, local_root(self.local))? } else { None };
        let Some(user) = created else { return Ok(Outcome::failure(format!("Failed to create new user {name}"))) };
        let (mut outcome, mut changes) = (Outcome::success(format!("New user {name} created")), user.info());
        if !self.createhome {
            changes.insert("home", "");
        }
        let password = match (wanted.hash, self.empty_password) {
            (Some(hash), false) => {
                Some((Step::Password(hash), "password", REDACTED.into(), format!("set password to {REDACTED}")))
            }
            (None, true) => Some((Step::EmptyPassword, "password", Value::from(""), "empty password".into())),
            _ => None,
        };
        let aging =
            self.aging().filter(|&(aging, days)| days != 0 || aging == Aging::LastChange).map(|(aging, days)| {
                let (key, words) = aging_names(aging);
                (Step::Aging(aging, days), key, days.into(), format!("set {words} to {days}"))
            });
        for (step, key, value, action) in password.into_iter().chain(aging) {
            if !step.take(cx, &user)? {
                outcome = Outcome::failure(format!("User {name} created but failed to {action}"));
            }
            changes.insert(key, value);
        }
        Ok(outcome.changes(changes))
    }

    fn update(&self, cx: &dyn Dispatch, wanted: &Wanted, before: &Account) -> Result<Outcome> {
        let (mut steps, old_info) = (self.steps(wanted, before), before.user.info());
        steps.sort_by_key(Step::stage);
        for step in steps {
            step.take(cx, &before.user)?;
        }
        let after = self.account(wanted)?.ok_or_else(|| Error::failed(format!("User {} is gone", self.name)))?;
        let mut changes = differences(&old_info, after.user.info());
        // Salt leaves these out when the password was right already.
        if wanted.hash.as_ref() != Some(&before.shadow.passwd) {
            let mut hidden = differences(&before.shadow.info(), after.shadow.info());
            if let Some(hash) = hidden.get_mut("passwd") {
                *hash = REDACTED.into();
            }
            changes.update(&hidden);
        }
        let left = describe(&self.steps(wanted, &after));
        Ok(match (left.is_empty(), changes.is_empty()) {
            (false, _) => Outcome::failure(format!("These values could not be changed: {}", Value::from(left))),
            (true, false) => Outcome::success(format!("Updated user {}", self.name)),
            (true, true) => self.up_to_date(),
        }
        .changes(changes))
    }

    fn up_to_date(&self) -> Outcome {
        Outcome::success(format!("User {} is present and up to date", self.name))
    }
}

fn differences(old: &Map, mut new: Map) -> Map {
    new.retain(|key, value| old.get(key) != Some(value));
    new
}

impl Converge for Present {
    type Found = (Wanted, Option<Account>);
    type Change = Self::Found;

    fn observe(&self, call: &StateCall<'_>) -> Result<Self::Found> {
        // Salt lets the last two parts of the comment field hold its separator.
        if let Some(part) = self.comment.parts().into_iter().take(3).flatten().find(|part| part.contains(',')) {
            return Err(Error::failed(format!("Unsupported char ',' in {part}")));
        }
        let hash = match self.password.get() {
            Some(clear) if self.hash_password => Some(hash_like(clear, &Shadow::of(&self.name, None).passwd)?),
            hash => hash.map(String::from),
        };
        shadow::check_hash(hash.as_deref().unwrap_or_default()).map_err(|error| error.into_comment(""))?;
        let exists = |group: &String| gid_of(group).is_some();
        let (mut groups, missing_groups): (Vec<_>, Vec<_>) = listed(&self.groups).iter().cloned().partition(exists);
        // In a dry run, an earlier state may be about to make them.
        if !missing_groups.is_empty() && !call.test {
            let comment = format!("The following group(s) are not present: {}", missing_groups.join(","));
            return Err(Error::failed(comment).at(call.span("groups")));
        }
        groups.extend(self.optional_groups.0.iter().filter(|&group| exists(group)).cloned());
        let wanted = Wanted { hash, groups, missing_groups };
        self.account(&wanted).map(|account| (wanted, account))
    }

    fn plan(&self, (wanted, account): Self::Found) -> Result<Plan<Self::Change>> {
        let pending = Some(wanted.missing_groups.join(",")).filter(|groups| !groups.is_empty());
        let comment = if let Some(account) = &account {
            let steps = self.steps(&wanted, account);
            if steps.is_empty() {
                return Ok(Plan::Settled(self.up_to_date()));
            }
            self.check_id_changes(&account.user, &steps)?;
            let mut listed = describe(&steps);
            listed.extend(pending.map(|groups| ("groups (pending creation)", groups)));
            super::announce("user", &listed)
        } else {
            let pending = pending.map(|groups| format!(" (pending groups: {groups})")).unwrap_or_default();
            format!("User {} set to be added{pending}", self.name)
        };
        Ok(Plan::Change { preview: Outcome::pending(comment), change: (wanted, account) })
    }

    fn apply(&self, call: &StateCall<'_>, (wanted, account): Self::Change) -> Result<Outcome> {
        match account {
            Some(account) => self.update(call.cx, &wanted, &account),
            None => self.create(call.cx, wanted),
        }
    }
}

/// Makes sure that there is no such user.
#[derive(Args)]
pub struct Absent {
    name: String,
    /// Remove the home folder and the mail too.
    #[arg(default)]
    purge: bool,
    /// Even if the user is logged in.
    #[arg(default)]
    force: bool,
    /// Look only at `/etc/passwd`, and use libuser's tools.
    #[arg(default)]
    local: bool,
}

impl Converge for Absent {
    /// The groups of the user, if there is one.
    type Found = Option<BTreeSet<String>>;
    type Change = BTreeSet<String>;

    fn observe(&self, _: &StateCall<'_>) -> Result<Self::Found> {
        Ok(User::named(&self.name, local_root(self.local))?.map(|user| groups_of(&user.name)))
    }

    fn plan(&self, found: Self::Found) -> Result<Plan<Self::Change>> {
        let name = &self.name;
        Ok(match found {
            Some(groups) => {
                Plan::Change { preview: Outcome::pending(format!("User {name} set for removal")), change: groups }
            }
            None => Plan::Settled(Outcome::success(format!("User {name} is not present"))),
        })
    }

    fn apply(&self, call: &StateCall<'_>, groups: Self::Change) -> Result<Outcome> {
        let name = &self.name;
        if !user::delete(call.cx, name, self.purge, self.force, None, self.local)? {
            return Ok(Outcome::failure(format!("Failed to remove user {name}")));
        }
        let gone = groups.iter().filter(|group| gid_of(group).is_none()).map(|group| format!("{group} group"));
        let changes = gone.chain([name.clone()]).map(|what| (what, "removed")).collect();
        Ok(Outcome::success(format!("Removed user {name}")).changes(changes))
    }
}
