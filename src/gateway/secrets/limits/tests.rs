use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

fn limits() -> GitLimits {
    let list = |items: &[&str]| Some(items.iter().map(|item| item.to_string()).collect());
    GitLimits {
        repositories: list(&["me/app", "team/*"]),
        push: list(&["claude/*", "refs/tags/rc-*"]),
    }
}

fn ruling(method: &str, url: &str) -> Option<Ruling> {
    let request = hyper::Request::builder().method(method).uri(format!("https://{url}"));
    let head = request.header(CONTENT_TYPE, "application/json").body(()).ok()?.into_parts().0;
    let limits = limits();
    let mut case = Case::new(&limits, "GH_TOKEN", &HostName::parse(head.uri.host()?)?, &head);
    match case.path_to_look_up().as_deref() {
        Some("/repositories/77" | "/api/v3/repositories/77" | "/api/v4/projects/77") => {
            case.identify("Me/App".into());
        }
        Some("/repositories/78" | "/api/v4/projects/78") => case.identify("me/other".into()),
        _ => {}
    }
    Some(case.ruling())
}

#[test]
fn only_listed_routes_of_listed_repositories_carry_the_token() {
    let table = "
        carry GET a.test/me/app.git/info/refs?service=git-upload-pack
        carry POST a.test/Me/App/git-upload-pack
        carry POST a.test/team/any.git/info/lfs/objects/batch
        check POST a.test/me/app.git/git-receive-pack
        check POST a.test/me/app.git/git%2Dreceive-pack/
        refuse POST a.test/me/app.git/git-receive-pack?a
        refuse POST a.test/me/other.git/git-receive-pack
        refuse POST a.test/team/a/b.git/git-receive-pack
        refuse POST a.test/me/app/../other/git-upload-pack
        refuse GET a.test/me/other.git/info/refs?service=git-receive-pack
        withhold GET a.test/me/other.git/info/refs?service=git-upload-pack
        withhold GET a.test/settings/tokens
        carry GET api.a.test/repos/me/app/pulls/1/files?page=2
        carry HEAD api.a.test/user
        check POST api.a.test/graphql
        check POST a.test/api/graphql
        check POST api.a.test/repos/me/app/pulls
        check PATCH a.test/api/v3/repos/me/app/issues/1
        check POST api.a.test/repos/me/app/pulls/1/reviews
        withhold GET api.a.test/repos/me/other/pulls
        withhold GET api.a.test/repos/me/app/keys
        withhold GET api.a.test/repos/me/app/contents/%2e%2e/%2e%2e/other
        refuse POST api.a.test/repos/me/other/pulls
        refuse PUT api.a.test/repos/me/app/pulls/1/merge
        refuse PUT api.a.test/repos/me/app/pulls/1/update-branch
        refuse POST api.a.test/repos/me/app/pulls/1/reviews/2/events
        refuse PATCH api.a.test/repos/me/app/git/refs/heads/main
        refuse PUT api.a.test/repos/me/app/contents/a
        refuse POST api.a.test/repos/me/app/keys
        refuse DELETE api.a.test/repos/me/app
        carry GET api.a.test/repos/me/app/actions/artifacts/5/zip
        withhold GET api.a.test/repos/me/app/actions/secrets
        check DELETE api.a.test/repos/me/app/pulls/1/requested_reviewers
        carry DELETE api.a.test/repos/me/app/issues/1/labels/bug
        refuse DELETE api.a.test/repos/me/app/labels/bug
        carry GET api.a.test/repos/me/app/issues/1
        carry GET api.a.test/repos/me/app/issues/1/comments?page=2
        carry GET api.a.test/repos/me/app/issues/comments/7/reactions
        withhold GET api.a.test/repos/me/app/issues/1/timeline
        withhold GET api.a.test/repos/me/app/issues/1/parent
        withhold GET api.a.test/repos/me/app/issues/1/sub_issues
        withhold GET api.a.test/repos/me/app/issues/1/dependencies/blocked_by
        withhold GET api.a.test/repos/me/app/issues/events
        carry GET api.a.test/repos/me/app/commits/fix/one/status
        withhold GET api.a.test/repos/me/app/commits/fix/one/pulls
        carry GET api.a.test/repositories/77/issues?page=2
        carry GET a.test/api/v3/repositories/77/actions/runs/5/jobs?page=2
        withhold GET api.a.test/repositories/77/keys
        withhold GET api.a.test/repositories/78/issues
        withhold GET api.a.test/repositories/79/issues
        carry GET api.a.test/search/code?page=1&q=x+repo%3Ame%2Fapp
        carry GET api.a.test/search/issues?q=(+%22a+OR+b%22+)+(repo:me/app+OR+repo:team/a)+type:pr
        carry GET api.a.test/search/issues?q=(+a+OR+NOT+b+)+repo:me/app
        withhold GET api.a.test/search/issues?q=(+a+)+OR+repo:me/app
        withhold GET api.a.test/search/issues?q=(+a+OR+)+repo:me/app
        withhold GET api.a.test/search/issues?q=(+a)+OR+(b+)+repo:me/app
        withhold GET api.a.test/search/issues?q=(+a+OR+%22+)+%22+repo:me/app+)
        withhold GET api.a.test/search/issues?q=(+a+OR+repo:me/app+)+b
        withhold GET api.a.test/search/issues?q=(+a+OR+org:me+)+repo:me/app
        carry GET api.a.test/search/issues?q=author:@me+%22@types/node%22+repo:me/app
        withhold GET api.a.test/search/issues?q=@me/other+repo:me/app
        withhold GET api.a.test/search/code?q=x
        withhold GET api.a.test/search/code?q=repo:me/app+repo:me/other
        withhold GET api.a.test/search/code?q=repo:me/app+REPO:me/other
        withhold GET api.a.test/search/code?q=repo:me/app+repo:%22me/other%22
        withhold GET api.a.test/search/code?q=repo:me/app+user:me
        withhold GET api.a.test/search/code?q=%22+repo:me/app+%22
        withhold GET api.a.test/search/code?q=x+-repo:me/app
        withhold GET api.a.test/search/code?q=x+-path:y%C2%A0repo:me/app
        withhold GET api.a.test/search/code?q=x+-path:y(repo:me/app)
        withhold GET api.a.test/search/code?q=x+NOT+repo:me/app
        withhold GET api.a.test/search/issues?q=x+OR+repo:me/app
        withhold GET api.a.test/search/code?q=repo:me/app&%71=x
        withhold GET api.a.test/search/code?q=repo:me/app&q=x
        carry GET a.test/api/v4/projects/77/merge_requests
        carry GET a.test/api/v4/projects/77/merge_requests/1/versions/2
        carry GET a.test/api/v4/projects/77/issues/1/notes
        withhold GET a.test/api/v4/projects/77/issues/1/links.json
        withhold GET a.test/api/v4/projects/77/repository/commits/main/merge_requests.json
        withhold GET a.test/api/v4/projects/77/merge_requests/1/closes_issues
        check POST a.test/api/v4/projects/77/merge_requests
        refuse POST a.test/api/v4/projects/78/merge_requests
        carry GET a.test/api/v4/users?per_page=30&username=ada
        withhold GET a.test/api/v4/users
        carry GET a.test/api/v4/projects/me%2Fapp/merge_requests
        check POST a.test/api/v4/projects/me%2Fapp/merge_requests/1/notes
        refuse POST a.test/api/v4/projects/me%2Fapp/merge_requests/1/notes?body=/merge
        refuse PUT a.test/api/v4/projects/me%2Fapp/merge_requests/1/merge
        refuse POST a.test/api/v4/projects/me%2Fapp/merge_requests/1/approve
        refuse POST a.test/api/v4/personal_access_tokens/self/rotate
        withhold GET a.test/api/v4/projects/me%2Fapp/variables";
    for row in table.trim().lines() {
        let words: Vec<_> = row.split_whitespace().collect();
        let found = match ruling(words[1], words[2]).unwrap() {
            Ruling::Carry(None) => "carry",
            Ruling::Carry(Some(_)) => "check",
            Ruling::Withhold(_) => "withhold",
            Ruling::Refuse(_) => "refuse",
        };
        assert_eq!(found, words[0], "{row}");
    }
}

