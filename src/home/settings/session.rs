//! The values of the `[session]` table: how a terminal leaves its session.

use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnHangup {
    End,
    Detach,
}

/// The key that is pressed with Ctrl.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct PanelKey(pub Option<char>);

impl TryFrom<String> for PanelKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_bytes() {
            [] => Ok(Self(None)),
            [b'c', b't', b'r', b'l', b'-' | b'+', key @ (b'a'..=b'z' | b'\\' | b']')] => {
                match key {
                    b'h' | b'i' | b'j' | b'm' => {
                        Err(format!("terminals send {text:?} for Backspace, Tab or Enter"))
                    }
                    _ => Ok(Self(Some(char::from(*key)))),
                }
            }
            _ => Err(format!("{text:?} is not ctrl- and a letter, \\ or ], or empty for no key")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panel_key_is_ctrl_and_a_key_that_means_nothing_else() {
        let parse = |text: &str| PanelKey::try_from(text.to_owned()).map(|key| key.0).ok();
        assert_eq!(["ctrl-\\", "Ctrl+G", ""].map(parse), [Some('\\'), Some('g'), None].map(Some));
        assert_eq!(["g", "ctrl-m", "ctrl-[", "ctrl-gg", "alt-g"].map(parse), [None; 5]);
    }
}
