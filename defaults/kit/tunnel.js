// ssh's ProxyCommand: joins stdin and stdout to HOST PORT through the gateway's proxy.
"use strict";
const [proxyPort, host, port] = process.argv.slice(2);
const path = `${host.includes(":") ? `[${host}]` : host}:${port}`;
const fail = (error) => {
  console.error(`clause: connection to ${path} failed (${error.code})`);
  process.exit(1);
};
require("http")
  .request({ host: "127.0.0.1", port: proxyPort, method: "CONNECT", path })
  .on("error", fail)
  .on("connect", (response, socket, head) => {
    const allowed = response.statusCode === 200;
    const output = allowed ? process.stdout : process.stderr;
    output.write(head);
    socket.on("error", fail).pipe(output).on("error", () => process.exit(1));
    if (!allowed) return socket.end(() => (process.exitCode = 1));
    process.stdin.pipe(socket).on("close", () => process.stdin.destroy());
  })
  .end();
