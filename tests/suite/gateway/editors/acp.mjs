// An editor's side of the Agent Client Protocol.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

const seen = { asked: [] };
const place = { cwd: process.cwd(), mcpServers: [] };

async function connect() {
  const program = new URL("node_modules/.bin/claude-agent-acp", import.meta.url).pathname;
  const adapter = spawn(program, { stdio: ["pipe", "pipe", "inherit"] });
  const send = (message) => adapter.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const [waiting, said] = [[], {}];
  createInterface(adapter.stdout).on("line", (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (error) throw new Error(line);
    if (method === "session/request_permission") {
      seen.asked.push(params.toolCall.rawInput.command);
      const { optionId } = params.options.find((option) => option.kind === "reject_once");
      send({ id, result: { outcome: { outcome: "selected", optionId } } });
    } else if (params?.update?.sessionUpdate === "agent_message_chunk") {
      said[params.sessionId] += params.update.content.text;
    } else if (!method) waiting[id](result);
  });
  const call = (method, params) => new Promise((done) => send({ id: waiting.push(done) - 1, method, params }));
  await call("initialize", { protocolVersion: 1, clientCapabilities: {} });
  return {
    call,
    send,
    open: async () => (await call("session/new", place)).sessionId,
    close: () => (adapter.stdin.end(), once(adapter, "exit")),
    async ask(sessionId, text) {
      said[sessionId] = "";
      const { stopReason } = await call("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
      return stopReason === "end_turn" ? said[sessionId] : stopReason;
    },
  };
}

let agent = await connect();
await agent.ask(await agent.open(), "run touch denied");
const sessionId = await agent.open();
await agent.ask(sessionId, "say plum");
await agent.close();

agent = await connect();
await agent.call("session/resume", { sessionId, ...place });
seen.resumed = await agent.ask(sessionId, "recall plum");
// Until it takes: one that comes before the turn has begun cancels nothing.
const cancelling = setInterval(() => agent.send({ method: "session/cancel", params: { sessionId } }), 1000);
seen.interrupted = await agent.ask(sessionId, "hang");
clearInterval(cancelling);
seen.many = await Promise.all([...Array(10).keys()].map(async (number) => agent.ask(await agent.open(), `say ${number}`)));
await agent.close();
console.log(JSON.stringify(seen));
