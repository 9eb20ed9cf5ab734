//! Makes the commands that an error suggests act on the profile and folder of the one that failed.
//! The engine and the image's code, which suggest them, do not know what was typed.

use clap::ArgMatches;

use super::options::Target;
use crate::error::Error;
use crate::files::NamedPath;

/// With no `-P` or `-w`, these take the current folder's profile.
const OF_A_PROFILE: [&str; 3] = ["doctor", "login", "config set "];

/// The `-P` and `-w` of a subcommand, at any depth.
pub fn named_in(matches: &ArgMatches) -> Target {
    let inner = matches.subcommand().map(|(_, inner)| named_in(inner)).unwrap_or_default();
    let profile = matches.try_get_one::<String>("profile").ok().flatten().cloned();
    let workspace = matches.try_get_one::<NamedPath>("workspace").ok().flatten().cloned();
    Target { profile: inner.profile.or(profile), workspace: inner.workspace.or(workspace) }
}

pub fn for_target(mut error: Error, target: &Target) -> Error {
    let complete = |quoted: &str| {
        let words = quoted.strip_prefix("clause ")?;
        let is_complete = words.split(' ').any(|word| ["-P", "-w", "--global"].contains(&word));
        let applies = OF_A_PROFILE.iter().any(|command| words.starts_with(command));
        (applies && !is_complete).then(|| target.command(words))
    };
    for text in error.hints.iter_mut().chain([&mut error.message]) {
        let parts = text.split('`').enumerate().map(|(at, part)| {
            complete(part).filter(|_| at % 2 == 1).unwrap_or_else(|| part.into())
        });
        *text = Vec::from_iter(parts).join("`");
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_would_take_another_profile_is_changed() {
        let work = Target { profile: Some("work".into()), workspace: None };
        let hint =
            |text: &str, target| for_target(Error::new("").hint(text), target).hints.concat();
        let open = "`clause doctor` checks it; `clause config set a.b c` mends it";
        assert_eq!(
            hint(open, &work),
            "`clause doctor -P work` checks it; `clause config set a.b c -P work` mends it"
        );
        let unnamed = Target::default();
        assert_eq!(hint(open, &unnamed), open);
        for whole in [
            "`clause login -P a`",
            "`clause config set --global a b`",
            "`clause ps`",
            "clause login fails",
        ] {
            assert_eq!(hint(whole, &work), whole);
        }
    }
}
