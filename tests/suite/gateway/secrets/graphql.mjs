// Answers as GitHub's GraphQL API would, for me/app and me/other. It notes each request in `queries`,
// and each mutation in `mutations`.
import fs from "node:fs";

const list = (...nodes) => ({ nodes, totalCount: nodes.length, issueCount: nodes.length });
const [me, bug] = [{ __typename: "User", id: "U_1", login: "me" }, { id: "L_1", name: "bug" }];
const team = { id: "T_1", slug: "core" };

function makeRepository(name, title) {
  const repository = { id: `R_${name}`, name, nameWithOwner: `me/${name}`, owner: me };
  const comment = { id: `C_${name}`, author: me, body: "Seen", viewerDidAuthor: true, url: `https://github.com/me/${name}/issues/1#c` };
  const issue = {
    __typename: "Issue", id: `I_${name}`, number: 1, title, state: "OPEN", author: me, repository,
    url: `https://github.com/me/${name}/issues/1`, comments: list(comment), labels: list(bug),
  };
  const check = { __typename: "CheckRun", name: "build", status: "COMPLETED", conclusion: "SUCCESS" };
  const commits = list({ commit: { oid: "1".repeat(40), statusCheckRollup: { contexts: list(check) } } });
  const pullRequest = {
    ...issue, __typename: "PullRequest", id: `PR_${name}`, title: "A mend", url: `https://github.com/me/${name}/pull/1`,
    mergeStateStatus: "CLEAN", isDraft: true, headRepositoryOwner: me, headRepository: repository, commits,
    headRefName: "main", baseRefName: "main",
  };
  // Number 1 is an open draft, 2 is closed, and 3 is ready for review.
  const closed = { state: "CLOSED", isDraft: false, number: 2 };
  const numbered = (first) => ({ number }) => {
    if (number === 3) return { ...first, number, isDraft: false };
    return number === 2 ? { ...first, ...closed } : first;
  };
  return Object.assign(repository, {
    viewerPermission: "WRITE", hasIssuesEnabled: true, defaultBranchRef: { name: "main" },
    issue: numbered(issue), issueOrPullRequest: numbered(issue), pullRequest: numbered(pullRequest),
    issues: list(issue), pullRequests: ({ headRefName }) => (headRefName?.startsWith("claude/") ? list() : list(pullRequest)),
    labels: list(bug), assignableUsers: list(me), suggestedActors: list(me),
    milestones: list({ id: "M_1", title: "Soon" }), issueTypes: list({ id: "IT_1", name: "Task" }),
    issueTemplates: [{ name: "Bug", body: "Steps" }], pullRequestTemplates: [],
  });
}

const repositories = { app: makeRepository("app", "It breaks"), other: makeRepository("other", "A private plan") };
const [issue, pullRequest, foreign] = [repositories.app.issue({}), repositories.app.pullRequest({}), repositories.other.issue({})];
const sibling = { ...issue, id: "I_sibling", title: "A part" };
Object.assign(issue, { parent: sibling, subIssues: list(foreign, sibling), blockedBy: list(foreign) });

// gh asks which of these the server has.
const features = list(...["isInMergeQueue", "stateReason", "isRequired", "checkRunCount", "event", "visibility", "autoMergeAllowed",
  "pullRequestTemplates", "immutable", "blockedBy", "ISSUE_ADVANCED"].map((name) => ({ name }))).nodes;
const root = {
  viewer: me, user: me, organization: { team, teams: list(team) }, search: list(issue),
  repository: ({ name }) => repositories[name], node: ({ id }) => [issue, pullRequest, foreign].find((it) => it.id === id),
  __type: { fields: features, enumValues: features },
};

// Takes a field's arguments off `tokens`. Only those that are one variable, string or number come out right.
function takeArguments(tokens, variables) {
  if (tokens[0] !== "(") return {};
  const words = tokens.splice(0, tokens.indexOf(")") + 1);
  const value = (word) => (word.startsWith("$") ? variables[word.slice(1)] : /^["\d]/.test(word) ? JSON.parse(word) : word);
  return Object.fromEntries(words.flatMap((word, at) => (word === ":" ? [[words[at - 1], value(words[at + 1])]] : [])));
}

// Reads one selection from `tokens`, and gives those fields of `value`. It leaves out what it lacks.
function select(tokens, value, request) {
  const chosen = {};
  for (let token; (token = tokens.shift()) !== "}"; ) {
    if (token === "..." && tokens[0] === "on") {
      const [, type] = tokens.splice(0, 3);
      const fields = select(tokens, value, request);
      if (type === value?.__typename) Object.assign(chosen, fields);
    } else if (token === "...") {
      Object.assign(chosen, select(request.fragment(tokens.shift()), value, request));
    } else {
      let field = value?.[tokens[0] === ":" ? tokens.splice(0, 2)[1] : token];
      const given = takeArguments(tokens, request.variables);
      if (typeof field === "function") field = field(given);
      chosen[token] = field;
      if (tokens[0] !== "{") continue;
      tokens.shift();
      const each = Array.isArray(field) && field.map((item) => select([...tokens], item, request));
      const one = select(tokens, field, request);
      chosen[token] = each || (field && one);
    }
  }
  return chosen;
}

export function graphql({ query, variables }) {
  fs.appendFileSync("queries", JSON.stringify({ query, variables }) + "\n");
  if (query.includes("projectCards")) {
    return { errors: [{ message: "Projects (classic) is being deprecated in favor of the new Projects experience" }] };
  }
  const tokens = query.match(/"(?:\\.|[^"\\])*"|\.\.\.|\$?\w+|[{}():]/g);
  const selectionAfter = (index) => tokens.slice(tokens.indexOf("{", index) + 1);
  const fragment = (name) => selectionAfter(tokens.findIndex((token, at) => token === name && tokens[at - 1] === "fragment"));
  const request = { fragment, variables: variables ?? {} };
  const operation = tokens.findIndex((token) => token === "query" || token === "mutation");
  const selection = selectionAfter(Math.max(operation, 0));
  if (tokens[operation] !== "mutation") return { data: select(selection, root, request) };
  const name = selection[selection[1] === ":" ? 2 : 0];
  fs.appendFileSync("mutations", `${name} ${variables?.input?.headRefName ?? ""}`.trim() + "\n");
  const payload = { issue, pullRequest, commentEdge: { node: issue }, issueComment: issue };
  return { data: select(selection, { [name]: payload }, request) };
}
