"""A checkout service: reserves stock, takes the payment, mails a receipt.

`checkout.py naive` retries without idempotency keys, and so can charge twice.
"""

import http.client
import http.server
import json
import os
import random
import sys
import time
import urllib.error
import urllib.request

NAIVE = sys.argv[1:] == ["naive"]
STEPS = [os.environ["STOCK_URL"] + "/reservations", os.environ["PAYMENTS_URL"] + "/charges"]


def send(method: str, url: str, order: str, attempts: int = 4) -> bool:
    """Whether the upstream did it."""
    headers = {"Content-Type": "application/json"}
    if method == "POST" and not NAIVE:
        # The same on every attempt, so that the upstream can tell a retry from a second charge.
        headers["Idempotency-Key"] = order
    body = json.dumps({"order": order}).encode() if method == "POST" else None
    for attempt in range(attempts):
        if attempt > 0:
            time.sleep(0.2 * 2**attempt * random.uniform(0.5, 1))
        try:
            with urllib.request.urlopen(urllib.request.Request(url, body, headers, method=method), timeout=5) as reply:
                reply.read()
                return True
        except urllib.error.HTTPError as error:
            error.close()
            if error.code < 500 and error.code not in (408, 409, 429):
                return False
        except (OSError, http.client.HTTPException):
            pass
    return False


def check_out(order: str) -> tuple[int, str]:
    for done, url in enumerate(STEPS):
        if not send("POST", url, order):
            # The step that failed is undone too: its reply may only have been lost.
            for begun in reversed(STEPS[: done + 1]):
                send("DELETE", f"{begun}/{order}", order)
            return 502, "the order was not placed"
    # The mail API takes no key, so a second attempt could send a second receipt.
    mailed = send("POST", os.environ["EMAIL_URL"] + "/messages", order, attempts=1)
    return 200, "ordered" if mailed else "ordered, but no receipt was sent"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(200, "up")

    def do_POST(self) -> None:
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["order"]
        self.answer(*check_out(order))

    def answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
