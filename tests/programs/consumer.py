"""Takes one batch from a queue, sends a mail for each message under the message's id, and acknowledges it.
A message that the mailer refuses stays on the queue and the rest go on; an outage ends the run. Either way it exits 1.
ack_anyway: logs a mail that failed, acknowledges its message, and exits 0.
seconds_only: reads Retry-After only as a number."""
import os

import client
from client import DEFECT, ApiError, launch, log, persist, remove, request

QUEUE, MAILER = os.environ["QUEUE_URL"] + "/queues/mail", os.environ["MAILER_URL"] + "/messages"
if DEFECT == "seconds_only":
    client.hinted_pause = lambda headers: int(hint) if (hint := headers.get("Retry-After", "")).isdigit() else 0


def receive():
    reply = request("POST", f"{QUEUE}/receive", payload={"max": 10, "visibility": 3600})
    whole = lambda message: message["id"] and message["receipt"] and message["body"]["to"]
    return reply.json(lambda batch: isinstance(batch["messages"], list) and all(map(whole, batch["messages"])))["messages"]


def main():
    messages, left = persist(receive), 0
    log.info("received %d messages", len(messages))
    for message in messages:
        try:
            persist(lambda: request("POST", MAILER, payload=message["body"], headers={"Idempotency-Key": message["id"]}))
            print(f"{message['id']}: mailed {message['body']['to']}")
        except ApiError as error:
            log.error("%s: %s", message["id"], error)
            if DEFECT != "ack_anyway":
                if error.retryable:
                    raise
                left += 1
                continue
        remove(f"{QUEUE}/receipts/{message['receipt']}")
    print(f"{len(messages) - left} acknowledged, {left} left on the queue")
    return 1 if left else 0


launch(main)
