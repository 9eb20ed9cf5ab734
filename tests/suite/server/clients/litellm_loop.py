"""LiteLLM's function calling, plain, streamed and through the Responses API."""

import json

import litellm

litellm.telemetry = False
litellm.suppress_debug_info = True
MODEL = "openai/sonnet"
QUESTION = {"role": "user", "content": "How is the weather in Oslo and Rome?"}
DECLARED = {
    "name": "weather",
    "description": "Get the weather in a city",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


def weather(arguments):
    return f"rain in {json.loads(arguments)['city']}"


def complete(messages, stream):
    tools = [{"type": "function", "function": DECLARED}]
    reply = litellm.completion(model=MODEL, messages=messages, tools=tools, stream=stream)
    return (litellm.stream_chunk_builder(list(reply)) if stream else reply).choices[0].message


for stream in [False, True]:
    messages = [QUESTION, complete([QUESTION], stream)]
    for call in messages[1].tool_calls:
        result = weather(call.function.arguments)
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    print(complete(messages, stream).content)

tools = [{"type": "function", **DECLARED}]
reply = litellm.responses(model=MODEL, input=[QUESTION], tools=tools)
results = [
    {"type": "function_call_output", "call_id": call.call_id, "output": weather(call.arguments)}
    for call in reply.output
    if call.type == "function_call"
]
reply = litellm.responses(model=MODEL, input=results, tools=tools, previous_response_id=reply.id)
print(reply.output_text)
