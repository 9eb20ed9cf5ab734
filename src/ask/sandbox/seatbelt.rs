//! The `os` tier on macOS: sandbox-exec's arguments. Pure.

use std::path::{Path, PathBuf};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";
const RULES: &str = include_str!("../../../defaults/ask/seatbelt.sb");

/// Paths go in as parameters, so that none can be read as a rule.
pub fn arguments(scratch: &Path, needs: &[(PathBuf, PathBuf)], port: u16) -> Vec<String> {
    let mut profile = RULES.to_owned();
    profile += &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
    let mut arguments = vec![format!("-DSCRATCH={}", scratch.display())];
    for (index, (real, _)) in needs.iter().enumerate() {
        arguments.push(format!("-DNEED_{index}={}", real.display()));
        profile += &format!(
            "(allow file-read* file-map-executable process-exec (subpath (param \"NEED_{index}\")))\n"
        );
    }
    arguments.extend(["-p".into(), profile, "--".into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profile() {
        let need = PathBuf::from("/Users/me/\") (allow default)/claude");
        let arguments = arguments(Path::new("/private/tmp/s"), &[(need.clone(), need)], 50000);
        insta::assert_snapshot!(arguments.join("\n"));
    }
}
