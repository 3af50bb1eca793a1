//! The user and group that a file is to have.

use rocksalt_core::{Args, Dispatch, Error, Result, Value};
use rocksalt_host::accounts;

/// A user or group as it was asked for, by name or by number.
#[derive(Clone, Debug)]
pub struct Account {
    pub given: Value,
    /// `None` if there is no such account.
    pub id: Option<u32>,
}

impl Account {
    pub fn user(given: &Value) -> Option<Self> {
        Self::resolve(given, |name| Some(accounts::user_named(name)?.uid.as_raw()))
    }

    pub fn group(given: &Value) -> Option<Self> {
        Self::resolve(given, |name| Some(accounts::group_named(name)?.gid.as_raw()))
    }

    fn resolve(given: &Value, look_up: fn(&str) -> Option<u32>) -> Option<Self> {
        let id = match given {
            Value::Int(number) => u32::try_from(*number).ok(),
            name if name.is_truthy() => name.as_str().and_then(look_up),
            _ => return None,
        };
        Some(Self { given: given.clone(), id })
    }
}

/// The user's name, or the number if it has none.
pub fn user_name(uid: u32) -> Value {
    accounts::user_with_id(uid).map_or(uid.into(), |user| user.name.into())
}

/// The group's name, or the number if it has none.
pub fn group_name(gid: u32) -> Value {
    accounts::group_with_id(gid).map_or(gid.into(), |group| group.name.into())
}

/// What is `None` is left as it is.
#[derive(Clone, Debug, Default)]
pub struct Owner {
    pub user: Option<Account>,
    pub group: Option<Account>,
}

impl Owner {
    pub fn new(user: &Value, group: &Value) -> Self {
        Self { user: Account::user(user), group: Account::group(group) }
    }

    pub fn numbered(uid: u32, gid: u32) -> Self {
        Self::new(&uid.into(), &gid.into())
    }

    pub fn uid(&self) -> Option<u32> {
        self.user.as_ref()?.id
    }

    pub fn gid(&self) -> Option<u32> {
        self.group.as_ref()?.id
    }

    /// The accounts that don't exist, each after `User` or `Group`.
    pub fn missing(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        let accounts = [("User", &self.user), ("Group", &self.group)].into_iter();
        accounts.filter_map(|(kind, account)| Some((kind, &account.as_ref().filter(|it| it.id.is_none())?.given)))
    }

    /// Fails a state whose accounts don't exist. A dry run goes on, as an earlier state may make them.
    pub fn require_known(self, test: bool) -> Result<Self> {
        let gap = |kind| if kind == "User" { " " } else { "" };
        let complaint: String =
            self.missing().map(|(kind, name)| format!("{kind} {name} is not available{}", gap(kind))).collect();
        match complaint.is_empty() {
            false if test => log::warn!("{complaint}"),
            false => return Err(Error::failed(complaint)),
            true => {}
        }
        Ok(self)
    }

    /// Fills in the minion's user, and that user's primary group.
    pub fn or_minion(self, cx: &dyn Dispatch) -> Self {
        let user = self.user.or_else(|| Account::user(cx.opts().get("user")?));
        let group = self.group.or_else(|| {
            let entry = user.as_ref()?.given.as_str().and_then(accounts::user_named);
            let gid = entry.map_or(0, |entry| entry.gid.as_raw());
            Some(Account { given: group_name(gid), id: Some(gid) })
        });
        Self { user, group }
    }
}

/// The arguments by which a state names an owner.
#[derive(Args, Clone, Default)]
pub struct Ownership {
    /// The owner, by name or number.
    #[arg(default)]
    pub user: Value,
    /// The group, by name or number.
    #[arg(default)]
    pub group: Value,
    /// An old spelling of `user`.
    owner: Option<Value>,
}

impl Ownership {
    pub fn resolve(&self) -> Owner {
        match &self.owner {
            Some(owner) if !self.user.is_truthy() => {
                log::warn!("Use of argument owner found, \"owner\" is invalid, please use \"user\"");
                Owner::new(owner, &self.group)
            }
            _ => Owner::new(&self.user, &self.group),
        }
    }
}

/// Arguments that only Windows reads. Trees for several systems pass them everywhere.
#[derive(Args, Clone, Default)]
pub struct WindowsOnly {
    #[arg(keyword)]
    _win_owner: Option<Value>,
    #[arg(keyword)]
    _win_perms: Option<Value>,
    #[arg(keyword)]
    _win_deny_perms: Option<Value>,
    #[arg(keyword)]
    _win_inheritance: Option<Value>,
    #[arg(keyword)]
    _win_perms_reset: Option<Value>,
}
