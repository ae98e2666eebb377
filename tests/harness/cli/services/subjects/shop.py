"""A service for orders. POST /orders answers when the work is over, and POST /later at once with 202.

Beside the defects of saga.py: "forgets-work" does not take accepted orders up again, "says-done" whatever happened, and
"open-breaker" does not undo the charge while its breaker keeps it from sending parcels.
"""

import json
import os
import socketserver
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler

import saga

defect, journal, lock = "".join(sys.argv[1:]), saga.load(), threading.Lock()
failures, last_failure, send = 0, 0, saga.send


def guarded_send(method, path, *rest):
    global failures, last_failure
    is_open = failures >= 8 and time.time() < last_failure + 240
    if is_open and (path == "/parcels" or (method == "DELETE" and defect == "open-breaker" and failures > 8)):
        failures += 1
        return 0
    status = send(method, path, *rest)
    if path == "/parcels":
        failures, last_failure = 0 if status // 100 == 2 else failures + 1, time.time()
    return status


def fill(order, wait=0):
    time.sleep(wait)
    with lock:
        return saga.carry_out(journal, order, defect)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["order"]
        if self.path == "/orders":
            return self.answer(201 if fill(order) == "done" else 400 if defect == "blames-caller" else 502, {})
        with lock:
            journal.setdefault(order, {"keys": {}, "answered": [], "state": "begun"})
            saga.save(journal)
        self.answer(202, {"id": order}, f"http://shop.test/orders/{order}")
        threading.Thread(target=fill, args=(order, 3)).start()

    def do_GET(self):
        state = journal[self.path.split("/")[-1]]["state"]
        self.answer(200, {"state": "done" if defect == "says-done" and state == "failed" else state})

    def answer(self, status, body, location="/"):
        self.send_response(status)
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


saga.send = guarded_send
if defect != "forgets-work":
    for order in list(journal):
        threading.Thread(target=fill, args=(order,)).start()
socketserver.ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
