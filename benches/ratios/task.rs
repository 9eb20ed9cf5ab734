//! From Enter to Claude's first call of the model: a task against a detached launch in the checkout.

use std::sync::mpsc;

use crate::harness::{Engine, Sandbox};
use crate::host::fill_repository;
use crate::launch::settle;
use crate::measure::{Target, in_turn, milliseconds, row};
use crate::mock::{Mock, Reply};

pub fn start(engine: Engine) {
    let (called, calls) = mpsc::channel();
    let mock = Mock::start(move |request| {
        if request.is_model_call() && !request.is_side_request() {
            called.send(()).unwrap();
        }
        Reply::text("Hello")
    });
    let mut sandbox = Sandbox::on(engine);
    sandbox.use_api(&mock);
    fill_repository(&sandbox, 50);
    // Files that are this fresh would be read again.
    std::thread::sleep(std::time::Duration::from_secs(3));
    let to_first_call = |start: &str, end: &[&str]| {
        let taken = milliseconds(|| {
            sandbox.run(&["-n", start, "say hello"]).success();
            calls.recv().unwrap();
        });
        sandbox.run(end).success();
        settle(&sandbox);
        calls.try_iter().for_each(drop);
        taken
    };
    let [launch, task] = in_turn(
        11,
        [&mut || to_first_call("--detach", &["stop"]), &mut || {
            to_first_call("--task", &["discard", "-y", "say-hello"])
        }],
    );
    let name = format!("A task at work in 5,000 files against a launch, {}", engine.name());
    row(&name, task, launch, "ms", Target::AtMost(1.5));
}
