//! Real programs against real servers. Those that the image lacks are mounted from the rig.

use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::{assert_lines, run};
use crate::harness::{Internet, on_both_engines, rig_folder, wait_until};

const PORTS: [u16; 4] = [2222, 5544, 8443, 50051];

on_both_engines! {
    fn real_programs_reach_a_public_host_and_nothing_of_the_users(mut sandbox) {
        let rig = rig_folder().display().to_string();
        sandbox.write("servers.sh", include_str!("servers.sh"));
        sandbox.write("clients.sh", include_str!("clients.sh"));
        sandbox.sh(&format!(
            "cp -r {rig}/projects/mirror www; ssh-keygen -qt ed25519 -N '' -f id; chmod a+rx .
             openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site -keyout site.key -out site.pem \
                 -addext subjectAltName=DNS:a.public.test 2>/dev/null"
        ));
        sandbox.write("www/index/config.json", r#"{"dl":"https://a.public.test:8443/crates/{crate}-{version}.crate"}"#);
        sandbox.set("NODE_EXTRA_CA_CERTS", sandbox.path("site.pem").display());
        sandbox.configure(&format!(
            "workspace.checkpoint = false\ncontainer.mounts = ['{rig}/secret-clients:/clients:ro', \
             '{rig}/network-programs:/programs:ro', '{rig}/projects:/projects:ro']"
        ));
        Internet::around(|internet| {
            let start = "mount --bind $1 $0/srv; mount --rbind /dev $0/dev; exec chroot $0 bash /srv/servers.sh";
            let mut servers = Command::new("unshare");
            servers.args(["--mount", "sh", "-ec", start, &format!("{rig}/network-programs")]).arg(&sandbox.project);
            servers.stdin(Stdio::piped()).stderr(std::fs::File::create(sandbox.path("servers.log")).unwrap());
            let mut servers = internet.out_there(|| servers.spawn().unwrap());
            for port in PORTS {
                internet.serve_echoes(&["11.0.0.1"], port);
                internet.out_there(|| internet.serve_echoes(&["10.9.0.2"], port));
                wait_until("the server listens", || {
                    assert!(servers.try_wait().unwrap().is_none(), "{}", sandbox.read("servers.log"));
                    TcpStream::connect(("11.0.0.2", port)).is_ok()
                });
            }
            let all = "git-ssh git-https npm pip cargo apt node java psql chromium grpc udp ";
            for first in ["unset {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY", "true"] {
                let ran = run(&sandbox, &[], &format!("{first}; bash clients.sh a.public.test"));
                assert_eq!(ran.stdout.trim_end_matches('\n'), all, "{ran}{}", sandbox.sh("tail -n 8 *.log"));
                let ran = run(&sandbox, &[], &format!("{first}; bash clients.sh a.corp.test; bash clients.sh host.test"));
                assert_lines(&ran, &["", ""]);
            }
            assert_eq!(internet.reached(), ["11.0.0.2"]);
            drop(servers.stdin.take());
            servers.wait().unwrap();
        });
    }
}
