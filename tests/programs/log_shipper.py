"""Stamps log lines with the time and ships them as gzipped NDJSON, three to a batch. The intake drops a batch id that it knows.
spent_buffer: does not rewind the buffer, so a retry has no body.
flush_at_exit: leaves the last, short batch to an exit handler, whose failure does not reach the exit code."""
import atexit
import gzip
import io
import json
import os
import uuid
from datetime import datetime, timezone

from client import DEFECT, launch, persist, request

LINES = ["worker started", "cache warmed", "job 11 done", "job 12 done", "disk at 81%", "job 13 done", "worker stopped"]
pending = []


def flush():
    buffer = io.BytesIO()
    with gzip.open(buffer, "wt") as packed:
        packed.writelines(json.dumps(record) + "\n" for record in pending)
    buffer.seek(0)
    headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip", "X-Batch-Id": str(uuid.uuid4())}

    def upload():
        if DEFECT != "spent_buffer":
            buffer.seek(0)
        request("POST", os.environ["INTAKE_URL"] + "/v1/logs", data=buffer.read(), headers=headers)

    persist(upload)
    print(f"batch {headers['X-Batch-Id']}: {len(pending)} records, {buffer.tell()} bytes")
    pending.clear()


def main():
    for line in LINES:
        pending.append({"ts": datetime.now(timezone.utc).isoformat(), "pid": os.getpid(), "service": "resizer", "message": line})
        if len(pending) == 3:
            flush()
    if DEFECT == "flush_at_exit":
        atexit.register(flush)
    elif pending:
        flush()


launch(main)
