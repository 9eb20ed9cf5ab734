// OpenAI's client for Node: its own runner for chat, and the guide's loop for responses.
import OpenAI from "openai";

const client = new OpenAI({ maxRetries: 0 });
const question = { role: "user", content: "How is the weather in Oslo and Rome?" };
const weather = ({ city }) => `rain in ${city}`;
const declared = {
  name: "weather",
  description: "Get the weather in a city",
  parameters: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

for (const stream of [false, true]) {
  const tools = [{ type: "function", function: { ...declared, function: weather, parse: JSON.parse } }];
  const runner = client.chat.completions.runTools({ model: "sonnet", messages: [question], tools, stream });
  console.log(await runner.finalContent());
}

for (const respond of [
  (request) => client.responses.create(request),
  (request) => client.responses.stream(request).finalResponse(),
]) {
  const request = { model: "sonnet", input: [question], tools: [{ type: "function", ...declared }] };
  const { output } = await respond(request);
  request.input.push(...output);
  for (const call of output.filter((item) => item.type === "function_call")) {
    const output = weather(JSON.parse(call.arguments));
    request.input.push({ type: "function_call_output", call_id: call.call_id, output });
  }
  console.log((await respond(request)).output_text);
}
