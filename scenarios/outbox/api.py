"""Takes orders, and relays its outbox to the workers."""

import contextlib
import http.server
import json
import os
import threading

import kombu.exceptions
from shop import DEFECT, Database, GaveUp, Rejected, charge
from tasks import publish

TABLES = """CREATE TABLE IF NOT EXISTS orders (name text PRIMARY KEY, state text NOT NULL DEFAULT 'new');
            CREATE TABLE IF NOT EXISTS outbox (name text PRIMARY KEY, due timestamptz NOT NULL DEFAULT now())"""
NEW_ORDER = "INSERT INTO orders (name) VALUES (%s) ON CONFLICT DO NOTHING RETURNING name"
# What is still there five minutes after it was sent is sent again.
CLAIM_DUE = "UPDATE outbox SET due = now() + interval '5 minutes' WHERE due <= now() RETURNING name"

database = Database()
has_news = threading.Event()


def relay() -> None:
    own = Database()
    while True:
        has_news.wait(10)
        has_news.clear()
        with contextlib.suppress(GaveUp, kombu.exceptions.OperationalError):
            for (order,) in own.run(CLAIM_DUE):
                publish(order)


def accept(order: str) -> None:
    if DEFECT == "charge_first":
        charge(order, order)
    if DEFECT != "no_outbox":
        database.run(f"WITH made AS ({NEW_ORDER}) INSERT INTO outbox (name) SELECT name FROM made", order)
        has_news.set()
    elif database.run(NEW_ORDER, order):
        publish(order)


def state_of(order: str) -> str:
    return "".join(state for (state,) in database.run("SELECT state FROM orders WHERE name = %s", order))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        order = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["order"]
        try:
            accept(order)
            self.answer(202, {"order": order})
        except (GaveUp, Rejected):
            # Only the answer may have been lost.
            self.answer(202 if state_of(order) else 503, {"order": order})

    def do_GET(self) -> None:
        state = state_of(self.path.rsplit("/", 1)[-1])
        self.answer(200 if state else 404, {"state": state})

    def answer(self, status: int, fields: dict[str, str]) -> None:
        body = json.dumps(fields).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


database.run(TABLES)
threading.Thread(target=relay, daemon=True).start()
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever(poll_interval=60)
