"""`backoff.py URL WAY` asks four times, and waits 1 s, 8 s and 64 s in between."""
import asyncio
import sys
import threading
import time
import urllib.error
import urllib.request

WAYS = {
    "sleep": time.sleep,
    "event": threading.Event().wait,
    "asyncio": lambda seconds: asyncio.run(asyncio.sleep(seconds)),
}

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
for wait in (1, 8, 64, None):
    try:
        opener.open(sys.argv[1], timeout=600).close()
        sys.exit(0)
    except urllib.error.HTTPError:
        if wait:
            WAYS[sys.argv[2]](wait)
sys.exit(1)
