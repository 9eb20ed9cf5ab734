// Answers as GitHub's GraphQL API would, for one repository. It notes each mutation in `mutations`.
import fs from "node:fs";

const list = (...nodes) => ({ nodes, totalCount: nodes.length });
const [me, bug] = [{ __typename: "User", id: "U_1", login: "me" }, { id: "L_1", name: "bug" }];
const owned = { name: "app", nameWithOwner: "me/app", owner: me };
const issue = { __typename: "Issue", id: "I_1", number: 1, title: "It breaks", state: "OPEN", author: me, url: "https://github.com/me/app/issues/1" };
const pullRequest = {
  ...issue, __typename: "PullRequest", id: "PR_1", title: "A mend", url: "https://github.com/me/app/pull/1",
  mergeStateStatus: "CLEAN", isDraft: true, headRepositoryOwner: me,
};
const repository = {
  ...owned, id: "R_1", viewerPermission: "WRITE", hasIssuesEnabled: true, defaultBranchRef: { name: "main" },
  issue, issueOrPullRequest: issue, issues: list(issue), pullRequest, pullRequests: list(), label: bug, labels: list(bug),
  assignableUsers: list(me), suggestedActors: list(me),
};
const root = { viewer: me, user: me, repository, issue, pullRequest };

// Reads one selection from `tokens`, and gives those fields of `value`. It leaves out what it lacks.
function select(tokens, value, fragment) {
  const chosen = {};
  for (let token; (token = tokens.shift()) !== "}"; ) {
    if (token === "..." && tokens[0] === "on") {
      const [, type] = tokens.splice(0, 3);
      const fields = select(tokens, value, fragment);
      if (type === value?.__typename) Object.assign(chosen, fields);
    } else if (token === "...") {
      Object.assign(chosen, select(fragment(tokens.shift()), value, fragment));
    } else {
      const field = value?.[tokens[0] === ":" ? tokens.splice(0, 2)[1] : token];
      chosen[token] = field;
      if (tokens[0] !== "{") continue;
      tokens.shift();
      const each = Array.isArray(field) && field.map((item) => select([...tokens], item, fragment));
      const one = select(tokens, field, fragment);
      chosen[token] = each || (field && one);
    }
  }
  return chosen;
}

export function graphql({ query, variables }) {
  if (query.includes("projectCards")) {
    return { errors: [{ message: "Projects (classic) is being deprecated in favor of the new Projects experience" }] };
  }
  const tokens = query.replace(/\([^)]*\)/g, "").match(/\.\.\.|\w+|[{}:]/g);
  const selectionAfter = (index) => tokens.slice(tokens.indexOf("{", index) + 1);
  const fragment = (name) => selectionAfter(tokens.findIndex((token, at) => token === name && tokens[at - 1] === "fragment"));
  const operation = tokens.findIndex((token) => token === "query" || token === "mutation");
  const selection = selectionAfter(Math.max(operation, 0));
  if (tokens[operation] !== "mutation") return { data: select(selection, root, fragment) };
  const [name] = selection;
  fs.appendFileSync("mutations", `${name} ${variables.input.headRefName ?? ""}`.trim() + "\n");
  return { data: select(selection, { [name]: { ...root, commentEdge: { node: issue } } }, fragment) };
}
