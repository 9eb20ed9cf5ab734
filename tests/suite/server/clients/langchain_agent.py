"""LangChain's agent, through both APIs."""

from langchain.agents import create_agent
from langchain.agents.structured_output import ProviderStrategy
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

QUESTION = {"messages": [{"role": "user", "content": "How is the weather in Oslo and Rome?"}]}


def weather(city: str) -> str:
    """Get the weather in a city."""
    return f"rain in {city}"


class Forecast(BaseModel):
    summary: str


for responses in [False, True]:
    for streaming in [False, True]:
        model = ChatOpenAI(model="sonnet", use_responses_api=responses, streaming=streaming)
        agent = create_agent(model, tools=[weather], system_prompt="Be brief.")
        print(agent.invoke(QUESTION)["messages"][-1].text)

model = ChatOpenAI(model="sonnet")
agent = create_agent(model, tools=[weather], response_format=ProviderStrategy(Forecast))
print(agent.invoke(QUESTION)["structured_response"].summary)
