// Gives Claude a task in the current folder, inside clause's container.
// usage: node agent.mjs "TASK"     after `npm install` in this file's folder
import { query } from "@anthropic-ai/claude-agent-sdk";

const messages = query({
  prompt: process.argv[2] ?? "Describe this project in one paragraph.",
  options: {
    // The one line that differs from running Claude on this machine.
    pathToClaudeCodeExecutable: "clause-claude",
    permissionMode: "default",
    // This runs on the host, and its input comes from the container: judge it, never run it.
    canUseTool: async (tool, input) => {
      const allowed = ["Edit", "Write"].includes(tool);
      console.error(`${allowed ? "allowed" : "denied"}: ${JSON.stringify(tool)}`);
      return allowed
        ? { behavior: "allow", updatedInput: input }
        : { behavior: "deny", message: "Only edits are allowed here." };
    },
    // clause's launch line, its errors and its receipt.
    stderr: (text) => process.stderr.write(text),
  },
});

for await (const message of messages) {
  if (message.type === "result") {
    console.log(message.result ?? message.subtype);
    process.exitCode = message.is_error ? 1 : 0;
  }
}
