// Stands in for a code host and for private registries, behind TLS, and for a company proxy whose
// every tunnel leads to it. All of it needs the token in the file `token`. It prints its two ports.
import { spawn } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { graphql } from "./graphql.mjs";

const ids = { 77: "me/app", 78: "me/other" };

// As on GitLab, an OAuth token does not count in the header for personal ones.
function isSignedIn({ headers }) {
  const personal = headers["private-token"]?.startsWith("oauth") ? "" : headers["private-token"];
  const [scheme, given = ""] = (headers.authorization ?? `- ${personal}`).split(" ");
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

// A repository's own description, by its number or its name.
function described(path) {
  const [, id] = decodeURIComponent(path).match(/^\/(?:repositories|api\/v4\/projects)\/(\d+|me\/app)$/) ?? [];
  if (path.startsWith("/api/v4")) return id && { id: Number(id) || 77, path_with_namespace: ids[id] ?? id };
  return ids[id] && { id: Number(id), full_name: ids[id] };
}

async function serve(request, response) {
  const [path, query = ""] = request.url.split("?");
  // Storage takes signed links, and no token.
  const isStorage = (request.headers.host ?? request.headers[":authority"]).endsWith(".windows.net");
  if (path === "/oauth/token") {
    const renewed = { access_token: fs.readFileSync("token", "utf8"), refresh_token: "next", token_type: "Bearer", expires_in: 7200 };
    return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(renewed));
  }
  if (!isStorage && !isSignedIn(request)) return response.writeHead(401, { "www-authenticate": 'Basic realm="code"' }).end();
  if (/(info\/refs|-pack)$/.test(path)) return git(request, response, path, query);
  const body = await buffer(request);
  const json = (value, headers) => response.writeHead(200, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
  if (path.endsWith("/objects/batch")) {
    response.writeHead(200, { "content-type": "application/vnd.git-lfs+json", "content-encoding": "gzip" });
    return response.end(gzipSync(JSON.stringify(lfsBatch(request, path, JSON.parse(body)))));
  }
  if (path.endsWith("/graphql")) return json(graphql(JSON.parse(body)));
  if (described(path)) return json(described(path));
  if (path === "/repos/me/app/issues") {
    return json([{ number: 1 }], { link: '<https://api.github.com/repositories/77/issues?page=2>; rel="next"' });
  }
  if (path.endsWith("/zip") || path.endsWith("/logs")) {
    const location = `https://productionresultssa7.blob.core.windows.net/${path.split("/").pop()}.stored`;
    return response.writeHead(302, { location }).end();
  }
  if (path === "/" || path === "/repos/me/app") return json({});
  if (path.endsWith("/user")) return json({ login: "me", username: "me" });
  if (path === "/-/npm/v1/security/advisories/bulk") {
    return json({ "@me/mine": [{ id: 1, title: "A known flaw", severity: "low", vulnerable_versions: "*", url: "" }] });
  }
  if (path === "/hello") return response.end(`hello over ${request.httpVersion}\n`);
  const file = `files/${decodeURIComponent(path).replaceAll("/", "_")}`;
  if (request.method === "PUT") fs.writeFileSync(file, body);
  if (!fs.existsSync(file)) return response.writeHead(404).end();
  const isApi = /^\/(api|repos|repositories|search)\//.test(path);
  const type = isApi ? "application/json" : path.endsWith("/") ? "text/html" : "application/octet-stream";
  response.writeHead(200, { "content-type": type });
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
