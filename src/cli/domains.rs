//! claudebox's file of allowed domains.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files;
use crate::home::settings::Rules;
use crate::host::Host;

const USUAL: &str = "/etc/allowed-domains.txt";

/// The one that was named, else the usual one if it is there.
pub fn file(host: &Host, named: Option<&Path>) -> Option<PathBuf> {
    named
        .map(|path| host.resolve(path))
        .or(Some(USUAL.into()).filter(|_| Path::new(USUAL).exists()))
}

/// One rule a line, with blank lines and `#` comments.
pub fn read(file: &Path) -> Result<Vec<String>> {
    let text = files::read_text(file)?.ok_or_else(|| {
        Error::new(format!("{} does not exist", file.display())).hint("check --allowed-domains")
    })?;
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let check = |(index, line): (usize, &str)| match line.parse::<Rules>() {
        Ok(_) => Ok(line.to_owned()),
        Err(cause) => Err(Error::new(format!("{}:{}: {cause}", file.display(), index + 1))
            .hint("write the host alone, without https:// or a path")),
    };
    lines.enumerate().filter(|(_, line)| !line.is_empty()).map(check).collect()
}
