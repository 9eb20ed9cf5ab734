//! What each phase is asked.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Verification {
    pub passed: bool,
    pub problems: Vec<String>,
}

pub fn verdict_schema() -> Option<Map<String, Value>> {
    let schema = json!({
        "type": "object",
        "properties": {
            "passed": { "type": "boolean", "description": "Whether the whole task is done" },
            "problems": {
                "type": "array",
                "items": { "type": "string" },
                "description": "Each thing that is wrong or missing, with the evidence for it",
            },
        },
        "required": ["passed", "problems"],
        "additionalProperties": false,
    });
    schema.as_object().cloned()
}

pub fn plan(task: &str, checks: &[String]) -> String {
    let request = "Plan the task below; someone else will carry it out. Look at the workspace as \
        you need, and change nothing. Answer with short numbered steps that name the files to \
        touch and how to tell that each step worked.";
    compose(request, &[("task", task), ("commands_that_must_pass", &checks.join("\n"))])
}

pub fn execute(task: &str, checks: &[String], plan: &str, failure: &str) -> String {
    let request = if failure.is_empty() {
        "Carry out the task below. Nobody can answer questions, so decide for yourself. End with \
         a short account of what you changed."
    } else {
        "The last attempt at the task below failed, and its changes are still in the workspace. \
         Mend the cause, without weakening any test or check. End with a short account of all \
         that was changed for the task."
    };
    let checks = checks.join("\n");
    let sections = [
        ("task", task),
        ("plan", plan),
        ("commands_that_must_pass", &checks),
        ("failure", failure),
    ];
    compose(request, &sections)
}

pub fn verify(task: &str, checks: &[String], account: &str) -> String {
    let request = "Verify that the task below is done in this workspace. The author's account is \
        a claim, not evidence: read the files, and run the tests and the build where there are \
        any. Change nothing. Give your verdict as structured output, and pass only complete work.";
    let checks = checks.join("\n");
    compose(request, &[("task", task), ("account", account), ("commands_that_passed", &checks)])
}

fn compose(request: &str, sections: &[(&str, &str)]) -> String {
    let filled = sections.iter().filter(|(_, text)| !text.is_empty());
    filled.fold(request.into(), |prompt, (tag, text)| {
        format!("{prompt}\n\n<{tag}>\n{text}\n</{tag}>")
    })
}
