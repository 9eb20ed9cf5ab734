//! Who the user is to git, by the sources that no container can write.

use serde::{Deserialize, Serialize};

use crate::git_config::Setting;

/// Git inside takes its name and its address each from the strongest source that has one, so any
/// pair of these may come about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnCommitter {
    pub names: Vec<String>,
    pub addresses: Vec<String>,
}

impl OwnCommitter {
    /// Takes the values that count among one source's settings.
    pub fn add_settings(&mut self, settings: &[Setting]) {
        let last = |key: &str| settings.iter().rfind(|it| it.key == key).map(|it| &*it.value);
        self.add(last("user.name"), last("user.email"));
        self.add(last("committer.name"), last("committer.email"));
    }

    pub fn add_variables<'a>(&mut self, variable: impl Fn(&str) -> Option<&'a str>) {
        self.add(variable("GIT_COMMITTER_NAME"), variable("GIT_COMMITTER_EMAIL"));
    }

    fn add(&mut self, name: Option<&str>, address: Option<&str>) {
        for (list, value) in [(&mut self.names, name), (&mut self.addresses, address)] {
            let value = trimmed(value.unwrap_or_default());
            if !value.is_empty() && !list.iter().any(|known| known == value) {
                list.push(value.into());
            }
        }
    }

    /// `who` is `NAME <ADDRESS>`, as a commit has it.
    pub fn is(&self, who: &str) -> bool {
        let parts = who.strip_suffix('>').and_then(|rest| rest.split_once(" <"));
        let Some((name, address)) = parts else { return false };
        self.names.iter().any(|own| own == trimmed(name))
            && self.addresses.iter().any(|own| own == address)
    }

    pub fn describe(&self) -> String {
        format!("{} <{}>", self.names.join(" or "), self.addresses.join(" or "))
    }
}

/// Git drops these from both ends. Only older ones drop the full stop.
fn trimmed(text: &str) -> &str {
    text.trim_matches([' ', '\t', '.', ',', ':', ';', '"', '\'', '\\'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_and_the_address_must_both_be_the_users() {
        let mut own = OwnCommitter::default();
        let settings = [
            ("user.name", "Replaced"),
            ("user.name", "Ada Jr."),
            ("user.email", "ada@example.com"),
            ("author.name", "Author"),
        ];
        own.add_settings(&settings.map(|(key, value)| Setting::new(key, value)));
        own.add_variables(|name| (name == "GIT_COMMITTER_EMAIL").then_some("ada@work.example"));
        for (who, expected) in [
            ("Ada Jr. <ada@example.com>", true),
            ("Ada Jr <ada@work.example>", true),
            ("Ada Jr. <boss@work.example>", false),
            ("Boss <ada@example.com>", false),
            ("Replaced <ada@example.com>", false),
            ("Author <ada@example.com>", false),
            ("Ada Jr. <boss@work.example> <ada@example.com>", false),
            ("Boss <boss@work.example> Ada Jr. <ada@example.com>", false),
            (" <>", false),
        ] {
            assert_eq!(own.is(who), expected, "{who}");
        }
    }
}
