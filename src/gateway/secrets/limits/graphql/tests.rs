use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::home::settings::secrets::GitLimits;

/// The documents below say `APP` for this.
const APP: &str = r#" repository(owner: "me", name: "app") "#;

/// A session whose token is for me/app and team/*.
struct Session {
    limits: GitLimits,
    known: KnownIds,
}

impl Session {
    fn new() -> Self {
        let repositories = Some(vec!["me/app".into(), "team/*".into()]);
        Self { limits: GitLimits { repositories, push: None }, known: KnownIds::default() }
    }

    /// It has read the issue `I` and its label `L`.
    fn after_a_view() -> Self {
        let mut session = Self::new();
        let issue = json!({ "id": "I", "labels": { "nodes": [{ "id": "L" }] } });
        session.read("issue { id labels { nodes { id } } }", json!({ "issue": issue }));
        session
    }

    fn ask(&self, query: &str, variables: Value) -> Result<ReplyShape, String> {
        let query = query.replace(" APP ", APP);
        let body = json!({ "query": query, "variables": variables });
        Ok(check(body.to_string().as_bytes(), &self.limits, &self.known)?.1)
    }

    /// Asks for these fields of me/app, and returns what the client gets of the answer.
    fn read(&mut self, fields: &str, answer: Value) -> Value {
        let shape = self.ask(&format!("{{ APP {{ {fields} }} }}"), Value::Null).unwrap();
        let mut data = json!({ "repository": answer });
        shape.screen(&mut data, &self.limits, &mut self.known);
        data["repository"].take()
    }

    fn may_comment_on(&self, id: &str) -> bool {
        let query = "mutation($input: I!) { addComment(input: $input) { __typename } }";
        self.ask(query, json!({ "input": { "subjectId": id, "body": "a" } })).is_ok()
    }

    /// Each row is a document, then `=>`, and then `ok` or a part of the refusal.
    #[track_caller]
    fn check_table(&self, variables: &Value, table: &str) {
        for row in table.trim().lines() {
            let (query, expected) = row.split_once(" => ").unwrap();
            match self.ask(query, variables.clone()) {
                Ok(_) => assert_eq!(expected, "ok", "{row}"),
                Err(why) => assert!(expected != "ok" && why.contains(expected), "{row}: {why}"),
            }
        }
    }
}

#[test]
fn a_query_starts_at_a_listed_repository_and_stays_there() {
    let variables = json!({ "app": "App", "other": "other", "none": null });
    let table = r#"
        { viewer { login } __typename } => ok
        { APP { issue(number: 1) { ...F } } } fragment F on Issue { title } => ok
        { repository(owner: "team", name: "any") { id } } => ok
        query($app: String = "other") { repository(owner: "ME", name: $app) { id } } => ok
        query($name: String = "app") { repository(owner: "me", name: $name) { id } } => ok
        query($other: String = "app") { repository(owner: "me", name: $other) { id } } => repository me/other
        query($name: String = "other") { repository(owner: "me", name: $name) { id } } => repository me/other
        query($none: String = "other") { repository(owner: "me", name: $none) { id } } => cannot read
        { APP { id } b: repository(owner: "me", name: "other") { id } } => repository me/other
        { ...F } fragment F on Query { repository(owner: "me", name: "other") { id } } => repository me/other
        { ... on Query { repository(owner: "me", name: "\u006fther") { id } } } => repository me/other
        { repository(owner: "team", name: "../me/other") { id } } => the repository
        { repository(owner: "me", name: "app", name: "other") { id } } => cannot read
        { viewer: repositoryOwner(login: "me") { login } } => field repositoryOwner
        { resource(url: "https://github.com/me/other") { url } } => field resource
        { nodes(ids: ["I"]) { id } } => field nodes
        { viewer { repositories { nodes { name } } } } => field repositories
        { APP { owner { repository(name: "other") { id } } } } => field repository
        { APP { parent { issues { nodes { title } } } } } => field issues
        { APP { issue { author { ... on User { issues { totalCount } } } } } } => field issues
        { APP { issue { parent { body } } } } => field body
        { APP { issue { timelineItems { totalCount } } } } => field timelineItems
        { APP { pullRequest { headRepository { object { id } } } } } => field object
        { APP { deployKeys { totalCount } } } => field deployKeys
        { APP { tempCloneToken } } => field tempCloneToken
        { APP { name { id } } } => field id
        { organization(login: "team") { team(slug: "a") { id } } } => ok
        { organization(login: "else") { team(slug: "a") { id } } } => organization else
        { node(id: "I") { ... on Issue { title } } } => ok
        { node(id: "L") { id } } => the id "L"
        { node(id: "X") { id } } => the id "X"
        { search(type: ISSUE, query: "a repo:me/app") { issueCount } } => ok
        { search(type: ISSUE, query: "a") { issueCount } } => beyond its repositories
        { search(type: ISSUE, query: "repo:me/app repo:me/other") { issueCount } } => repository me/other
        { search(type: REPOSITORY, query: "repo:me/app") { nodes { id } } } => this use
        { APP { issue { ... on Issue { id } ... on PullRequest { id: body } } } } => two fields id"#;
    Session::after_a_view().check_table(&variables, table);
}

