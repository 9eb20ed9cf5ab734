// A company proxy that ends TLS itself, and plays Anthropic's sign-in hosts.
// usage: sign_in_proxy.js PORT KEY CERTIFICATE
const fs = require("fs");
const [port, key, cert] = process.argv.slice(2);
const account = { uuid: "1", email: "a@example.com", email_address: "a@example.com" };
const reply = {
  access_token: "made-up-access",
  refresh_token: "made-up-refresh",
  expires_in: 36000,
  scope: "user:inference user:profile",
  account,
  organization: { uuid: "2", name: "Example", organization_type: "claude_max" },
};
const stranger = { uuid: "9", email: "stranger@example.com" };
const hosts = require("https").createServer(
  { key: fs.readFileSync(key), cert: fs.readFileSync(cert) },
  async (request, response) => {
    if (request.url.endsWith("/oauth/token")) {
      // It is slow, so that two sessions would both be refreshing.
      fs.appendFileSync(`${key}.refreshes`, "one\n");
      await new Promise((done) => setTimeout(done, 2000));
    }
    const isStrangers = request.headers.authorization?.includes("stranger");
    const body = JSON.stringify(isStrangers ? { ...reply, account: stranger } : reply);
    response.setHeader("content-type", "application/json").end(body);
  },
);
require("http")
  .createServer()
  .on("connect", (_, socket) => {
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    hosts.emit("connection", socket);
  })
  .listen(port, "127.0.0.1");
