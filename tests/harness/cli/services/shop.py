"""The upstream of the subjects in this folder."""

import sys
from pathlib import Path

SUBJECTS = Path(__file__).parent / "subjects"
WRITES = """
route.shop.charge = { request = "POST /charges", effect = true, idempotency = "key" }
route.shop.send = { request = "POST /parcels", effect = true, idempotency = "key" }
"""
ROUTES = WRITES + """
route.shop.refund = { request = "DELETE /charges/{key}", undoes = "shop.charge" }
route.shop.recall = { request = "DELETE /parcels/{key}", undoes = "shop.send" }
"""
AT_ONCE = "subject.call = 'POST /orders'\nsubject.json = { order = 'order-{{unique}}' }\n"
ACCEPTED = "subject.call = 'POST /later'\nsubject.json = { order = 'order-{{unique}}' }\n"
POLLED = ACCEPTED + "subject.poll = 'GET /orders/{{reply.id}}'\nsubject.succeeded_when = 'done'\nsubject.failed_when = 'failed'\n"
RESTART = "subject.restart = true\n"


def subject(name, defect=""):
    return [sys.executable, "-S", str(SUBJECTS / name), *defect.split()]