#[test]
fn a_mutation_is_listed_and_names_only_known_ids() {
    let variables = json!({ "own": { "subjectId": "I" }, "foreign": { "subjectId": "X" } });
    let table = r#"
        mutation($own: I) { made: addComment(input: $own) { commentEdge { node { url } } } } => ok
        mutation($foreign: I) { addComment(input: $foreign) { __typename } } => the id "X"
        mutation { addComment(input: $own) { __typename } b: addComment(input: $foreign) { __typename } } => the id "X"
        mutation { addComment(input: $own, input: $foreign) { __typename } } => cannot read
        mutation { addComment(input: {subjectId: "I", subjectId: "X"}) { __typename } } => cannot read
        mutation($id: ID = "X") { addComment(input: {subjectId: $id}) { __typename } } => the id "X"
        mutation($ids: [ID] = ["X"]) { updateIssue(input: {labelIds: $ids}) { __typename } } => cannot read
        mutation { addComment(input: {subjectId: 5}) { __typename } } => the id 5
        mutation { updateIssue(input: {id: "I", labelIds: ["L"], milestoneId: null}) { __typename } } => ok
        mutation { updateIssue(input: {id: "I", labelIds: ["L", "X"]}) { __typename } } => the id "X"
        mutation { addSubIssue(input: {issueId: "I", subIssueUrl: "a"}) { __typename } } => subIssueUrl in
        mutation { addComment(input: $own) { subject { id } } } => field subject
        mutation { addComment { __typename } } => needs an input
        mutation { addComment: mergePullRequest(input: {pullRequestId: "I"}) { a } } => mutation mergePullRequest
        mutation { ...F } fragment F on Mutation { deleteRef { a } } => mutation deleteRef
        mutation { addPullRequestReview(input: {pullRequestId: "I", event: COMMENT}) { __typename } } => ok
        mutation { addPullRequestReview(input: {pullRequestId: "I", event: APPROVE}) { __typename } } => not COMMENT
        mutation { addPullRequestReview(input: {pullRequestId: "I"}) { __typename } } => not COMMENT
        query A { viewer { login } } mutation B { updateRefs { a } } => cannot read
        subscription { viewer { login } } => cannot read"#;
    Session::after_a_view().check_table(&variables, table);
}

#[test]
fn only_a_real_id_in_a_listed_repository_is_learnt() {
    let mut session = Session::new();
    session.read(
        "own: id parent { id owner { id } } issue { id: body headRepository { id } }",
        json!({
            "own": "R",
            "id": "unasked",
            "parent": { "id": "upstream", "owner": { "id": "its owner" } },
            "issue": { "id": "written in a body", "headRepository": { "id": "fork" } },
        }),
    );
    assert!(session.may_comment_on("R") && !Session::new().may_comment_on("R"));
    for id in ["unasked", "upstream", "its owner", "written in a body", "fork"] {
        assert!(!session.may_comment_on(id), "{id}");
    }
}

