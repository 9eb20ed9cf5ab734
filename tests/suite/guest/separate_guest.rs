//! The guest where clause's own program cannot be it, as on macOS.

mod slow {
    use crate::harness::on_both_engines;

    on_both_engines! {
        fn it_is_built_once_through_the_engine_or_taken_from_beside_the_binary(mut sandbox) {
            sandbox.set("CLAUSE_SEPARATE_GUEST", "1");
            sandbox.configure("build.network = 'none'\nnetwork.mode = 'allowlist'");
            let script = "ls /opt/clause/lib; whoami; curl -sS https://refused.example 2>&1 | grep -o 403";
            // The build can take longer than the harness waits.
            let first = sandbox.spawn(&["-n", "-t", "--", "-c", script]).wait_with_output().unwrap();
            let first = crate::harness::Outcome::new(first, &sandbox.root);
            first.ends(0, "Building clause's guest");
            assert_eq!(first.stdout, "claude\n403\n");
            let launches_at_once = |sandbox: &crate::harness::Sandbox| {
                let ran = sandbox.inside(&["-n"], script);
                assert!(ran.stdout == first.stdout && !ran.stderr.contains("Building"), "{ran}");
            };
            launches_at_once(&sandbox);
            assert!(!sandbox.engine(&["images"]).contains("clause.guest"));

            sandbox.sh(&format!(
                "mkdir ~/bin; cp {} ~/.clause/run/built-guests/clause-guest-* ~/bin
                 rm -r ~/.clause/run/*guests",
                sandbox.binary.display()
            ));
            sandbox.binary = sandbox.path("~/bin/clause");
            launches_at_once(&sandbox);
        }
    }
}
