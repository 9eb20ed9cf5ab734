"""Uses the server through OpenAI's own client. The model's side is in openai.rs."""

import json
import urllib.request
import sys

import openai
import pydantic

client = openai.OpenAI(base_url=sys.argv[1], api_key="made-up-server-key", max_retries=0)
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
urllib.request.urlopen(sys.argv[2] + "/arrived")
*chunks, last = [first, *stream]
same(first.choices[0].delta.role, "assistant")
same("".join(chunk.choices[0].delta.content or "" for chunk in chunks), "one two three")
same((chunks[-1].choices[0].finish_reason, last.choices, last.usage.total_tokens), ("stop", [], 15))

image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
reply = create(model="sonnet", messages=[user([{"type": "text", "text": "say seen"}, image])])
same(reply.choices[0].message.content, "seen")


class Place(pydantic.BaseModel):
    city: str


class Trip(pydantic.BaseModel):
    to: Place
    days: int


reply = client.chat.completions.parse(model="sonnet", messages=[user("trip")], response_format=Trip)
same(reply.choices[0].message.parsed, Trip(to=Place(city="Oslo"), days=2))
reply = create(model="sonnet", messages=[user("object")], response_format={"type": "json_object"})
same(json.loads(reply.choices[0].message.content), {"any": [1]})

tools = [openai.pydantic_function_tool(Place, name="weather")]
messages = [user("weather")]
with client.chat.completions.stream(model="sonnet", messages=messages, tools=tools) as stream:
    choice = stream.get_final_completion().choices[0]
same((choice.finish_reason, choice.message.content), ("tool_calls", "Let me look. "))
messages.append(choice.message)
for call in reversed(choice.message.tool_calls):
    city = call.function.parsed_arguments.city
    messages.append({"role": "tool", "tool_call_id": call.id, "content": f"rain in {city}"})
reply = create(model="sonnet", messages=messages, tools=tools)
same((reply.choices[0].message.content, reply.choices[0].finish_reason), ("Take a coat.", "stop"))

same(refused(openai.BadRequestError, n=2).param, "n")
same(refused(openai.NotFoundError, model="gpt-4o").code, "model_not_found")
same(refused(openai.RateLimitError, messages=[user("fail 429")], stream=True).type, "rate_limit_error")
client.api_key = "wrong"
same(refused(openai.AuthenticationError).code, "invalid_api_key")
print("passed")
