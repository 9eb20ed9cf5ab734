// Carries the container's connections to the launcher, as HTTP/2 streams on stdin and stdout.
// It holds no policy and the launcher does not trust it.
//
// usage: relay.js CONFIG UID STANDBY_TIMER
// CONFIG: {"listen": [{"channel", "port" or "path"}], "control": bool, "watch": bool}
"use strict";
const fs = require("fs");
const net = require("net");

// So that `pkill node` in a session does not end the session.
process.title = "clause-relay";
const config = JSON.parse(process.argv[2]);
const [uid, standbyTimer] = process.argv.slice(3).map(Number);
const WINDOW = 4 << 20;
const WATCH_INTERVAL_MS = 400;
const ownPorts = new Set(config.listen.map(({ port }) => port));

let launcher;
const open = (channel) => launcher.request({ ":method": "CONNECT", ":authority": channel });

function join(socket, stream) {
  socket.pipe(stream).pipe(socket);
  socket.on("error", () => stream.destroy());
  stream.on("error", () => socket.destroy());
  stream.on("close", () => socket.end(() => socket.destroy()));
  socket.on("close", () => stream.end(() => stream.close()));
}

function listen({ channel, port, path }) {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    launcher ? join(socket, open(channel)) : socket.destroy(),
  );
  server.on("error", (error) => {
    fs.writeSync(2, `clause: listen ${path || port} (${error.code})\n`);
    process.exit(1);
  });
  return new Promise((listening) => {
    if (!path) return server.listen(port, "127.0.0.1", listening);
    server.listen(path, () => listening(fs.chownSync(path, uid, -1)));
  });
}

// A dev server may be bound to either loopback address.
function dial(ticket, port, [host, ...others]) {
  const socket = net.connect({ host, port, allowHalfOpen: true, noDelay: true });
  const failed = () =>
    others.length ? dial(ticket, port, others) : open(`dial-${ticket}`).on("error", () => {}).end().resume();
  socket.once("error", failed);
  socket.once("connect", () => join(socket.off("error", failed), open(`dial-${ticket}`)));
}

function listeningPorts() {
  const rows = ["tcp", "tcp6"]
    .filter((table) => fs.existsSync(`/proc/net/${table}`))
    .flatMap((table) => fs.readFileSync(`/proc/net/${table}`, "latin1").split("\n"))
    .map((row) => row.trim().split(/\s+/));
  const ports = rows.filter((row) => row[3] === "0A").map((row) => parseInt(row[1].split(":")[1], 16));
  return [...new Set(ports)].filter((port) => !ownPorts.has(port)).sort().join(" ");
}

// The launcher writes "TICKET PORT" for each connection that it accepts; we write port lists.
function control() {
  const stream = open("control").on("error", () => {});
  require("readline")
    .createInterface({ input: stream })
    .on("line", (line) => dial(...line.split(" ").map(Number), ["127.0.0.1", "::1"]));
  if (!config.watch) return;
  let reported = "";
  setInterval(() => {
    const ports = listeningPorts();
    if (ports !== reported) stream.write(`${(reported = ports)}\n`);
  }, WATCH_INTERVAL_MS);
}

function connect() {
  const lifeline = require("stream").Duplex.from({ readable: process.stdin, writable: process.stdout });
  launcher = require("http2").connect("http://launcher", {
    createConnection: () => lifeline,
    settings: { initialWindowSize: WINDOW, maxFrameSize: 1 << 18 },
    maxSessionMemory: 2048,
  });
  // Room for every stream's window at once, so that a stalled stream holds up no other.
  launcher.on("connect", () => launcher.setLocalWindowSize(2 ** 31 - 1));
  launcher.on("error", () => process.exit(1)).on("close", () => process.exit(0));
  if (config.control) control();
}

Promise.all(config.listen.map(listen)).then(() => {
  // Nothing may be written before the greeting: a standby container has no reader yet.
  process.stdin.on("end", () => process.exit(0));
  process.stdin.once("data", () => {
    process.stdin.pause();
    if (standbyTimer) process.kill(-standbyTimer, "SIGKILL");
    // Connections wait in the listeners' queues while HTTP/2 loads.
    fs.writeSync(1, "ready relay\n");
    connect();
  });
  if (standbyTimer) require("http2");
});