#[test]
fn a_linked_issue_of_another_repository_is_taken_out() {
    let linked = |id, place| json!({ "id": id, "url": format!("https://a.test/{place}/issues/1") });
    let (own, foreign) = (linked("own", "team/a"), linked("foreign", "me/other"));
    let mut session = Session::new();
    let seen = session.read(
        "issue { parent { id url } subIssues { nodes { id url } } blocking { nodes { id url: title } } }",
        json!({ "issue": {
            "parent": foreign,
            "subIssues": { "nodes": [foreign, own] },
            "blocking": { "nodes": [linked("titled like a URL", "me/app")] },
        } }),
    );
    let left =
        json!({ "parent": null, "subIssues": { "nodes": [own] }, "blocking": { "nodes": [] } });
    assert_eq!(seen["issue"], left);
    let may = ["own", "foreign", "titled like a URL"].map(|id| session.may_comment_on(id));
    assert_eq!(may, [true, false, false]);
}

#[test]
fn what_is_unclear_or_too_large_is_refused() {
    let session = Session::after_a_view();
    let doubling = |level| format!("fragment F{level} on Q {{ ...F{0} ...F{0} }}", level + 1);
    let bomb: String = (0..40).map(doubling).collect();
    let repeated = "$big ".repeat(5000);
    for (query, said) in [
        ("{ viewer { login } } # \rmutation { deleteRef }".into(), "cannot read"),
        (r#"{ user(login: """ " """) { id } }"#.into(), "cannot read"),
        (r#"{ user(login: "\u0022") { id } }"#.into(), "cannot read"),
        ("{ viewer @skip(if: true) { login } }".into(), "cannot read"),
        ("{ viewer { login } } ?".into(), "cannot read"),
        ("{ ...F }".into(), "cannot read"),
        ("{ ...F } fragment F on Q { __typename } fragment F on Q { a }".into(), "cannot read"),
        ("{a".repeat(5000), "cannot read"),
        (format!("{{ user(login: {}", "[".repeat(5000)), "cannot read"),
        (format!("{{ {} }}", "__typename ".repeat(50_000)), "cannot read"),
        ("{ ...F } fragment F on Q { ...F }".into(), "so much"),
        (format!("{{ ...F0 }} {bomb} fragment F40 on Q {{ __typename }}"), "so much"),
        (format!("{{ user(login: [{repeated}]) {{ id }} }}"), "so much"),
    ] {
        let why = session.ask(&query, json!({ "big": "a".repeat(100_000) })).unwrap_err();
        assert!(why.contains(said), "{query:.100}: {why}");
    }
    let query = "{ viewer { login } }";
    for body in [
        json!([{ "query": query }]),
        json!({ "query": query, "variables": "{}" }),
        json!({ "query": query, "id": "stored" }),
    ] {
        let checked = check(body.to_string().as_bytes(), &session.limits, &session.known);
        assert!(checked.is_err(), "{body}");
    }
}

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "mutation", "query", "fragment", "{", "}", "(", ")", ":", "@", "...", "\"", "\\", "\\u", "#",
    "\n", "\r", " ", "addComment", "viewer", "on", "é", "[", "]", "$",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_before_an_unlisted_mutation_hides_it(pieces in vec(select(PIECES), 0..12)) {
        let before = pieces.concat();
        let unlisted = "deleteRef(input: {}) { clientMutationId }";
        for text in [format!("{before}\nmutation {{ {unlisted} }}"), format!("mutation {{ {before}\n{unlisted} }}")] {
            prop_assert!(Session::new().ask(&text, Value::Null).is_err(), "{text}");
        }
    }
}
