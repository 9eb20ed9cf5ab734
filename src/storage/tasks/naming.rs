//! A branch's name for a prompt. Pure.

const MAX_WORDS: usize = 4;
const MAX_CHARS: usize = 32;
const FILLERS: &str = "a an and are can could for from i in into is it its me my of on our please \
    so that the this to we when with would you";

pub fn after_prompt(prompt: &str) -> String {
    let start = String::from_iter(prompt.chars().take(500)).to_lowercase().replace(['\'', '’'], "");
    let words = start.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = String::new();
    for word in words.filter(|word| !FILLERS.split(' ').any(|it| it == *word)).take(MAX_WORDS) {
        if name.is_empty() {
            name.extend(word.chars().take(MAX_CHARS));
        } else if name.chars().count() + word.chars().count() < MAX_CHARS {
            name += &format!("-{word}");
        } else {
            break;
        }
    }
    match name.as_str() {
        "" => "task".into(),
        // `clause diff` takes a number for a checkpoint, and git has its own use for the other.
        _ if name == "head" || name.chars().all(|it| it.is_ascii_digit()) => format!("task-{name}"),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_first_few_words_that_say_something() {
        for (prompt, name) in [
            ("Please add a dark mode toggle to the header", "add-dark-mode-toggle"),
            ("Fix the user's $(login)!\n../x", "fix-users-login-x"),
            ("--help", "help"),
            ("internationalisation documentation", "internationalisation"),
            ("修复登录", "修复登录"),
            ("#123", "task-123"),
            ("???", "task"),
        ] {
            assert_eq!(after_prompt(prompt), name);
        }
    }
}
