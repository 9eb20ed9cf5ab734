//! Clients that the default image lacks. They are mounted from the rig.

use super::{CodeHost, TOKEN, publish};
use crate::harness::{Engine, Sandbox, rig_folder};

const JAVA: &str = r#"import java.net.http.*;
class Hello {
    public static void main(String[] args) throws Exception {
        var request = HttpRequest.newBuilder(java.net.URI.create("https://gitlab.com/hello"));
        request.header("PRIVATE-TOKEN", System.getenv("GITLAB_TOKEN"));
        System.out.print(HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
    }
}"#;

#[test]
#[ignore = "needs tests/run --slow"]
fn java_cargo_and_glab_trust_the_session() {
    let (mut sandbox, clients) = (Sandbox::on(Engine::Docker), rig_folder().join("secret-clients"));
    let (host, clients) = (CodeHost::start(&mut sandbox), clients.display());
    host.take_every_name(&mut sandbox);
    sandbox.set("PATH", format!("{}:{clients}/bin", sandbox.variables["PATH"]));
    sandbox.sh(&format!("{clients}/bin/glab config set token {TOKEN} --host gitlab.com"));
    sandbox.run(&["secret", "add", "gitlab", "--no-limits"]).ends(0, "Added GITLAB_TOKEN");
    sandbox.configure(&format!("container.mounts = ['{clients}:/clients:ro']"));
    publish(
        &sandbox,
        "/config.json",
        r#"{"dl": "https://gitlab.com/crates", "auth-required": true}"#,
    );
    let entry = format!(
        r#"{{"name": "mine", "vers": "1.2.3", "deps": [], "cksum": "{:064}", "features": {{}}}}"#,
        0
    );
    publish(&sandbox, "/mi/ne/mine", entry);
    sandbox.write("Hello.java", JAVA);
    let script = r#"set -e; PATH=/clients/bin:$PATH
        /clients/java/bin/java Hello.java
        glab api user | jq -r .username
        git ls-remote git@gitlab.com:me/app.git main | cut -f2
        export CARGO_REGISTRIES_OWN_INDEX=sparse+https://gitlab.com/ CARGO_REGISTRIES_OWN_TOKEN="Bearer $GITLAB_TOKEN"
        export CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS=cargo:token
        cd $(mktemp -d); cargo init -q --name a; cargo add -q --registry own mine; grep -o 1.2.3 Cargo.toml"#;
    for mode in ["open", "allowlist"] {
        let ran = sandbox.inside(&["--network", mode], script);
        assert_eq!(ran.stdout, "hello over 2.0\nme\nrefs/heads/main\n1.2.3\n", "{ran}");
    }
}

#[test]
#[ignore = "needs tests/run --slow"]
fn glab_works_after_its_browser_sign_in_has_expired() {
    let (mut sandbox, clients) = (Sandbox::on(Engine::Docker), rig_folder().join("secret-clients"));
    let (host, clients) = (CodeHost::start(&mut sandbox), clients.display());
    host.take_every_name(&mut sandbox);
    sandbox.write("~/host/token", "oauth-made-up");
    publish(&sandbox, "/api/v4/projects/77/merge_requests", r#"[{"iid": 5}]"#);
    sandbox.set("PATH", format!("{}:{clients}/bin", sandbox.variables["PATH"]));
    sandbox.configure(&format!("container.mounts = ['{clients}:/clients:ro']"));
    sandbox.sh("git init -q; git remote add origin https://gitlab.com/me/app");
    let set = |setting: &str| {
        sandbox.sh(&format!("{clients}/bin/glab config set {setting} --host gitlab.com"))
    };
    set("token expired-made-up");
    sandbox.run(&["secret", "add", "gitlab", "--repository", "me/app"]).success();
    for setting in [
        "user me",
        "is_oauth2 true",
        "oauth2_refresh_token made-up",
        "oauth2_expiry_date '01 Jan 20 00:00 UTC'",
    ] {
        set(setting);
    }
    let script = "/clients/bin/glab api projects/:id/merge_requests | jq '.[].iid'; git ls-remote origin main | cut -f2";
    assert_eq!(sandbox.inside(&[], script).success(), "5\nrefs/heads/main");
}
