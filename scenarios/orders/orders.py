#!/usr/bin/python3
"""An order service that keeps its orders in PostgreSQL.

`orders.py naive` takes a COMMIT whose answer was lost for one that failed, and so can store an order twice.
"""

import http.server
import json
import os
import random
import select
import sys
import time
from typing import Any

import psycopg2
import psycopg2.extensions

NAIVE = sys.argv[1:] == ["naive"]
PLAIN_INSERT = "INSERT INTO orders (name, item) VALUES (%(order)s, %(item)s)"
# The key is unique, so a second insert of the same order changes nothing.
KEYED_INSERT = "INSERT INTO orders (name, item, key) VALUES (%(order)s, %(item)s, %(order)s) ON CONFLICT (key) DO NOTHING"


def wait_ten_seconds_at_most(connection: Any) -> None:
    """By itself, libpq waits for an answer for ever."""
    while (state := connection.poll()) != psycopg2.extensions.POLL_OK:
        reads = state == psycopg2.extensions.POLL_READ
        if not any(select.select([connection] if reads else [], [] if reads else [connection], [], 10)):
            raise psycopg2.OperationalError("the database did not answer")


class Orders:
    def __init__(self) -> None:
        self.connection = psycopg2.connect("")

    def store(self, order: dict[str, str]) -> bool:
        for attempt in range(4):
            if attempt > 0:
                time.sleep(0.5 * 2**attempt * random.uniform(0.5, 1))
            try:
                if self.connection.closed:
                    self.connection = psycopg2.connect("")
                self.connection.cursor().execute(PLAIN_INSERT if NAIVE else KEYED_INSERT, order)
                self.connection.commit()
                return True
            except psycopg2.Error:
                self.connection.close()
        return False


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        stored = orders.store(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(201 if stored else 503)
        self.send_header("Content-Length", "0")
        self.end_headers()


psycopg2.extensions.set_wait_callback(wait_ten_seconds_at_most)
orders = Orders()
http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
