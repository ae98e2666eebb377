"""queue_shop.py api|worker: the API queues an order in Redis, and a worker ships it. FORM says how."""

import contextlib
import http.server
import os
import sys
import threading
import time
import urllib.request

import redis

FORM = os.environ.get("FORM", "").split()
queue = redis.Redis(os.environ["QUEUE_HOST"], os.environ["QUEUE_PORT"], socket_timeout=30)


class Api(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        with contextlib.suppress(redis.RedisError):
            queue.rpush("jobs", self.path[1:])
            return self.answer(202)
        self.answer(503)

    def answer(self, status):
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()


def post(path, job, **headers):
    urllib.request.urlopen(urllib.request.Request(os.environ["CARRIER_URL"] + path, job, headers), timeout=10).read()


def ship(job):
    if "late" in FORM:
        time.sleep(240)
    post("/shipments", job, **({} if "unkeyed" in FORM else {"Idempotency-Key": job.decode()}))


def work():
    """A job stays in the list, under a lease, until it is done."""
    if "pops" in FORM:
        return (taken := queue.brpop("jobs", 20)) and ship(taken[1])
    job = queue.lindex("jobs", 0)
    if job and queue.set(b"lease:" + job, 1, nx=True, ex=120):
        ship(job)
        queue.lrem("jobs", 1, job)
    time.sleep(10)


def beat():
    while True:
        post("/alive", str(time.time()).encode())
        queue.set("seen", time.time())
        time.sleep(15)


if sys.argv[1] == "api":
    if "beats" in FORM:
        threading.Thread(target=beat, daemon=True).start()
    http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Api).serve_forever(60)
while True:
    with contextlib.suppress(*(() if "dies" in FORM else (redis.RedisError, OSError))):
        work()
