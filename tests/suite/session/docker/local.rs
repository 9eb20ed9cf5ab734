//! It works as the host's own engine does.

use super::{Stores, assert_lines, run, with_busybox};
use crate::harness::{on_both_engines, wait_until};
use crate::mock::free_port;

const COMPOSE: &str = "
services:
  web:
    build: .
    command: sh -c 'echo started; exec httpd -f -h /site'
    init: true
    ports: ['8080:80']
    volumes: ['data:/data']
    healthcheck: { test: [CMD, wget, -qO-, 'http://127.0.0.1/'], interval: 100ms, retries: 300 }
  client:
    image: busybox
    command: wget -qO- http://web/
    profiles: [once]
    depends_on: { web: { condition: service_healthy } }
volumes: { data: }
";

on_both_engines! {
    #[slow(docker)]
    fn compose_builds_and_runs_with_health_checks_names_volumes_and_logs(sandbox) {
        let _stores = Stores(&sandbox);
        sandbox.write("compose.yaml", COMPOSE);
        sandbox.write("Dockerfile", "FROM busybox\nRUN mkdir /site && echo built >/site/index.html");
        let ran = run(&sandbox, &[], "
            docker compose up --wait >&2 && curl -s 127.0.0.1:8080 '[::1]:8080'
            docker compose run --rm client </dev/null
            docker compose exec -T web sh -c 'cat >/data/a; cat /data/a' <<<piped
            docker compose logs web | grep -o started
            docker compose cp web:/data/a copied >&2; cat copied
            docker compose down >&2; curl -s localhost:8080 || echo closed
            docker buildx build -q --output type=local,dest=out . >&2 && cat out/site/index.html
        ");
        assert_lines(&ran, &["built", "built", "built", "piped", "started", "piped", "closed", "built"]);
        ran.ends(0, "runs its own Docker");
    }

    #[slow(docker)]
    fn ports_lead_both_ways_with_a_lasting_home_and_without(sandbox) {
        let _stores = Stores(&sandbox);
        for home in ["project", "fresh"] {
            sandbox.configure(&format!("container.home = '{home}'"));
            let ran = run(&sandbox, &[], r#"
                echo session >index.html; python3 -m http.server -b 127.0.0.1 7000 >/dev/null 2>&1 &
                retry curl -so /dev/null localhost:7000
                run busybox wget -qO- host.docker.internal:7000
                run --add-host mine:host-gateway busybox wget -qO- mine:7000
                run -p 7000:80 busybox true 2>&1 | grep -o 'in the session: address already in use'

                head -c 20M /dev/urandom >/tmp/large; cp /tmp/large large
                serve() { run -d --init -v "$PWD:/site" "${@:2}" busybox httpd -f -h /site -p $1; }
                port=$(docker port $(serve 80 -p 80) 80 | sed -n '1s/.*://p')
                retry curl -s localhost:$port/large | cmp - large && echo came whole
                run busybox wget -qO- host.docker.internal:7000/large | cmp - large && echo went whole
                serve 7001 --network host >/dev/null; retry curl -s localhost:7001; rm large

                bring perl root
                run -d --init -p 7002:53/udp -v $PWD/root:/r -v /dev/null:/r/dev/null busybox chroot /r /usr/bin/perl -e 'socket S, 2, 2, 0
                    ; bind S, pack "Snx12", 2, 53; send S, uc $_, 0, $from while $from = recv S, $_, 99, 0' >/dev/null
                echo_udp() { exec 3<>/dev/udp/127.0.0.1/7002; echo datagram >&3; timeout 1 head -1 <&3; }; retry echo_udp
                ls -A ~ | grep -c sock
            "#);
            let expected = ["session", "session", "in the session: address already in use", "came whole", "went whole", "session", "DATAGRAM", "0"];
            assert_lines(&ran, &expected);
        }
    }

    #[slow(docker)]
    fn a_published_port_goes_on_to_the_host(sandbox) {
        let (_stores, port) = (Stores(&sandbox), free_port());
        sandbox.write("index.html", "from a container");
        let script = with_busybox(&sandbox, "run -d --init -p 8080:80 -v $PWD:/site busybox httpd -f -h /site; read");
        let mut session = sandbox.spawn(&["-n", "--docker", "--port", &format!("{port}:8080"), "-t", "--", "-c", &script]);
        wait_until("it is served", || sandbox.sh(&format!("curl -s localhost:{port} || true")) == "from a container");
        drop(session.stdin.take());
        let _ = sandbox.finish(session);
    }

    fn what_containers_write_in_the_workspace_is_the_users(sandbox) {
        let _stores = Stores(&sandbox);
        let ran = run(&sandbox, &[], r#"
            run -v "$PWD:/w" busybox touch /w/by-root
            run -v "$PWD:/w" --user $(id -u):$(id -g) busybox sh -c 'mkdir /w/by-number; touch /w/by-number/a'
            run -v "$PWD/made:/data" busybox sh -c 'touch /data/a; chown -R 999:999 /data; chmod 700 /data'
            run -v ~/cache:/cache busybox touch /cache/a
            stat -c %U by-root by-number/a ~/cache/a
            mkdir /tmp/scratch; run -v /tmp/scratch:/s busybox true 2>&1 | grep -o 'mkdir /tmp/scratch: read-only file system'
            run -v /var/run/docker.sock:/var/run/docker.sock --privileged busybox test -S /var/run/docker.sock && echo socket
        "#);
        assert_lines(&ran, &["claude", "claude", "claude", "mkdir /tmp/scratch: read-only file system", "socket"]);
        assert!(["by-root", "by-number/a", "made/a"].iter().all(|path| sandbox.owns(path)));
    }

    fn it_starts_at_first_use_and_without_the_setting_says_how_to_get_it(sandbox) {
        let ran = sandbox.inside(&["-n"], "docker ps; docker compose ls; grep -c 'Docker is off' /etc/claude-code/CLAUDE.md");
        assert_eq!((ran.stderr.matches("launch with `--docker`").count(), &*ran.stdout), (2, "1\n"), "{ran}");
        let mut session = sandbox.spawn(&["-n", "--docker", "-t", "--", "-c", "touch up; read"]);
        wait_until("the session runs", || sandbox.has("up"));
        assert!(sandbox.containers().iter().all(|name| !name.ends_with("-docker")));
        drop(session.stdin.take());
        let _ = sandbox.finish(session);
        assert!(!sandbox.run(&["prune"]).success().contains("docker"));
    }
}
