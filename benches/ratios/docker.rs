//! A session's own Docker engine, beside the host's Docker with the same clients and image.

use std::process::Command;

use crate::harness::{Engine, Sandbox, rig_folder, wait_until};
use crate::measure::{Target, in_turn, row};
use crate::mock::free_port;
use crate::streams::megabytes;

const IMPORT: &str = "docker import --change 'ENTRYPOINT [\"start\"]' --change 'CMD [\"postgres\"]' \
    --change 'ENV PATH=/usr/local/bin:/usr/bin:/usr/lib/postgresql/17/bin PGDATA=/data' pg.tar bench-postgres";
const RUN: &str = "docker run --rm --entrypoint true bench-postgres";
const UP: &str = "compose up --wait";

fn compose_file(port: u16) -> String {
    format!(
        "services:
  db:
    image: bench-postgres
    stop_signal: SIGINT
    environment: {{ POSTGRES_PASSWORD: made-up }}
    ports: ['127.0.0.1:{port}:5432']
    volumes: ['data:/data']
    healthcheck: {{ test: [CMD, pg_isready, -h, 127.0.0.1], interval: 100ms, retries: 600 }}
volumes: {{ data: }}"
    )
}

/// Runs a script that prints one number, on the host's engine or on the session's.
struct Sides<'a> {
    sandbox: &'a Sandbox,
    postgres: String,
}

impl Sides<'_> {
    fn inside(&self, script: &str) -> String {
        let script = format!(
            "set -e; compose() {{ docker compose \"$@\"; }}; in_root() {{ sudo chroot /postgres \"$@\"; }}\n{script}"
        );
        self.sandbox.run(&["shell", "--", "bash", "-c", &script]).success()
    }

    fn on_host(&self, script: &str) -> String {
        let script = format!(
            "set -e; docker() {{ ~/docker \"$@\"; }}; compose() {{ ~/docker-compose \"$@\"; }}
             in_root() {{ chroot {} \"$@\"; }}\n{script}",
            self.postgres
        );
        let mut shell = Command::new("/bin/bash");
        shell.args(["-c", &script]).env_clear().envs(&self.sandbox.variables);
        let output = shell.current_dir(&self.sandbox.project).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    fn compare(&self, name: &str, (rounds, script): (usize, &str), unit: &str, target: Target) {
        let [inside, on_host] = in_turn(
            rounds,
            [&mut || self.inside(script).parse().unwrap(), &mut || {
                self.on_host(script).parse().unwrap()
            }],
        );
        let engine = self.sandbox.engine.unwrap().name();
        row(&format!("{name}, {engine}"), inside, on_host, unit, target);
    }
}

fn timed(command: &str) -> String {
    format!("started=$(date +%s%N); {command} >&2; echo $((($(date +%s%N) - started) / 1000000))")
}

pub fn own_engine(engine: Engine) {
    let (sandbox, port) = (Sandbox::on(engine), free_port());
    let postgres = rig_folder().join("containers/postgres-root").display().to_string();
    sandbox.configure(&format!(
        "workspace.checkpoint = false\ncontainer.mounts = ['{postgres}:/postgres:ro']"
    ));
    sandbox.write("compose.yaml", compose_file(port));
    sandbox.sh("for program in /usr/bin/docker /usr/libexec/docker/cli-plugins/docker-compose; do
        docker run --rm clause cat $program >~/${program##*/}; done; chmod +x ~/docker*");
    let mut session = sandbox.spawn(&["--docker", "-t", "--", "-c", "touch up; read"]);
    wait_until("the session runs", || sandbox.has("up"));
    let sides = Sides { sandbox: &sandbox, postgres };
    let first_use = sides.inside(&timed("docker ps"));
    idle_memory(&sandbox, &first_use);
    sides.on_host(&format!("tar -C {} -cf pg.tar .; {IMPORT}", sides.postgres));
    sides.inside(IMPORT);

    sides.compare("`docker run` of a present image", (11, &timed(RUN)), "ms", Target::AtMost(1.5));
    let up = format!("compose down --volumes >&2; {}", timed(UP));
    sides.compare("Compose up to a healthy Postgres", (5, &up), "ms", Target::AtMost(1.5));
    let pgbench = format!(
        "in_root /usr/bin/env PGUSER=postgres PGPASSWORD=made-up /usr/lib/postgresql/17/bin/pgbench -h 127.0.0.1 -p {port}"
    );
    sides.on_host(&format!("{pgbench} -i -s 4"));
    sides.inside(&format!("{pgbench} -i -s 4"));
    for (name, options) in [("`pgbench`", ""), ("`pgbench --select-only`", "--select-only")] {
        let script =
            format!("{pgbench} -c 4 -T 4 {options} | sed -n 's/^tps = \\([0-9.]*\\).*/\\1/p'");
        sides.compare(name, (5, &script), "tps", Target::AtLeast(0.6));
    }

    sides.on_host("compose down --volumes; docker rmi bench-postgres");
    drop(session.stdin.take());
    let _ = sandbox.finish(session);
    sandbox.run(&["prune", "--docker", "-y"]).success();
}

/// Of the guest, the daemon and containerd, with no container.
fn idle_memory(sandbox: &Sandbox, first_use: &str) {
    std::thread::sleep(std::time::Duration::from_secs(5));
    let name = sandbox.containers().into_iter().find(|name| name.ends_with("-docker")).unwrap();
    let guest = sandbox.engine(&["inspect", "--format", "{{.State.Pid}}", &name]);
    let pids = sandbox
        .sh(&format!("daemon=$(pgrep -P {guest}); echo {guest} $daemon $(pgrep -P $daemon)"));
    let total = |field: &str| -> f64 {
        let of = |pid| megabytes(&sandbox.read(format!("/proc/{pid}/status")), field);
        pids.split(' ').map(of).sum()
    };
    let (engine, resident, own) =
        (sandbox.engine.unwrap().name(), total("VmRSS"), total("RssAnon"));
    println!(
        "| The idle engine, {engine} | {resident:.0} MB, {own:.0} anonymous | first use: {first_use} ms | | |"
    );
}
