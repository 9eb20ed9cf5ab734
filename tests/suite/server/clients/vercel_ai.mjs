// Vercel's AI SDK, whose default is the Responses API.
import { openai } from "@ai-sdk/openai";
import { generateText, Output, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

const weather = tool({
  description: "Get the weather in a city",
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => `rain in ${city}`,
});
const loop = {
  prompt: "How is the weather in Oslo and Rome?",
  tools: { weather },
  stopWhen: stepCountIs(5),
  maxRetries: 0,
  telemetry: { isEnabled: false },
};

for (const model of [openai("sonnet"), openai.chat("sonnet")]) {
  console.log((await generateText({ model, ...loop })).text);
  console.log((await streamText({ model, ...loop }).steps).at(-1).text);
}
const output = Output.object({ schema: z.object({ summary: z.string() }) });
console.log((await generateText({ model: openai("sonnet"), output, ...loop })).output.summary);
