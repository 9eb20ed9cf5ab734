// ssh's ProxyCommand: joins stdin and stdout to HOST PORT through the gateway's proxy.
"use strict";
const [proxyPort, host, port] = process.argv.slice(2);
const path = `${host.includes(":") ? `[${host}]` : host}:${port}`;
require("http")
  .request({ host: "127.0.0.1", port: proxyPort, method: "CONNECT", path })
  .on("connect", (response, socket, head) => {
    const allowed = response.statusCode === 200;
    const output = allowed ? process.stdout : process.stderr;
    output.write(head);
    socket.pipe(output);
    if (!allowed) return socket.end(() => (process.exitCode = 1));
    process.stdin.pipe(socket).on("close", () => process.stdin.destroy());
  })
  .end();
