//! `run`, `prompt`, `chat`, `session` and `cowork`, with the real Claude Code against the mock.
//!
//! What needs no container runs with `--no-container`, which is quicker.

mod containers;
mod conversations;
mod cowork;
mod endings;
mod examples;
mod input;
mod options;

use serde_json::{Value, json};

use crate::harness::{Outcome, Sandbox};
use crate::mock::{Mock, Reply};

/// One test for each body, which takes a [`Sandbox`] that has Claude Code on its PATH.
macro_rules! with_claude {
    ($(fn $name:ident($sandbox:pat_param) $body:block)*) => {$(
        #[test]
        #[ignore = "needs the Claude Code of tests/run"]
        fn $name() {
            let $sandbox = crate::harness::Sandbox::on_rig();
            $body
        }
    )*};
}
use with_claude;

impl Sandbox {
    /// Starts a mock with these replies, as this sandbox's API.
    fn script(&mut self, replies: impl IntoIterator<Item = Reply>) -> Mock {
        let mock = Mock::script(replies);
        self.use_api(&mock);
        mock
    }

    fn direct(&self, args: &[&str]) -> Outcome {
        self.run(&[&["--no-container"], args].concat())
    }
}

fn structured(output: Value) -> Reply {
    Reply::tool("StructuredOutput", output)
}

fn verdict(problems: &[&str]) -> Reply {
    structured(json!({ "passed": problems.is_empty(), "problems": problems }))
}

/// In millionths of a dollar.
fn cost(value: &Value) -> i64 {
    (value.as_f64().unwrap() * 1e6).round() as i64
}
