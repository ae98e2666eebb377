"""hooks.py FORM: mails a receipt when an order is paid, and keeps the order's state."""

import http.server
import json
import os
import sys
import time
import urllib.request

FORM = sys.argv[1]
seen, order = {}, {"state": "new", "at": 0}


def mail(event):
    key = {"Idempotency-Key": event["id"]} if FORM == "sound" else {}
    urllib.request.urlopen(urllib.request.Request(os.environ["MAIL_URL"] + "/receipts", b"paid", key), timeout=10).read()


def take(event):
    if FORM == "early_is_refused" and event["at"] > order["at"] + 1:
        return 409
    if event["id"] in seen and (FORM != "forgets" or time.time() - seen[event["id"]] < 60):
        return 200
    if FORM != "races":
        seen[event["id"]] = time.time()
    if event["type"] == "paid":
        mail(event)
    seen[event["id"]] = time.time()
    if event["at"] > order["at"] or FORM == "stale":
        order.update(state=event["type"], at=event["at"])
    return 200


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, order["state"])

    def do_POST(self):
        self.answer(take(json.loads(self.rfile.read(int(self.headers["Content-Length"])))), "queued")

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())


http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever(60)
