"""What the API and the workers share: the database, and the requests to others.

DEFECT plants one mistake: new_key, charge_first, no_outbox, early_ack or unkeyed_resend.
"""

import http.client
import json
import os
import random
import select
import time
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable
from typing import Any, TypeVar

import psycopg2
import psycopg2.extensions

DEFECT = os.environ.get("DEFECT", "")
T = TypeVar("T")


class Rejected(Exception):
    """No retry can cure it, and it was not carried out."""


class GaveUp(Exception):
    """It may have been carried out, or not."""


def retried(work: Callable[[], T], errors: tuple[type[Exception], ...]) -> T:
    for attempt in range(4):
        if attempt > 0:
            time.sleep(2**attempt * random.uniform(0.25, 0.5))
        try:
            return work()
        except errors as error:
            print("attempt failed:", error, flush=True)
    raise GaveUp


def wait_ten_seconds_at_most(connection: Any) -> None:
    """By itself, libpq waits for an answer for ever."""
    while (state := connection.poll()) != psycopg2.extensions.POLL_OK:
        reads = state == psycopg2.extensions.POLL_READ
        if not any(select.select([connection] if reads else [], [] if reads else [connection], [], 10)):
            raise psycopg2.OperationalError("the database did not answer")


psycopg2.extensions.set_wait_callback(wait_ten_seconds_at_most)


class Database:
    """One connection, for one thread."""

    def __init__(self) -> None:
        self.connection: Any = None

    def run(self, sql: str, *values: str) -> list[tuple[str, ...]]:
        """The statement is a transaction of its own, and must be safe to repeat."""
        return retried(lambda: self.run_once(sql, values), (psycopg2.Error,))

    def run_once(self, sql: str, values: tuple[str, ...]) -> list[tuple[str, ...]]:
        if not self.connection or self.connection.closed:
            self.connection = psycopg2.connect("")
            self.connection.autocommit = True
        try:
            cursor = self.connection.cursor()
            cursor.execute(sql, values)
            return list(cursor) if cursor.description else []
        except psycopg2.Error:
            self.connection.close()
            raise


def post(url: str, order: str, key: str) -> None:
    def attempt() -> None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4()) if DEFECT == "new_key" else key}
        try:
            urllib.request.urlopen(urllib.request.Request(url, json.dumps({"order": order}).encode(), headers), timeout=10).read()
        except urllib.error.HTTPError as error:
            if error.code < 500 and error.code not in (307, 408, 429):
                raise Rejected from error
            wait = error.headers.get("Retry-After", "0")
            if not wait.isdigit() or int(wait) > 30:
                raise Rejected from error
            time.sleep(int(wait))
            raise

    retried(attempt, (OSError, http.client.HTTPException))


def charge(order: str, key: str) -> None:
    post(os.environ["PAYMENTS_URL"] + "/charges", order, f"charge-{key}")


def refund(order: str, key: str) -> None:
    post(os.environ["PAYMENTS_URL"] + "/refunds", order, f"refund-{key}")


def ship(order: str, key: str) -> None:
    post(os.environ["CARRIER_URL"] + "/shipments", order, f"ship-{key}")
