"""Uses the server through OpenAI's own client. The model's side is in mod.rs."""

import json
import os
import urllib.request
from typing import Literal

import openai
import pydantic

client = openai.OpenAI(max_retries=0)
create = client.chat.completions.create
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def user(content):
    return {"role": "user", "content": content}


def same(found, expected):
    assert found == expected, f"{found!r} is not {expected!r}"


def refused(kind, **request):
    try:
        create(**{"model": "sonnet", "messages": [user("say no")], **request})
    except kind as error:
        return error
    raise AssertionError(f"{request} was accepted")


assert "sonnet" in [model.id for model in client.models.list()]
same(client.models.retrieve("haiku").owned_by, "anthropic")

history = [
    {"role": "system", "content": "SYSTEM"},
    {"role": "developer", "content": [{"type": "text", "text": "DEVELOPER"}]},
    user("first"),
    {"role": "assistant", "content": "earlier"},
    user("say plain é"),
]
reply = create(model="haiku", messages=history, temperature=0.2, top_p=1, max_tokens=321)
same((reply.choices[0].message.content, reply.choices[0].finish_reason), ("plain é", "stop"))
same((reply.model, reply.usage.prompt_tokens, reply.usage.total_tokens), ("haiku", 10, 15))

# The mock keeps back the rest of this answer until it hears that the start has arrived.
stream = create(
    model="sonnet", messages=[user("stream")], stream=True, stream_options={"include_usage": True}
)
first = next(stream)
urllib.request.urlopen(os.environ["MOCK_URL"] + "/arrived")
*chunks, last = [first, *stream]
same(first.choices[0].delta.role, "assistant")
same("".join(chunk.choices[0].delta.content or "" for chunk in chunks), "one two three")
same((chunks[-1].choices[0].finish_reason, last.choices, last.usage.total_tokens), ("stop", [], 15))

image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
reply = create(model="sonnet", messages=[user([{"type": "text", "text": "say seen"}, image])])
same(reply.choices[0].message.content, "seen")


class Place(pydantic.BaseModel):
    city: str


class Bus(pydantic.BaseModel):
    kind: Literal["bus"]


class Train(pydantic.BaseModel):
    kind: Literal["train"]


class Trip(pydantic.BaseModel):
    to: Place
    days: tuple[int, int]
    by: Bus | Train = pydantic.Field(discriminator="kind")


trip = Trip(to=Place(city="Oslo"), days=(2, 5), by=Bus(kind="bus"))
reply = client.chat.completions.parse(model="sonnet", messages=[user("trip")], response_format=Trip)
same(reply.choices[0].message.parsed, trip)
reply = create(model="sonnet", messages=[user("object")], response_format={"type": "json_object"})
same(json.loads(reply.choices[0].message.content), {"any": [1]})

tools = [openai.pydantic_function_tool(Place, name="weather")]
messages = [user("weather")]
with client.chat.completions.stream(model="sonnet", messages=messages, tools=tools) as stream:
    choice = stream.get_final_completion().choices[0]
same((choice.finish_reason, choice.message.content), ("tool_calls", "Let me look."))
messages.append(choice.message)
for call in reversed(choice.message.tool_calls):
    city = call.function.parsed_arguments.city
    messages.append({"role": "tool", "tool_call_id": call.id, "content": f"rain in {city}"})
reply = create(model="sonnet", messages=messages, tools=tools)
same(reply.choices[0].message.content, "rain in Oslo, rain in Rome")

# The Responses API.
respond = client.responses.create
same(client.responses.parse(model="sonnet", input="trip", text_format=Trip).output_parsed, trip)
with client.responses.stream(model="sonnet", input="weather", tools=tools) as stream:
    reply = stream.get_final_response()
same([item.type for item in reply.output], ["message", "function_call", "function_call"])
results = [
    {"type": "function_call_output", "call_id": call.call_id, "output": call.parsed_arguments.city}
    for call in reply.output[1:]
]
with client.responses.stream(model="sonnet", input=results, previous_response_id=reply.id) as stream:
    same(stream.get_final_response().output_text, "Oslo, Rome")
parts = [
    {"type": "input_text", "text": "say seen"},
    {"type": "input_image", "image_url": image["image_url"]["url"]},
]
reply = respond(model="sonnet", instructions="INSTRUCTIONS", input=[user(parts)])
same((reply.output_text, reply.status, reply.usage.total_tokens), ("seen", "completed", 15))
# The client builds its objects without checking them.
openai.types.responses.Response.model_validate(reply.to_dict())

same(refused(openai.BadRequestError, n=2).param, "n")
same(refused(openai.NotFoundError, model="gpt-4o").code, "model_not_found")
same(refused(openai.RateLimitError, messages=[user("fail 429")], stream=True).type, "rate_limit_error")
client.api_key = "wrong"
same(refused(openai.AuthenticationError).code, "invalid_api_key")
print("passed")
