import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";

const start = (prompt, options) =>
  query({ prompt, options: { pathToClaudeCodeExecutable: "clause-claude", ...options } });

async function ask(prompt, options) {
  let result;
  for await (const message of start(prompt, options)) if (message.type === "result") result = message;
  return result;
}

const seen = {};
const hook = async (input) => ((seen.hooked = [input.tool_input.command, input.cwd]), {});
const canUseTool = async () => ({ behavior: "deny", message: "not today" });
seen.denied = (await ask("run touch denied", { canUseTool, hooks: { PreToolUse: [{ hooks: [hook] }] } })).result;

const where = tool("where", "Says where", {}, async () => ({ content: [{ type: "text", text: "from the host" }] }));
const mcpServers = { own: createSdkMcpServer({ name: "own", tools: [where] }) };
seen.tool = (await ask("call mcp__own__where", { mcpServers, allowedTools: ["mcp__own__where"] })).result;

seen.resumed = (await ask("recall plum", { resume: (await ask("say plum")).session_id })).result;

const endless = start((async function* () {
  yield { type: "user", message: { role: "user", content: "hang" } };
  await new Promise(() => {});
})());
for await (const message of endless) {
  if (message.subtype === "init") await endless.interrupt();
  if (message.type === "result") {
    seen.interrupted = message.subtype;
    break;
  }
}

seen.many = await Promise.all([...Array(10).keys()].map(async (number) => (await ask(`say ${number}`)).result));
console.log(JSON.stringify(seen));
