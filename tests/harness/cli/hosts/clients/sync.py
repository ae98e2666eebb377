"""Copies the items of one host to another, page by page. With `skips`, it passes over a page that fails."""

import json
import os
import random
import sys
import time
import urllib.error
import urllib.request
import uuid


def call(url, body=None):
    headers = {"Authorization": "Bearer " + os.environ["SHOP_TOKEN"], "Content-Type": "application/json"}
    if body:
        headers["Idempotency-Key"] = str(uuid.uuid4())
    for attempt in range(3):
        wait = 2**attempt * random.uniform(0.5, 1)
        try:
            with urllib.request.urlopen(urllib.request.Request(url, body and json.dumps(body).encode(), headers), timeout=10) as reply:
                return json.loads(reply.read())
        except urllib.error.HTTPError as error:
            hint = error.headers.get("Retry-After", "0")
            if error.code < 500 and error.code not in (408, 429) or not hint.isdigit():
                raise
            wait = max(wait, int(hint))
        except Exception:
            pass
        time.sleep(wait)
    raise OSError(url)


for page in (1, 2, 3):
    try:
        items = call(f"https://shop.test/v1/items?page={page}&ts={int(time.time())}")["items"]
    except Exception:
        if "skips" not in sys.argv:
            raise
        items = []
    for item in items:
        print(call("https://books.test:8443/entries", {"item": item["id"]})["state"], item["id"])
