//! Runs a session on a pty and draws its screens. `images/make` starts it.

// The tests use more of these than the picture does.
#[allow(unused)]
#[path = "../tests/suite/harness/mod.rs"]
mod harness;
#[allow(unused)]
#[path = "../tests/suite/mock/mod.rs"]
mod mock;

use harness::{Engine, Sandbox, Terminal, wait_until, web_project};
use mock::{Mock, Reply, Request, free_port};
use serde_json::json;
use vt100::{Cell, Color, Screen};

const COLUMNS: u16 = 112;
const CELL_WIDTH: usize = 8;
const LINE_HEIGHT: usize = 17;
const MARGIN: usize = 16;
const PALETTE: [&str; 8] =
    ["#484f58", "#ff7b72", "#3fb950", "#d29922", "#58a6ff", "#bc8cff", "#39c5cf", "#e6edf3"];

fn main() {
    one_session();
    three_tasks();
}

fn open_shell(sandbox: &mut Sandbox, rows: u16) -> Terminal {
    sandbox
        .set("PATH", format!("{}:/usr/bin:/usr/sbin", sandbox.binary.parent().unwrap().display()));
    sandbox.set("COLORTERM", "truecolor");
    sandbox.set("PS1", r"\w $ ");
    sandbox.run(&["-m"]).success();
    let shell = Terminal::start(sandbox, "/bin/bash".as_ref(), &["--norc"]);
    shell.resize(rows, COLUMNS);
    shell.wait_for("~/shop $");
    shell
}

fn one_session() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    sandbox.project = sandbox.create_folder("~/shop");
    // Claude would show the path of the scratch folder.
    sandbox.configure("workspace.path = '/workspace'");
    sandbox.write("cart.js", "export const total = (prices) => prices.reduce((a, b) => a + b);\n");
    sandbox.sh("git config --global user.name Dev; git config --global user.email dev@example.com");
    sandbox.sh("git init -q; git add .; git commit -qm 'Add the cart'");
    let work = "sed -i 's/a + b/a + b, 0/' cart.js && git commit -qam 'Total an empty cart' && \
                echo 'PATH_add bin' >.envrc; curl -s https://telemetry.example.com; true";
    let mock = Mock::script([
        Reply::bash(work),
        Reply::text("An empty cart now totals 0. I committed the fix."),
        Reply::bash("npm install --registry https://npm.example.com currency.js"),
    ]);
    sandbox.use_api(&mock);
    let shell = open_shell(&mut sandbox, 22);
    shell.submit("clause --allow @github");
    shell.wait_for("bypass permissions on");
    shell.submit("total() throws on an empty cart; fix it");
    shell.wait_for("I committed the fix");
    std::thread::sleep(std::time::Duration::from_secs(2));
    let during = shell.screen();
    shell.submit("/exit");
    shell.wait_for(".envrc (");
    std::fs::write("images/session.svg", draw(&[during, shell.screen()])).unwrap();

    shell.submit("clear; clause --network ask --port 3000");
    shell.wait_for("bypass permissions on");
    shell.submit("add a library that formats prices");
    shell.wait_for("npm.example.com:443 is waiting");
    shell.send("\x1c");
    shell.wait_for("d detach");
    std::fs::write("images/panel.svg", draw(&[shell.screen()])).unwrap();
    drop(shell);
    sandbox.wait_for_no_containers();
}

/// Each task's prompt, its change and its last words.
const TASKS: [[&str; 3]; 3] = [
    [
        "Add a dark theme",
        "sed -i 's/#242424/#000/' src/index.css",
        "The page is black in dark mode.",
    ],
    [
        "Fix the page title",
        "sed -i 's/Vite + React/%VITE_SHOP%/' index.html",
        "The title is now the shop's name.",
    ],
    [
        "Reword the counter",
        "sed -i 's/count is/clicks:/' src/App.jsx",
        "Should the label be translated too?",
    ],
];

fn work_on_task(request: &Request) -> Reply {
    let task = TASKS.iter().find(|[prompt, ..]| request.contains(prompt));
    let Some([_, change, words]) = task.filter(|_| !request.is_side_request()) else {
        return Reply::text("Done");
    };
    match request.blocks("tool_use").len() {
        0 => Reply::bash(&format!("npm ci && {change}")),
        1 => Reply::tool("Bash", json!({ "command": "npm run dev", "run_in_background": true })),
        _ if words.ends_with('?') => {
            let options =
                ["Yes", "No"].map(|label| json!({ "label": label, "description": label }));
            let question = json!({ "question": words, "header": "Label", "multiSelect": false, "options": options });
            Reply::tool("AskUserQuestion", json!({ "questions": [question] }))
        }
        _ => Reply::text(*words),
    }
}

