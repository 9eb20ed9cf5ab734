//! claudebox's file of allowed domains.

use std::path::Path;

use crate::error::{Context, Error, Result};
use crate::files::NamedPath;
use crate::home::settings::Rules;
use crate::host::Host;

const USUAL: &str = "/etc/allowed-domains.txt";
const MAX_BYTES: u64 = 16 << 20;

/// The one that was named, else the usual one if it is there.
pub fn file(named: Option<&NamedPath>) -> Option<NamedPath> {
    named.cloned().or_else(|| Path::new(USUAL).exists().then(|| NamedPath::new(USUAL)))
}

/// One rule a line, with blank lines and `#` comments.
pub fn read(host: &Host, file: &NamedPath) -> Result<Vec<String>> {
    // That one is the system's, which may keep it behind a link.
    let usual = (file.unchecked() == Path::new(USUAL)).then(|| fs_err::canonicalize(USUAL));
    let source = usual.transpose()?.map_or_else(|| file.clone(), NamedPath::new);
    let text = source.read_text(host, MAX_BYTES).context("--allowed-domains")?;
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let check = |(index, line): (usize, &str)| match line.parse::<Rules>() {
        Ok(_) => Ok(line.to_owned()),
        Err(cause) => Err(Error::new(format!("{file}:{}: {cause}", index + 1))
            .hint("write the host alone, without https:// or a path")),
    };
    lines.enumerate().filter(|(_, line)| !line.is_empty()).map(check).collect()
}
