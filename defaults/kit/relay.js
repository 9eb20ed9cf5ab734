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
const MAX_CONNECTIONS = 1024;
const MAX_REPORTED_PORTS = 512;
// As /proc spells the addresses that `dial` reaches: any, 127.0.0.1 (also mapped to IPv6) and ::1.
const REACHABLE = /^(0+|(0+FFFF0000)?0100007F|0{24}01000000):/;
const ownPorts = new Set(config.listen.map(({ port }) => port));

// From listen.pl, which has then also answered the greeting.
const inherited = JSON.parse(process.env.CLAUSE_SOCKETS || "null");

let launcher;
const open = (channel) => launcher.request({ ":method": "CONNECT", ":authority": channel });

function join(socket, stream) {
  socket.pipe(stream).pipe(socket);
  socket.on("error", (error) => stream.destroy(error));
  stream.on("error", () => socket.destroy());
  // The launcher may stop reading early. What it has sent is still delivered.
  const finish = () => stream.closed && stream.readableEnded && stream.destroy();
  stream.on("end", finish).on("aborted", () => {
    socket.unpipe(stream).resume();
    process.nextTick(finish);
  });
  stream.on("close", () => socket.end(() => socket.destroy()));
}

function listen({ channel, port, path }, index) {
  const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    launcher ? join(socket, open(channel)) : socket.destroy(),
  );
  server.maxConnections = MAX_CONNECTIONS;
  server.on("error", (error) => {
    // One failed accept must not end the session.
    if (server.listening) return;
    fs.writeSync(2, `clause: listen ${path || port} (${error.code})\n`);
    process.exit(1);
  });
  return new Promise((listening) => {
    if (inherited) return server.listen({ fd: inherited[index] }, listening);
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
  const ports = rows
    .filter(([, local, , state]) => state === "0A" && REACHABLE.test(local))
    .map(([, local]) => parseInt(local.split(":")[1], 16))
    .filter((port) => !ownPorts.has(port));
  return [...new Set(ports)].sort((a, b) => a - b).slice(0, MAX_REPORTED_PORTS).join(" ");
}

// The launcher writes "TICKET PORT" for each connection that it accepts; we write port lists.
function control() {
  const stream = open("control").on("error", () => {});
  require("readline")
    .createInterface({ input: stream })
    .on("error", () => {})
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
  process.stdin.on("end", () => process.exit(0));
  if (inherited) return connect();
  // Nothing may be written before the greeting: a standby container has no reader yet.
  process.stdin.once("data", () => {
    process.stdin.pause();
    if (standbyTimer) process.kill(-standbyTimer, "SIGKILL");
    // Connections wait in the listeners' queues while HTTP/2 loads.
    fs.writeSync(1, "ready relay\n");
    connect();
  });
  if (standbyTimer) require("http2");
});
