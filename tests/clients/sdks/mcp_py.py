"""The Python SDK of MCP, over argv[1]. Prints what becomes of a refund."""
import asyncio, datetime, os, sys

from mcp import ClientSession, McpError, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main():
    connect = {"http": streamable_http_client, "sse": sse_client}.get(sys.argv[1])
    transport = connect(os.environ["SHOP_URL"]) if connect else stdio_client(StdioServerParameters(command=os.environ["SHOP_COMMAND"]))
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
