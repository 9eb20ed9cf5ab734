"""The OpenAI Agents SDK, whose default is the Responses API."""

import asyncio

from agents import Agent, Runner, function_tool, set_tracing_disabled
from pydantic import BaseModel

set_tracing_disabled(True)
QUESTION = "How is the weather in Oslo and Rome?"


@function_tool
def weather(city: str) -> str:
    """Get the weather in a city."""
    return f"rain in {city}"


class Forecast(BaseModel):
    summary: str


async def main():
    agent = Agent(name="Assistant", instructions="Be brief.", model="sonnet", tools=[weather])
    print((await Runner.run(agent, QUESTION)).final_output)

    streamed = Runner.run_streamed(agent, QUESTION)
    async for _ in streamed.stream_events():
        pass
    print(streamed.final_output)

    print((await Runner.run(agent.clone(output_type=Forecast), QUESTION)).final_output.summary)


asyncio.run(main())
