//! `group.present` and `group.absent`.

use std::collections::BTreeSet;

use rocksalt_core::{Args, Converge, Dispatch, Error, Map, Outcome, Plan, Result, StateCall, Value, map};

use super::arguments::{Names, Number, listed};
use super::database::{Group, group_name, local_root};
use super::group;

/// Makes sure that a group exists, with this id and these members.
#[derive(Args)]
pub struct Present {
    name: String,
    #[arg(default)]
    gid: Number,
    /// A new group gets its id from the range for system groups.
    #[arg(default)]
    system: bool,
    /// Users that must be members.
    addusers: Option<Names>,
    /// Users that must not be members.
    delusers: Option<Names>,
    /// All the members. It rules out `addusers` and `delusers`.
    members: Option<Names>,
    /// Allow a `gid` that another group has.
    #[arg(default)]
    non_unique: bool,
    /// Look only at `/etc/group`, and use libuser's tools.
    #[arg(default)]
    local: bool,
}

pub enum Step {
    Gid(i64),
    Members(Vec<String>),
    Empty(Vec<String>),
    Add(Vec<String>),
    Remove(Vec<String>),
}

pub enum Change {
    Create,
    Update(Vec<Step>),
}

fn describe(steps: &[Step]) -> Map {
    let entry = |step: &Step| match step {
        Step::Gid(gid) => ("gid", Value::from(*gid)),
        Step::Members(users) => ("members", users.iter().collect()),
        Step::Empty(users) => ("delusers", Value::Set(users.iter().collect())),
        Step::Add(users) => ("addusers", users.iter().collect()),
        Step::Remove(users) => ("delusers", users.iter().collect()),
    };
    steps.iter().map(entry).collect()
}

fn announce(steps: &[Step]) -> String {
    super::announce("group", &describe(steps))
}

impl Present {
    /// Salt gives these a result of `None`, in a real run too.
    fn conflict(&self) -> Option<&'static str> {
        if self.members.is_some() && (self.addusers.is_some() || self.delusers.is_some()) {
            return Some(
                "Error: Conflicting options \"members\" with \"addusers\" and/or \"delusers\" can not be used together. ",
            );
        }
        let overlap = listed(&self.addusers).iter().any(|user| listed(&self.delusers).contains(user));
        overlap.then_some("Error. Same user(s) can not be added and deleted simultaneously")
    }

    fn steps(&self, group: &Group) -> Vec<Step> {
        let gid = self.gid.nonzero().filter(|&gid| gid != i64::from(group.gid)).map(Step::Gid);
        let members = match &self.members {
            Some(Names(wanted)) if BTreeSet::from_iter(wanted) == BTreeSet::from_iter(&group.members) => None,
            Some(Names(wanted)) if wanted.is_empty() => Some(Step::Empty(group.members.clone())),
            Some(Names(wanted)) => Some(Step::Members(wanted.clone())),
            None => None,
        };
        let those = |users, are_members| {
            let chosen = listed(users).iter().filter(|user| group.members.contains(user) == are_members);
            Some(chosen.cloned().collect::<Vec<_>>()).filter(|chosen| !chosen.is_empty())
        };
        let (add, remove) =
            (those(&self.addusers, false).map(Step::Add), those(&self.delusers, true).map(Step::Remove));
        [gid, members, add, remove].into_iter().flatten().collect()
    }

    fn take(&self, cx: &dyn Dispatch, step: Step) -> Result<()> {
        let name = &self.name;
        match step {
            Step::Gid(gid) => group::chgid(cx, name, gid, None, self.non_unique).map(drop),
            Step::Members(users) => group::members(cx, name, Names(users), None).map(drop),
            Step::Add(users) => users.iter().try_for_each(|user| group::adduser(cx, name, user, None).map(drop)),
            Step::Empty(users) | Step::Remove(users) => {
                users.iter().try_for_each(|user| group::deluser(cx, name, user, None).map(drop))
            }
        }
    }

    /// The changes of a failure, if the group is still not as it should be.
    fn failures(&self, group: Option<&Group>) -> Option<Map> {
        let left = self.steps(group?);
        (!left.is_empty()).then(|| map! { "Failed" => describe(&left) })
    }

    fn create(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let name = &self.name;
        if let Some(gid) = self.gid.0.filter(|_| !self.non_unique)
            && let Some(owner) = u32::try_from(gid).ok().and_then(group_name)
        {
            let comment = format!("Group {name} is not present but gid {gid} is already taken by group {owner}");
            return Err(Error::failed(comment).at(call.span("gid")));
        }
        if !group::add(call.cx, name, self.gid, self.system, None, self.non_unique, self.local)? {
            return Ok(Outcome::failure(format!("Failed to create new group {name}")));
        }
        let members = [listed(&self.members), listed(&self.addusers)].concat();
        if !members.is_empty() {
            self.take(call.cx, Step::Members(members))?;
        }
        let group = self.observe(call)?;
        Ok(match self.failures(group.as_ref()) {
            Some(failed) => {
                Outcome::failure(format!("Group {name} has been created but, some changes could not be applied"))
                    .changes(failed)
            }
            None => Outcome::success(format!("New group {name} created"))
                .changes(group.as_ref().map(Group::info).unwrap_or_default()),
        })
    }
}

