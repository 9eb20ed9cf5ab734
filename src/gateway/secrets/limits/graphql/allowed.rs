//! Looks fields up in `allowed.graphql`.

use std::sync::LazyLock;

use super::syntax::{self, Document, Selection};

static ALLOWED: LazyLock<Document> = LazyLock::new(|| {
    syntax::parse(include_str!("allowed.graphql")).expect("a test reads this file")
});

/// The fields that may be asked for at one place in a document.
#[derive(Clone, Copy)]
pub struct AllowedFields(&'static [Selection<'static>]);

/// What an object in a reply is, as far as the limits care.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ObjectKind {
    /// An issue or a pull request of a listed repository.
    Issue,
    /// An issue or a pull request of any repository.
    Linked,
    OtherRepository,
    #[default]
    Plain,
}

impl AllowedFields {
    pub fn at_top(is_mutation: bool) -> Self {
        Self::of_fragment(if is_mutation { "Mutation" } else { "Query" })
    }

    fn of_fragment(name: &str) -> Self {
        Self(&ALLOWED.fragments[name])
    }

    /// Returns `None` if the field itself is not allowed.
    pub fn below(self, name: &str) -> Option<Self> {
        if name == "__typename" {
            return Some(Self(&[]));
        }
        self.0.iter().find_map(|selection| match selection {
            Selection::Field(field) if field.name == name => Some(Self(&field.selections)),
            Selection::Field(_) => None,
            Selection::Fragment(fragment) => Self::of_fragment(fragment).below(name),
        })
    }

    pub fn kind(self) -> ObjectKind {
        match self.0 {
            [Selection::Fragment("Issue")] => ObjectKind::Issue,
            [Selection::Fragment("Linked")] => ObjectKind::Linked,
            [Selection::Fragment("OtherRepository")] => ObjectKind::OtherRepository,
            _ => ObjectKind::Plain,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check_fragments(selections: &[Selection]) {
        for selection in selections {
            match selection {
                Selection::Field(field) => check_fragments(&field.selections),
                Selection::Fragment(name) => {
                    assert!(ALLOWED.fragments.contains_key(name), "{name} is not defined");
                    let has_kind = ["Issue", "Linked", "OtherRepository"].contains(name);
                    assert!(!has_kind || selections.len() == 1, "{name} must stand alone");
                }
            }
        }
    }

    #[test]
    fn every_fragment_is_defined_and_keeps_its_kind() {
        ALLOWED.fragments.values().for_each(|selections| check_fragments(selections));
    }
}
