"""connections.py COUNT SECONDS: holds so many connections open, and sends a request on each, spread over that time."""

import asyncio
import os
import sys

COUNT, SECONDS = int(sys.argv[1]), float(sys.argv[2])


async def ask(number):
    reader, writer = await asyncio.open_connection("127.0.0.1", int(os.environ["UPSTREAM_PORT"]))
    await asyncio.sleep(number * SECONDS / COUNT)
    writer.write(b"GET /%d HTTP/1.1\r\nHost: bench\r\n\r\n" % number)
    await reader.readuntil(b"}")
    writer.close()


async def main():
    await asyncio.gather(*map(ask, range(COUNT)))


asyncio.run(main())
