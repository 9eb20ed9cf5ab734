//! Dragged images, and Claude's last words.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use crate::harness::{Engine, Sandbox, on_both_engines};
use crate::mock::{Mock, Reply};

const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";

on_both_engines! {
    fn a_dragged_image_arrives_and_the_last_line_resumes_inside(mut sandbox) {
        let mock = Mock::script([Reply::text("Seen it")]);
        sandbox.use_api(&mock);
        let image = sandbox.write("~/Desktop/Screen shot.png", BASE64_STANDARD.decode(PIXEL).unwrap());
        let secret = sandbox.write("~/Desktop/key.png", "made-up secret");
        let mut terminal = sandbox.terminal(&["-n", "--allow", "example.com"]);
        terminal.wait_for("bypass permissions on");
        terminal.send(&format!("\x1b[200~'{}' \x1b[201~", image.display()));
        terminal.wait_for("[Image #1]");
        terminal.send(&format!("\x1b[200~{}\x1b[201~", secret.display()));
        terminal.wait_for(&format!("#1] {}", secret.display()));
        terminal.submit(" what is it");
        terminal.wait_for("Seen it");
        assert!(mock.requests()[0].contains(PIXEL));
        terminal.submit("/exit");
        assert_eq!(terminal.finish(), Some(0));
        terminal.wait_for("key.png was not pasted: it is no PNG");
        terminal.wait_for("in the container: clause -n --allow example.com --resume ");

        let screen = terminal.screen().contents();
        assert!(!screen.contains("Resume this") && !screen.contains("claude --"), "{screen}");
        let command = screen.split("in the container: clause ").nth(1).unwrap().lines().next().unwrap();
        sandbox.run(&[&Vec::from_iter(command.split_whitespace())[..], &["-p", "again"]].concat()).success();
        assert!(mock.requests().pop().unwrap().contains("what is it"));
    }
}

#[test]
#[ignore = "needs the engines of tests/run"]
fn an_image_whose_path_a_session_has_copied_waits_for_the_users_key() {
    let (mut sandbox, mock) = (Sandbox::on(Engine::Docker), Mock::script([]));
    sandbox.use_api(&mock);
    let [copied, dragged] = ["~/Pictures/passport.png", "~/Desktop/shot.png"]
        .map(|path| sandbox.write(path, BASE64_STANDARD.decode(PIXEL).unwrap()));
    let copy = format!(r"printf '\033]52;c;%s\007' $(printf {} | base64 -w0)", copied.display());
    let mut earlier = sandbox.terminal(&["-n", "-t", "--", "-c", &copy]);
    assert_eq!(earlier.finish(), Some(0));

    sandbox.project = sandbox.create_folder("../other");
    let mut terminal = sandbox.terminal(&["-n"]);
    terminal.wait_for(super::PROMPT);
    let copies =
        || sandbox.run(&["shell", "--", "find", "/tmp/clause-pasted", "-type", "f"]).stdout;
    terminal.send(&format!("\x1b[200~{}\x1b[201~", copied.display()));
    terminal.wait_for_screen("an answer to the paste", |screen| {
        ["can copy in", "[Image #1]"].iter().any(|text| screen.contents().contains(text))
    });
    assert_eq!(copies(), "");
    terminal.send(&format!("\x1b[200~{}\x1b[201~", dragged.display()));
    terminal.wait_for("[Image #1]");
    for (key, text) in [("\x1c", super::PANEL), ("1", "Give the session a copy")] {
        terminal.send(key);
        terminal.wait_for(text);
    }
    terminal.send("y");
    terminal.wait_for("[Image #1]");
    assert!(copies().contains("passport.png"));
    sandbox.run(&["stop"]).success();
    terminal.finish();
}
