// Runs a command in a sandbox with no network, and serves a Unix socket to it at a loopback port.
//
// usage: bridge.js SOCKET PORT COMMAND...
"use strict";
const net = require("net");
const [path, port, program, ...args] = process.argv.slice(2);

const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (inside) => {
  const outside = net.connect({ path, allowHalfOpen: true });
  inside.on("error", () => outside.destroy()).pipe(outside);
  outside.on("error", () => inside.destroy()).pipe(inside);
});
server.listen(Number(port), "127.0.0.1", () => {
  const child = require("child_process").spawn(program, args, { stdio: "inherit" });
  child.on("exit", (code, signal) => process.exit(code ?? 128 + require("os").constants.signals[signal]));
});
