"""The worker's task. Its row leaves the outbox only with the order's end, since Redis can lose a task on its way."""

import contextlib
import os
from typing import Any

import celery
from shop import DEFECT, Database, GaveUp, Rejected, charge, refund, ship

app = celery.Celery(broker=f"redis://{os.environ['QUEUE_HOST']}:{os.environ['QUEUE_PORT']}")
app.conf.update(
    task_acks_late=DEFECT != "early_ack",
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 10, "visibility_timeout": 300},
)
database = Database()


def carry_out(order: str, key: str) -> str:
    try:
        if DEFECT != "charge_first":
            charge(order, key)
        ship(order, key)
        return "shipped"
    except (Rejected, GaveUp):
        with contextlib.suppress(Rejected):
            refund(order, key)
        return "failed"


def fulfil_order(task: Any, order: str) -> None:
    if DEFECT == "early_ack":
        database.run("DELETE FROM outbox WHERE name = %s", order)
    state = carry_out(order, order if DEFECT == "charge_first" else task.request.id)
    database.run("WITH sent AS (DELETE FROM outbox WHERE name = %s) UPDATE orders SET state = %s WHERE name = %s", order, state, order)


fulfil = app.task(fulfil_order, bind=True, name="fulfil")


def publish(order: str) -> None:
    """The id of the task is the key of its requests, so it has to be the same each time that the order is sent."""
    fulfil.apply_async([order], task_id=None if DEFECT == "unkeyed_resend" else order)
