import asyncio
import json

from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    PermissionResultDeny,
    create_sdk_mcp_server,
    tool,
)

seen = {}


async def ask(prompt, **options):
    async with ClaudeSDKClient(ClaudeAgentOptions(cli_path="clause-claude", **options)) as client:
        await client.query(prompt)
        async for message in client.receive_response():
            if prompt == "hang" and getattr(message, "subtype", "") == "init":
                await client.interrupt()
        return message


async def deny(*_):
    return PermissionResultDeny(message="not today")


async def hook(given, *_):
    seen["hooked"] = [given["tool_input"]["command"], given["cwd"]]
    return {}


@tool("where", "Says where", {})
async def where(_):
    return {"content": [{"type": "text", "text": "from the host"}]}


async def main():
    hooks = {"PreToolUse": [HookMatcher(hooks=[hook])]}
    seen["denied"] = (await ask("run touch denied", can_use_tool=deny, hooks=hooks)).result
    servers = {"own": create_sdk_mcp_server("own", tools=[where])}
    name = "mcp__own__where"
    seen["tool"] = (await ask(f"call {name}", mcp_servers=servers, allowed_tools=[name])).result
    seen["resumed"] = (await ask("recall plum", resume=(await ask("say plum")).session_id)).result
    seen["interrupted"] = (await ask("hang")).subtype
    many = await asyncio.gather(*(ask(f"say {number}") for number in range(10)))
    seen["many"] = [message.result for message in many]
    print(json.dumps(seen))


asyncio.run(main())
