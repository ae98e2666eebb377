"""The Python SDK of MCP, over argv[1]. Prints what becomes of a refund."""
import asyncio, datetime, os, sys

from mcp import ClientSession, McpError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main():
    transport = stdio_client(StdioServerParameters(command=os.environ["SHOP_COMMAND"])) if sys.argv[1] == "stdio" else streamable_http_client(os.environ["SHOP_URL"])
    async with transport as streams, ClientSession(*streams[:2], read_timeout_seconds=datetime.timedelta(seconds=20)) as session:
        await session.initialize()
        await session.send_ping()
        tool = (await session.list_tools()).tools[0]
        assert (tool.name, tool.inputSchema["required"], tool.annotations.readOnlyHint) == ("refund", ["order"], False)
        try:
            result = await session.call_tool("refund", {"order": "A-17"})
            print("isError" if result.isError else result.structuredContent["order"])
        except McpError as error:
            print("McpError", error.error.code)


asyncio.run(main())
