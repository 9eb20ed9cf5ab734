//! Three tasks in a real web project.

mod slow {
    use super::super::news::{listen, sent};
    use super::super::*;
    use crate::harness::web_project;

    on_both_engines! {
        fn three_tasks_serve_their_pages_and_download_nothing_again(mut sandbox) {
            let mock = Mock::start(stepwise);
            sandbox.use_api(&mock);
            let (_mirror, settings) = web_project(&sandbox, free_port());
            listen(&mut sandbox, &settings);
            let (sessions, tmux) = (Sessions(&sandbox), Tmux::open(&sandbox));
            sandbox.inside(&[], "mise install && npm ci").success();
            let downloads = sandbox.read("~/requests");
            assert!(downloads.contains("node-v") && downloads.contains("vite-7"), "{downloads}");

            let ready = "mise install && npm ci && node -p process.execPath >/tmp/node";
            let tasks = [
                ("dark", "sed -i 's/#242424/#000/' src/index.css; git commit -qam Dark", "src/index.css", "#000"),
                ("title", "sed -i 's/Vite + React/%VITE_SHOP%/' index.html :: ask Is that right?", "", "<title>Acme"),
                ("counter", "sed -i 's/count is/clicks:/' src/App.jsx", "src/App.jsx", "clicks:"),
            ];
            for (name, work, ..) in tasks {
                let prompt = format!("The {name} of it and so on {:500} :: {ready} :: bg npm run dev :: {work} :: say Ready", "");
                assert_eq!(sandbox.run(&["--task", &prompt]).success(), name);
            }
            wait_until("all three have sent news", || sent(&sandbox).len() == 3);
            let mut news = sent(&sandbox);
            news.sort();
            assert_eq!(news, ["done counter Ready", "done dark Ready", "question title Is that right?"]);
            tmux.enter("clause attach title");
            tmux.wait_for("Is that right?");
            tmux.press("Enter");
            sessions.wait_for_message("title", "prompt", "Ready");

            for (name, _, page, wanted) in tasks {
                wait_until("its port is forwarded", || sessions.named(name)["ports"][0]["container"] == 5173);
                let port = sessions.named(name)["ports"][0]["host"].clone();
                assert!(sandbox.sh(&format!("curl -s localhost:{port}/{page}")).contains(wanted), "{name}");
                let inside = sandbox.run(&["shell", name, "--", "cat", "/tmp/clause-ports", "/tmp/node"]).success();
                assert!(inside.contains(&format!("localhost:{port} ")) && inside.contains("/mise/"), "{inside}");
            }
            assert_eq!(sandbox.read("~/requests"), downloads);
            for name in ["dark", "title"] {
                sandbox.run(&["apply", name, "-y"]).ends(0, "1 file changed");
            }
            sandbox.run(&["discard", "-y", "dark", "title", "counter"]).success();
            assert_eq!(sandbox.sh("git status -s"), " M index.html\n M src/index.css");
            assert_eq!(sandbox.sh("ls .git/refs/clause/discarded"), "counter");
            assert_nothing_is_left(&sandbox, &sessions);
        }
    }
}
