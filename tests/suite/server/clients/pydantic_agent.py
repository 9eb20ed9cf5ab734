"""Pydantic AI, through both APIs."""

import asyncio

from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel

Agent.instrument_all(False)
QUESTION = "How is the weather in Oslo and Rome?"


def weather(city: str) -> str:
    """Get the weather in a city."""
    return f"rain in {city}"


class Forecast(BaseModel):
    summary: str


async def read_events(_context, events):
    async for _ in events:
        pass


async def main():
    for model in [OpenAIChatModel("sonnet"), OpenAIResponsesModel("sonnet")]:
        agent = Agent(model, instructions="Be brief.", tools=[weather])
        print((await agent.run(QUESTION)).output)
        print((await agent.run(QUESTION, event_stream_handler=read_events)).output)
        print((await agent.run(QUESTION, output_type=Forecast)).output.summary)


asyncio.run(main())
