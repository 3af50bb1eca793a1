//! What `git.latest`'s `rev` means at the remote.

use super::checkout::is_hash;
use super::repository::References;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Head,
    /// With the name of its remote-tracking branch.
    Branch(String),
    Tag,
    Commit,
}

#[derive(Debug)]
pub struct Wanted {
    pub rev: String,
    pub kind: Kind,
    /// Perhaps only its first digits, if that is how `rev` gives it.
    pub commit: String,
}

/// A change to a branch's upstream.
pub struct Tracking<'a> {
    /// Completes "Tracking branch was ...".
    pub wording: String,
    pub upstream: Option<&'a str>,
}

pub fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

pub fn find<'a>(references: &'a References, name: &str) -> Option<&'a str> {
    references.iter().find(|(known, _)| known == name).map(|(_, commit)| commit.as_str())
}

/// The first branch that is where the remote's `HEAD` is.
pub fn default_branch(references: &References) -> Option<&str> {
    let head = find(references, "HEAD")?;
    references.iter().filter(|(_, commit)| commit == head).find_map(|(name, _)| name.strip_prefix("refs/heads/"))
}

impl Wanted {
    pub fn resolve(rev: &str, remote: &str, references: &References) -> Option<Self> {
        let named = |name: String, kind| Some(Self { rev: rev.into(), kind, commit: find(references, &name)?.into() });
        if rev == "HEAD" {
            return named(rev.into(), Kind::Head);
        }
        named(format!("refs/heads/{rev}"), Kind::Branch(format!("{remote}/{rev}")))
            .or_else(|| named(format!("refs/tags/{rev}^{{}}"), Kind::Tag))
            .or_else(|| named(format!("refs/tags/{rev}"), Kind::Tag))
            .or_else(|| {
                is_hash(rev).then(|| Self { rev: rev.to_lowercase(), kind: Kind::Commit, commit: rev.to_lowercase() })
            })
    }

    pub fn is(&self, commit: Option<&str>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.commit))
    }

    /// How comments name it.
    pub fn label(&self) -> String {
        let commit = short(&self.commit);
        match &self.kind {
            Kind::Head => format!("remote HEAD ({commit})"),
            Kind::Branch(upstream) => format!("{upstream} ({commit})"),
            Kind::Tag => format!("{} ({commit})", self.rev),
            Kind::Commit => commit.to_owned(),
        }
    }

    /// Where a new local branch starts.
    pub fn starting_point(&self) -> &str {
        match &self.kind {
            Kind::Branch(upstream) => upstream,
            Kind::Head | Kind::Tag | Kind::Commit => &self.commit,
        }
    }

    /// A branch is tracked, and a tag or a commit is not. `HEAD` leaves it as it is.
    pub fn tracking(&self, current: Option<&str>) -> Option<Tracking<'_>> {
        match (&self.kind, current) {
            (Kind::Branch(wanted), current) if current != Some(wanted) => {
                let verb = if current.is_some() { "updated" } else { "set" };
                Some(Tracking { wording: format!("{verb} to {wanted}"), upstream: Some(wanted) })
            }
            (Kind::Tag | Kind::Commit, Some(_)) => Some(Tracking { wording: "unset".into(), upstream: None }),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_a_branch_then_a_tag_then_a_hash() {
        let references =
            [("refs/heads/abc", "1"), ("refs/tags/abc", "2"), ("refs/tags/v", "3"), ("refs/tags/v^{}", "4")];
        let references = references.map(|(name, commit)| (name.to_owned(), commit.to_owned())).to_vec();
        let label = |rev| Wanted::resolve(rev, "origin", &references).map(|wanted| wanted.label()).unwrap_or_default();
        assert_eq!(
            ["abc", "v", "ABCDEF012", "other", "HEAD"].map(label),
            ["origin/abc (1)", "v (4)", "abcdef0", "", ""]
        );
    }
}