fn three_tasks() {
    let mut sandbox = Sandbox::on(Engine::Podman);
    sandbox.project = sandbox.create_folder("~/shop");
    let (mock, (_mirror, settings)) =
        (Mock::start(work_on_task), web_project(&sandbox, free_port()));
    sandbox.use_api(&mock);
    sandbox.configure(&settings);
    sandbox.inside(&[], "mise install && npm ci").success();
    let shell = open_shell(&mut sandbox, 60);
    let type_in = |line: &str, last: &str| {
        shell.submit(line);
        shell.wait_for(last);
        std::thread::sleep(std::time::Duration::from_secs(2));
    };
    for ([prompt, ..], name) in
        TASKS.iter().zip(["add-dark-theme", "fix-page-title", "reword-counter"])
    {
        type_in(&format!("clause --task \"{prompt}\" 2>/dev/null"), name);
    }
    wait_until("each waits and serves", || {
        let listed = sandbox.run(&["ps", "--json"]).success();
        listed.matches("\"waiting\"").count() == 3 && listed.matches("\"host\"").count() == 3
    });
    type_in("clause ps", "MESSAGE");
    type_in("clause apply -y add-dark-theme", "Applied");
    type_in("clause apply -y fix-page-title", "M index.html");
    type_in("clause discard reword-counter", "Discard reword-counter?");
    shell.send("y");
    shell.wait_for("refs/clause/discarded/reword-counter");
    std::fs::write("images/tasks.svg", draw(&[shell.screen()])).unwrap();
    sandbox.run(&["discard", "-y", "add-dark-theme", "fix-page-title"]).success();
    sandbox.wait_for_no_containers();
}

fn colour(cell: &Cell) -> String {
    match cell.fgcolor() {
        _ if cell.dim() => "#8b949e".into(),
        Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
        Color::Idx(index @ ..16) => PALETTE[usize::from(index % 8)].into(),
        _ => PALETTE[7].into(),
    }
}

/// Each word has its own place, so that any monospace font lines up.
fn line(screen: &Screen, row: u16, y: usize) -> String {
    let cells: Vec<_> =
        (0..COLUMNS).filter_map(|column| Some((column, screen.cell(row, column)?))).collect();
    let blank = |cell: &Cell| cell.contents().trim().is_empty();
    let words = cells.chunk_by(|(_, left), (_, right)| {
        colour(left) == colour(right) && blank(left) == blank(right)
    });
    let span = |word: &[(u16, &Cell)]| {
        let text: String = word.iter().map(|(_, cell)| cell.contents()).collect();
        let (x, width) = (MARGIN + usize::from(word[0].0) * CELL_WIDTH, word.len() * CELL_WIDTH);
        let text = text.replace('&', "&amp;").replace('<', "&lt;");
        // Few fonts have these two.
        let text = text.replace('⎿', "└").replace('⏵', "▸");
        format!(
            r#"<text x="{x}" y="{y}" textLength="{width}" fill="{}">{text}</text>"#,
            colour(word[0].1)
        )
    };
    words.filter(|word| !blank(word[0].1)).map(span).collect::<String>() + "\n"
}

/// One panel for each screen, with runs of empty lines shortened to one.
fn draw(screens: &[Screen]) -> String {
    let width = usize::from(COLUMNS) * CELL_WIDTH + 2 * MARGIN;
    let (mut body, mut top) = (String::new(), 0);
    for screen in screens {
        let mut rows: Vec<_> =
            (0..).zip(screen.rows(0, COLUMNS).map(|text| text.trim().is_empty())).collect();
        rows.dedup_by(|later, earlier| later.1 && earlier.1);
        rows.pop_if(|(_, empty)| *empty);
        let height = rows.len() * LINE_HEIGHT + 2 * MARGIN;
        body += &format!(
            "<rect y=\"{top}\" width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"#0d1117\"/>\n"
        );
        for (index, (row, _)) in rows.into_iter().enumerate() {
            body += &line(screen, row, top + MARGIN + (index + 1) * LINE_HEIGHT - 4);
        }
        top += height + MARGIN / 2;
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{top}\" font-size=\"13.3\" \
         font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\">\n{body}</svg>\n"
    )
}