#[test]
fn a_body_cannot_approve_or_merge() {
    let review = |body: &str| (Call::Review, body.to_owned());
    let note = |text: &str| (Call::GitLab, json!({ "body": text }).to_string());
    for ((call, body), passes) in [
        (review(r#"{"event": "COMMENT"}"#), true),
        (review(r#"{"event": "COMMENT", "event": "APPROVE"}"#), false),
        (review("{}"), false),
        (note("See\n/usr/bin/env"), true),
        (note("Fine\r\n/merge"), false),
    ] {
        assert_eq!(call.check(body.as_bytes()).is_ok(), passes, "{body:.200}");
    }
    let twice = br#"{"event": "APPROVE", "event": "COMMENT"}"#;
    assert_eq!(Call::Review.check(twice).unwrap(), r#"{"event":"COMMENT"}"#);
}

#[test]
fn a_body_of_countless_small_values_is_refused() {
    let body = |count| json!({ "x": vec![json!({ "": 0 }); count] }).to_string();
    assert!(Call::Plain.check(body(4000).as_bytes()).is_ok());
    let refusal = Call::Plain.check(body(100_000).as_bytes()).unwrap_err();
    assert_eq!(refusal, "is not for a body of over 10000 JSON values");
}

fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

fn push_of(names: &[impl AsRef<str>], capabilities: &str) -> String {
    let (old, zero) = ("a".repeat(40), "0".repeat(40));
    let line = |(index, name): (usize, &str)| {
        let end = if index == 0 { format!("\0{capabilities}") } else { "\n".into() };
        packet(&format!("{old} {zero} {name}{end}"))
    };
    let lines: String = names.iter().map(AsRef::as_ref).enumerate().map(line).collect();
    format!("{}{lines}0000PACK", packet(&format!("shallow {old}\n")))
}

fn read(body: &[u8], piece: usize) -> Result<Option<push::Push>, String> {
    let mut reader = push::PushReader::default();
    body.chunks(piece).find_map(|piece| reader.read(piece).transpose()).transpose()
}

#[test]
fn one_refused_ref_refuses_the_push() {
    let refusal = |names: &[&str], capabilities| {
        read(push_of(names, capabilities).as_bytes(), 64).unwrap().unwrap().refusal(&limits())
    };
    assert!(refusal(&["refs/heads/claude/a/b", "refs/tags/rc-1"], "").is_none());
    for name in ["refs/heads/main", "refs/tags/v1", "refs/tags/claude/a", "refs/for/claude/a"] {
        assert_eq!(refusal(&[name], "").unwrap().why, format!("is not for a push to {name}"));
    }
    assert!(refusal(&["refs/heads/claude/a"], "push-options").is_some());
    let report =
        refusal(&["refs/heads/claude/a", "refs/heads/main"], "report-status").unwrap().report;
    let lines = [
        "unpack ok\n",
        "ng refs/heads/claude/a clause: another ref in this push was refused\n",
        "ng refs/heads/main clause: this session may push only to claude/*, refs/tags/rc-*\n",
    ];
    assert_eq!(String::from_utf8(report).unwrap(), lines.map(packet).concat() + "0000");

    let many = push_of(&["refs/heads/claude/a"; 20_000], "");
    for body in
        [packet("push-cert\0a"), push_of(&["refs/heads/claude/../main"], ""), "+123".into(), many]
    {
        assert!(read(body.as_bytes(), 4096).is_err(), "{body:.100}");
    }
}

#[rustfmt::skip]
const STEPS: &[&str] = &[
    "me", "app", "app.git", "other", "repos", "api", "v3", "v4", "projects", "me%2Fapp", "pulls", "1",
    "merge", "..", "%2e%2e", "%", "%2", "", "info", "refs", "git-receive-pack", "git-upload-pack",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_push_reads_the_same_in_pieces_of_any_size(
        names in vec("refs/(heads|tags)/(claude/)?[a-z]{1,4}", 1..5),
        piece in 1..200usize,
    ) {
        let push = read(push_of(&names, "side-band-64k").as_bytes(), piece).unwrap().unwrap();
        prop_assert_eq!(&push.refs, &names);
        let is_allowed = names.iter().all(|name| name.starts_with("refs/heads/claude/"));
        prop_assert_eq!(push.refusal(&limits()).is_none(), is_allowed);
    }

    #[test]
    fn a_damaged_push_passes_only_if_no_line_names_main(
        damage in vec((0..260usize, any::<u8>()), 1..4),
        piece in 1..200usize,
    ) {
        let mut body = push_of(&["refs/heads/claude/a", "refs/heads/main"], "").into_bytes();
        for (at, byte) in damage {
            let length = body.len();
            body[at % length] = byte;
        }
        let outcome = read(&body, piece);
        prop_assert_eq!(&outcome, &read(&body, body.len()));
        if outcome.ok().flatten().is_some_and(|push| push.refusal(&limits()).is_none()) {
            // As git splits it.
            let mut rest = &body[..];
            while let length @ 1.. = usize::from_str_radix(str::from_utf8(&rest[..4]).unwrap(), 16).unwrap() {
                let command = rest[4..length].split(|byte| *byte == 0).next().unwrap();
                prop_assert!(!String::from_utf8_lossy(command).contains("refs/heads/main"));
                rest = &rest[length..];
            }
        }
    }

    #[test]
    fn no_path_carries_the_token_to_another_repository_or_an_unchecked_push(
        host in select(&["a.test", "api.a.test"][..]),
        method in select(&["GET", "POST", "PUT"][..]),
        start in select(&["", "me/", "me/app/", "repos/me/app/", "api/v4/projects/me%2Fapp/"][..]),
        steps in vec(select(STEPS), 1..4),
    ) {
        let path = format!("{start}{}", steps.join("/"));
        if let Some(Ruling::Carry(check)) = ruling(method, &format!("{host}/{path}")) {
            prop_assert!(path.contains("me/app") || path.contains("me%2Fapp") || path.is_empty(), "{path}");
            prop_assert!(!path.contains("..") && !path.contains("%2e"), "{path}");
            prop_assert!(method == "GET" || check.is_some() || path.contains("git-upload-pack"), "{path}");
        }
    }
}

#[test]
fn graphql_is_for_githubs_token_only() {
    let request = hyper::Request::post("/api/graphql").header(CONTENT_TYPE, "application/json");
    let (head, host) =
        (request.body(()).unwrap().into_parts().0, HostName::parse("git.test").unwrap());
    let carries =
        |secret| matches!(Case::new(&limits(), secret, &host, &head).ruling(), Ruling::Carry(_));
    assert!(carries("GH_ENTERPRISE_TOKEN") && !carries("GITLAB_TOKEN"));
}
