// Stands in for a code host and for private registries, behind TLS, and for a company proxy whose
// every tunnel leads to it. All of it needs the token in the file `token`. It prints its two ports.
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { buffer } from "node:stream/consumers";

const app = { id: "R_1", name: "app", owner: { login: "me" }, viewerPermission: "WRITE", defaultBranchRef: { name: "main" } };
const url = "https://github.com/me/app/pull/1";

function isSignedIn({ headers }) {
  const [scheme, given = ""] = (headers.authorization ?? `- ${headers["private-token"]}`).split(" ");
  const token = scheme === "Basic" ? atob(given).split(":")[1] : given;
  return token === fs.readFileSync("token", "utf8");
}

async function git(request, response, path, query) {
  const env = {
    PATH: process.env.PATH, GIT_PROJECT_ROOT: "repositories", GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "me",
    PATH_INFO: path.replace(/^(\/\w+\/\w+)\//, "$1.git/"), QUERY_STRING: query, REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers["content-type"], HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    GIT_PROTOCOL: request.headers["git-protocol"],
  };
  const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "inherit"] });
  request.pipe(backend.stdin);
  const output = await buffer(backend.stdout);
  const end = output.indexOf("\r\n\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(
    output.subarray(0, end).toString().split("\r\n").map((line) => line.split(": ")));
  response.writeHead(parseInt(Status), headers).end(output.subarray(end + 4));
}

// Like some servers, it hands the credential back for the transfer.
function lfsBatch({ headers }, path, { operation, objects }) {
  const href = (oid) => `https://${headers.host ?? headers[":authority"]}${path.replace("batch", oid)}`;
  const action = (oid) => ({ href: href(oid), header: { Authorization: headers.authorization } });
  return { objects: objects.map(({ oid, size }) => ({ oid, size, actions: { [operation]: action(oid) } })) };
}

function graphql({ query, variables }) {
  if (query.trim().startsWith("mutation")) {
    fs.appendFileSync("mutations", `${query.match(/\{\s*(\w+)/)[1]} ${variables.input.headRefName}\n`);
    return { createPullRequest: { pullRequest: { id: "PR_1", url } } };
  }
  if (query.includes("__type")) return {};
  if (query.includes("pullRequests(")) return { repository: { pullRequests: { nodes: [] } } };
  if (query.includes("pullRequest(")) {
    return { repository: { pullRequest: { id: "PR_1", number: 1, state: "OPEN", mergeStateStatus: "CLEAN" } } };
  }
  return query.includes("repo_000") ? { viewer: { login: "me" }, repo_000: app } : { repository: app };
}

async function serve(request, response) {
  const [path, query = ""] = request.url.split("?");
  if (!isSignedIn(request)) return response.writeHead(401, { "www-authenticate": 'Basic realm="code"' }).end();
  if (/(info\/refs|-pack)$/.test(path)) return git(request, response, path, query);
  const body = await buffer(request);
  const json = (value, type = "application/json") => response.writeHead(200, { "content-type": type }).end(JSON.stringify(value));
  if (path.endsWith("/objects/batch")) return json(lfsBatch(request, path, JSON.parse(body)), "application/vnd.git-lfs+json");
  if (path.endsWith("/graphql")) return json({ data: graphql(JSON.parse(body)) });
  if (path.endsWith("/user")) return json({ login: "me", username: "me" });
  if (path === "/hello") return response.end(`hello over ${request.httpVersion}\n`);
  const file = `files/${decodeURIComponent(path).replaceAll("/", "_")}`;
  if (request.method === "PUT") fs.writeFileSync(file, body);
  if (!fs.existsSync(file)) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": path.endsWith("/") ? "text/html" : "application/octet-stream" });
  response.end(request.method === "PUT" ? "" : fs.readFileSync(file));
}

const tls = { key: fs.readFileSync("key.pem"), cert: fs.readFileSync("host.pem"), allowHTTP1: true };
const host = http2.createSecureServer(tls, serve);
const proxy = http.createServer((_, response) => response.writeHead(502).end());
proxy.on("connect", (_, client) => {
  const server = net.connect(host.address().port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
  client.on("error", () => server.destroy()).pipe(server).on("error", () => client.destroy()).pipe(client);
});
host.listen(0, "127.0.0.1", () => proxy.listen(0, "127.0.0.1", () => console.log(host.address().port, proxy.address().port)));
