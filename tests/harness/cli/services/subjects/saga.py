"""The parts that the subjects here share: a journal in STATE_DIR, and steps that are retried and undone."""

import json
import os
import socket
import time

JOURNAL = os.path.join(os.environ["STATE_DIR"], "journal")
STEPS = ["charges", "parcels"]


def load():
    return json.load(open(JOURNAL)) if os.path.exists(JOURNAL) else {}


def save(journal):
    with open(JOURNAL + ".new", "w") as file:
        json.dump(journal, file)
    os.replace(JOURNAL + ".new", JOURNAL)


def send(method, path, body=None, key=None):
    """The status of the last attempt, or 0."""
    status = 0
    data = json.dumps(body) if body else ""
    head = f"{method} {path} HTTP/1.0\r\nContent-Length: {len(data)}\r\n" + (f"Idempotency-Key: {key}\r\n" if key else "")
    for wait in (0, 5, 10):
        time.sleep(wait)
        # Without an HTTP library the program starts in half the time, and an exploration starts it hundreds of times.
        try:
            with socket.create_connection((os.environ["SHOP_HOST"], os.environ["SHOP_PORT"]), timeout=5) as connection:
                connection.sendall(f"{head}\r\n{data}".encode())
                reply = connection.makefile("rb").read()
            status = int(reply[9:12])
            json.loads(reply.partition(b"\r\n\r\n")[2])
        except (OSError, ValueError):
            status = 0
        # It does not sit out a hint that is a date, or longer than its next wait.
        hint = reply.lower().partition(b"retry-after: ")[2].partition(b"\r")[0] if status else b""
        if status not in (0, 307, 429, 503) or hint not in (b"", b"5"):
            break
    return status


def carry_out(journal, order, defect=""):
    """Goes on with an order from wherever the journal has it. Gives "done" or "failed"."""
    entry = journal.setdefault(order, {"keys": {}, "answered": [], "state": "begun"})
    if defect == "new-keys":
        entry["keys"] = {step: os.urandom(8).hex() for step in entry["keys"]}
    to_undo = [] if defect == "forgets-undos" else list(entry["keys"])
    for step in STEPS:
        if entry["state"] != "begun" or step in (entry["keys"] if defect == "skips-step" else entry["answered"]):
            continue
        key = entry["keys"].setdefault(step, os.urandom(8).hex())
        to_undo += [step] * (step not in to_undo)
        save(journal)
        if send("POST", f"/{step}", {"order": order}, key) // 100 == 2:
            entry["answered"].append(step)
        else:
            entry.update(state="undoing", to_undo=[] if defect == "never-undoes" else to_undo)
        save(journal)
    while entry["state"] == "undoing" and entry["to_undo"]:
        left = entry["to_undo"][:-1]
        if defect == "drops-undo":
            save({**journal, order: {**entry, "to_undo": left}})
        step = entry["to_undo"][-1]
        send("DELETE", f"/{step}/{entry['keys'][step]}")
        entry["to_undo"] = left
        save(journal)
    entry["state"] = "done" if entry["state"] in ("begun", "done") else "failed"
    save(journal)
    return entry["state"]
