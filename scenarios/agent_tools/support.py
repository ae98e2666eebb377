"""A support agent on the OpenAI Agents SDK, whose tools are those of an MCP server.

`support.py naive` repeats a tool call that timed out as it was, and so can refund twice.
"""

import asyncio
import os
import sys
import uuid
from http import HTTPStatus
from typing import Any

from agents import Agent, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from mcp import McpError

NAIVE = sys.argv[1:] == ["naive"]


class Shop(MCPServerStreamableHttp):  # type: ignore[misc]
    has_failed = False

    async def call_tool(self, tool_name: str, arguments: dict[str, Any] | None, meta: Any = None) -> Any:
        # The key is the program's to make, once for all attempts. A model cannot be relied on for it.
        arguments = {**(arguments or {}), "idempotency_key": None if NAIVE else uuid.uuid4().hex}
        arguments = {key: value for key, value in arguments.items() if value}
        self.has_failed = True
        try:
            result = await super().call_tool(tool_name, arguments, meta)
        except McpError as failure:
            # The SDK's own max_retry_attempts repeats anything, even a call in a session that is gone.
            if failure.error.code != HTTPStatus.REQUEST_TIMEOUT:
                raise
            await asyncio.sleep(1)
            result = await super().call_tool(tool_name, arguments, meta)
        self.has_failed = result.isError
        return result


async def main() -> bool:
    shop = Shop({"url": os.environ["SHOP_URL"]}, client_session_timeout_seconds=20, cache_tools_list=True)
    async with shop:
        agent = Agent(name="support", instructions="Help the customer.", model="mock", mcp_servers=[shop])
        answer = await Runner.run(agent, "Please refund my order.")
    print(answer.final_output)
    # The model is told of a tool's error, and may say anything after that.
    return not shop.has_failed


set_tracing_disabled(True)
sys.exit(not asyncio.run(main()))
