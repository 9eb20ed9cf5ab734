//! What the real Claude Code has drawn, as it comes back from the supervisor's model.

use super::{PANEL, PROMPT, Sessions};
use crate::harness::{Terminal, on_both_engines};
use crate::mock::{Mock, Reply};

const ADDRESS: &str = "https://example.com/guide?a=1;b=2";
const EMOJI: [&str; 4] = ["👩‍💻", "🇩🇪", "👍🏽", "❤️"];

/// The terminal's own screen keeps no links, so this reads what it was sent.
#[track_caller]
fn wait_for_answer(terminal: &Terminal, from: usize) {
    terminal.wait_for_screen("the link and the emoji", |_| {
        let drawn = &terminal.received()[from..];
        let linked = drawn.split_once(&format!(";{ADDRESS}\x07")).map_or("", |(_, rest)| rest);
        linked.split("\x1b]8;").next().is_some_and(|label| label.contains("guide"))
            && EMOJI.iter().all(|emoji| drawn.contains(emoji))
    });
}

on_both_engines! {
    fn links_and_emoji_come_back_after_an_attach_and_after_the_panel(mut sandbox) {
        let answer = format!("See the [guide]({ADDRESS}) {} at last", EMOJI.join(" and "));
        let mock = Mock::script([Reply::text(&answer)]);
        sandbox.use_api(&mock);
        // The panel leaves the main screen alone, so only the other one is drawn again after it.
        sandbox.configure("container.env = { FORCE_HYPERLINK = '1', CLAUDE_CODE_NO_FLICKER = '1' }");
        let _sessions = Sessions(&sandbox);
        let mut first = sandbox.terminal(&["-n"]);
        first.wait_for(PROMPT);
        first.submit("show me");
        first.wait_for(" · done ");
        assert!(first.screen().alternate_screen());
        let row = |terminal: &Terminal| {
            let screen = terminal.screen().contents();
            screen.lines().find(|line| line.contains("at last")).map(|line| line.trim_end().to_owned())
        };
        let claudes = row(&first).unwrap();
        first.send("\x1c");
        first.wait_for(PANEL);
        first.send("d");
        assert_eq!(first.finish(), Some(0));

        let second = sandbox.terminal(&["attach"]);
        wait_for_answer(&second, 0);
        second.wait_for_screen("the row as Claude drew it", |_| row(&second).as_ref() == Some(&claudes));
        second.send("\x1c");
        second.wait_for(PANEL);
        assert_eq!(row(&second).as_ref(), Some(&claudes));
        let closed_at = second.received().len();
        second.send("\x1b");
        second.wait_for_screen("the panel's end", |screen| !screen.contents().contains(PANEL));
        wait_for_answer(&second, closed_at);
        second.wait_for_screen("the row as Claude drew it", |_| row(&second).as_ref() == Some(&claudes));
    }
}
