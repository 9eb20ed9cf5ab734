//! Which side's value a ref gets. Nothing here reads or writes.

use super::objects::HashKind;
use super::refs::{SYMBOLIC, checkout_of, is_in, is_shared_ref};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefStep {
    Alike,
    ToHost,
    ToCopy,
    /// The host's value stays, and the session's is kept under another name.
    Conflict,
    /// The session's change lasts, but only inside.
    StayApart,
}

/// One ref's values: at the last meeting, on the host, and in the copy.
#[derive(Clone, Copy)]
pub struct RefSides<'a> {
    pub name: &'a str,
    pub before: Option<&'a str>,
    pub host: Option<&'a str>,
    pub own: Option<&'a str>,
}

impl RefSides<'_> {
    /// `is_reserved` says that the ref is another checkout's, or that a ref of the host's is in the
    /// way of its name. `is_ancestor` takes the older commit first.
    pub fn step(
        self,
        hash: HashKind,
        is_reserved: bool,
        mut is_ancestor: impl FnMut(&str, &str) -> bool,
    ) -> RefStep {
        let Self { name, before, host, own } = self;
        let is_head = checkout_of(name).is_some();
        if host == own {
            return RefStep::Alike;
        }
        // Such as `master` for `main`.
        if !is_head
            && host == before
            && own.is_some_and(|it| it.starts_with(SYMBOLIC) && !is_well_formed(name, it, hash))
        {
            return RefStep::StayApart;
        }
        if own == before || !own.map_or(!is_head, |value| is_well_formed(name, value, hash)) {
            return RefStep::ToCopy;
        }
        if !is_head && !may_come_back(name) {
            return if host == before { RefStep::StayApart } else { RefStep::ToCopy };
        }
        if !is_reserved && (host == before || host.is_none()) {
            return RefStep::ToHost;
        }
        let Some(own) = own.filter(|own| !own.starts_with(SYMBOLIC)) else {
            return RefStep::ToCopy;
        };
        let Some(host) = host else { return RefStep::Conflict };
        // After a kill, one side may hold a commit that the record does not know it was given.
        if is_in(name, "remotes") || is_ancestor(own, host) {
            RefStep::ToCopy
        } else if !is_reserved
            && is_ancestor(host, own)
            && before.is_none_or(|before| is_ancestor(before, host))
        {
            RefStep::ToHost
        } else {
            RefStep::Conflict
        }
    }
}

/// A replacement would make the host's git show other contents than a commit has.
pub fn may_come_back(name: &str) -> bool {
    let namespace = name.split('/').nth(1).unwrap_or_default();
    namespace.is_ascii() && !is_in(name, "replace") && !is_in(name, "clause")
}

fn is_well_formed(name: &str, value: &str, hash: HashKind) -> bool {
    let Some(target) = value.strip_prefix(SYMBOLIC) else { return hash.parse(value).is_some() };
    let is_remotes_head = name.starts_with("refs/remotes/") && target.starts_with("refs/remotes/");
    is_shared_ref(target)
        && (is_remotes_head || (checkout_of(name).is_some() && target.starts_with("refs/heads/")))
}

/// Where the session's side of a conflict is kept. It has no folder, so no ref is in its way.
pub fn kept_name(name: &str, id: &str) -> String {
    let (folder, rest) = match name.strip_prefix("refs/") {
        Some(rest) => rest.split_once('/').unwrap_or(("heads", rest)),
        None => ("heads", "detached"),
    };
    let rest = String::from_iter(rest.replace('/', "-").chars().take(50));
    format!("refs/{folder}/{rest}-clause-{}", &id[..id.len().min(8)])
}

#[cfg(test)]
mod tests {
    use super::RefStep::*;
    use super::*;

    #[test]
    fn the_hosts_value_stays_and_the_sessions_is_never_just_dropped() {
        // Commit 1 is the parent of 2 and of 3, and 2 is the parent of 4.
        let is_ancestor = |old: &str, new: &str| {
            matches!((&old[..1], &new[..1]), ("1", "2" | "3" | "4") | ("2", "4"))
        };
        for (name, sides, free, reserved) in [
            ("refs/heads/a", "1 1 2", ToHost, Conflict),
            ("refs/heads/a", "1 2 1", ToCopy, ToCopy),
            ("refs/heads/a", "1 2 3", Conflict, Conflict),
            ("refs/heads/a", "1 4 2", ToCopy, ToCopy),
            ("refs/heads/a", "1 2 4", ToHost, Conflict),
            ("refs/heads/a", "2 1 4", Conflict, Conflict),
            ("refs/heads/a", "1 1 -", ToHost, ToCopy),
            ("refs/heads/a", "1 2 -", ToCopy, ToCopy),
            ("refs/heads/a", "1 - 2", ToHost, Conflict),
            ("refs/heads/a", "1 1 x", ToCopy, ToCopy),
            ("refs/remotes/o/a", "1 2 3", ToCopy, ToCopy),
            ("refs/Replace/a", "- - 2", StayApart, StayApart),
            ("refs/clause/dropped", "1 1 -", StayApart, StayApart),
            ("HEAD", "1 1 -", ToCopy, ToCopy),
        ] {
            let values = Vec::from_iter(sides.split(' ').map(|digit| digit.repeat(40)));
            let side = |at: usize| Some(values[at].as_str()).filter(|it| !it.starts_with('-'));
            let sides = RefSides { name, before: side(0), host: side(1), own: side(2) };
            let steps = [false, true].map(|it| sides.step(HashKind::Sha1, it, is_ancestor));
            assert_eq!(steps, [free, reserved], "{name} {values:?}");
        }
    }
}
