"""store.py PORT: a server that keeps its state in the folder "store"."""

import http.server
import json
import sqlite3
import sys
import time
import uuid
from pathlib import Path

STORE = Path("store")
STATEMENTS = {
    "upsert": "REPLACE INTO items VALUES (?, 1)",
    "insert": "INSERT INTO items VALUES (? || random(), 1)",
    "add": "INSERT INTO items VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
}


class Store(http.server.BaseHTTPRequestHandler):
    def answer(self, body):
        lock, name = STORE / "lock", self.path.strip("/")
        if self.command == "LOCK":
            return (423, "taken") if lock.exists() else (200, lock.write_bytes(body) and "locked")
        if self.command == "UNLOCK":
            return 200, lock.unlink(missing_ok=True) or "unlocked"
        if name == "state":
            for newest in sorted(STORE.glob("*.open"))[-1:]:
                newest.unlink()
            return 200, (STORE / name).write_bytes(body) and "saved"
        if name == "orders":
            return 200, (STORE / f"{uuid.uuid4()}.json").write_bytes(body) and "placed"
        if name == "lines":
            with open(STORE / "lines.log", "ab") as lines:
                return 200, lines.write(body + b"\n") and "added"
        if name in STATEMENTS:
            with sqlite3.connect(STORE / "shop.db") as database:
                database.execute("CREATE TABLE IF NOT EXISTS items (name PRIMARY KEY, count)")
                return 200, database.execute(STATEMENTS[name], [body.decode()]) and "stored"
        if name == "packed":
            return 200, (STORE / name).write_bytes(b"\0\0" + time.time_ns().to_bytes(8)[2:] + body) and "stored"
        if name == "begin":
            count = len(list(STORE.glob("*.open"))) + 1
            (STORE / "count").write_text(str(count))
            return 200, (STORE / f"{count}.open").write_text("draft") and "begun"
        if name == "once":
            known = body in self.server.seen
            self.server.seen.add(body)
            return 200, "rejected as stale" if known else "moved"
        return 200, "mailed"

    def do_POST(self):
        status, word = self.answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        with open("requests.txt", "a") as log:
            print(self.requestline, file=log)
        reply = json.dumps({"said": word}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        # So that a client may act on the status before the body has come.
        time.sleep(0.05 if self.path == "/pausing" else 0)
        self.wfile.write(reply)

    do_LOCK = do_UNLOCK = do_POST


STORE.mkdir(exist_ok=True)
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Store)
server.seen = set()
server.serve_forever()
