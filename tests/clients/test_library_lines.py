"""The line of a problem, where real libraries lie between it and the socket."""

import os
from pathlib import Path

import pytest

CLIENTS = Path(os.environ["CLIENTS"])
# The second request of each fails, on the line that says HERE.
SOURCES = {
    "requests.py": """
        import os, requests
        session = requests.Session()
        session.get(os.environ["SHOP_URL"] + "/price")
        session.post(os.environ["SHOP_URL"] + "/orders", json={}).raise_for_status()  # HERE
    """,
    "httpx.py": """
        import asyncio, httpx, os
        async def main():
            async with httpx.AsyncClient(base_url=os.environ["SHOP_URL"]) as client:
                price = asyncio.create_task(client.get("/price"))
                order = asyncio.create_task(client.post("/orders"))  # HERE
                await price, (await order).raise_for_status()
        asyncio.run(main())
    """,
    "aiohttp.py": """
        import aiohttp, asyncio, os
        async def main():
            async with aiohttp.ClientSession(os.environ["SHOP_URL"], raise_for_status=True) as session:
                await (await session.get("/price")).read()
                await session.post("/orders", data=b"a" * 500_000)  # HERE
        asyncio.run(main())
    """,
    "openai.py": """
        import asyncio, openai, os
        async def main():
            client = openai.AsyncOpenAI(api_key="a", base_url=os.environ["SHOP_URL"], max_retries=0)
            await client.get("/price", cast_to=object)
            await client.post("/orders", cast_to=object)  # HERE
        asyncio.run(main())
    """,
    "axios.mjs": """
        import axios from "axios";
        await axios.get(process.env.SHOP_URL + "/price");
        await axios.post(process.env.SHOP_URL + "/orders", {}); // HERE
    """,
    "ky.mjs": """
        import ky from "ky";
        await ky(process.env.SHOP_URL + "/price").text();
        await ky.post(process.env.SHOP_URL + "/orders", { json: {} }).text(); // HERE
    """,
    "openai.mjs": """
        import OpenAI from "openai";
        const client = new OpenAI({ apiKey: "a", baseURL: process.env.SHOP_URL, maxRetries: 0 });
        await client.get("/price");
        await client.post("/orders", { body: {} }); // HERE
    """,
    "grpc.cjs": """
        const grpc = require("@grpc/grpc-js");
        const client = new grpc.Client(`localhost:${process.env.SHOP_PORT}`, grpc.credentials.createSsl());
        client.makeUnaryRequest("/price", (a) => a, (a) => a, Buffer.of(), () => {});
        client.makeUnaryRequest("/orders", (a) => a, (a) => a, Buffer.of(), (error) => process.exit(error ? 1 : 0)); // HERE
    """,
}
SHOP = """upstream.shop = { tls = true, http2 = true }
    route.shop.price.request = '* /price'
    route.shop.order.request = 'POST /orders'
    fault = { on = 'shop.order', kind = 'status' }
"""


@pytest.mark.parametrize("name", SOURCES)
def test_the_line_is_the_users(brownout, name):
    (brownout.folder / "node_modules").symlink_to(CLIENTS / "node_modules")
    source = brownout.write("with_" + name, SOURCES[name])
    done = brownout.run(SHOP, [CLIENTS / "py/bin/python" if name.endswith(".py") else "node", source.name])
    (problem,) = done.results["problems"]
    (line,) = (number for number, text in enumerate(source.read_text().splitlines(), 1) if text.endswith("HERE"))
    assert [(one["file"], one["line"]) for one in problem["locations"] if one.get("primary")] == [(source.name, line)], done.text