impl Converge for Present {
    type Found = Option<Group>;
    type Change = Change;

    fn observe(&self, _: &StateCall<'_>) -> Result<Self::Found> {
        Group::named(&self.name, local_root(self.local))
    }

    fn plan(&self, found: Self::Found) -> Result<Plan<Change>> {
        if let Some(conflict) = self.conflict() {
            return Ok(Plan::Settled(Outcome::pending(conflict)));
        }
        let name = &self.name;
        Ok(match found.map(|group| self.steps(&group)) {
            None => Plan::Change {
                preview: Outcome::pending(format!("Group {name} set to be added")),
                change: Change::Create,
            },
            Some(steps) if steps.is_empty() => {
                Plan::Settled(Outcome::success(format!("Group {name} is present and up to date")))
            }
            Some(steps) => Plan::Change { preview: Outcome::pending(announce(&steps)), change: Change::Update(steps) },
        })
    }

    fn apply(&self, call: &StateCall<'_>, change: Change) -> Result<Outcome> {
        let Change::Update(steps) = change else { return self.create(call) };
        let comment = announce(&steps);
        steps.into_iter().try_for_each(|step| self.take(call.cx, step))?;
        Ok(match self.failures(self.observe(call)?.as_ref()) {
            Some(failed) => Outcome::failure(comment + "Some changes could not be applied").changes(failed),
            None => Outcome::success(comment).changes(map! { "Final" => "All changes applied successfully" }),
        })
    }
}

/// Makes sure that there is no such group.
#[derive(Args)]
pub struct Absent {
    name: String,
    /// Look only at `/etc/group`, and use libuser's tools.
    #[arg(default)]
    local: bool,
}

impl Converge for Absent {
    type Found = Option<Group>;
    type Change = ();

    fn observe(&self, _: &StateCall<'_>) -> Result<Self::Found> {
        Group::named(&self.name, local_root(self.local))
    }

    fn plan(&self, found: Self::Found) -> Result<Plan<()>> {
        Ok(match found {
            Some(_) => Plan::Change {
                preview: Outcome::pending(format!("Group {} is set for removal", self.name)),
                change: (),
            },
            None => Plan::Settled(Outcome::success("Group not present")),
        })
    }

    fn apply(&self, call: &StateCall<'_>, (): ()) -> Result<Outcome> {
        let name = &self.name;
        Ok(if group::delete(call.cx, name, None, self.local)? {
            Outcome::success(format!("Removed group {name}")).changes(map! { name => "" })
        } else {
            Outcome::failure(format!("Failed to remove group {name}"))
        })
    }
}
