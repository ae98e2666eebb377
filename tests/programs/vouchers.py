"""Mints four vouchers by sending the same request four times, each under a key of its own. It is all or nothing:
after a failure it voids, by key, every voucher that it asked for.
top_up: a retry is just another turn of the loop, under a new key, until four are in hand.
void_once: does not retry a void."""
import os
import secrets

from client import DEFECT, ApiError, launch, log, persist, remove, request

URL, WANTED = os.environ["API_URL"] + "/vouchers", 4
keys = []


def new_key():
    keys.append(secrets.token_hex(16))
    return keys[-1]


def mint(key):
    reply = request("POST", URL, payload={"campaign": "spring", "value": 10, "currency": "EUR"}, headers={"Idempotency-Key": key})
    return reply.json(lambda voucher: isinstance(voucher["code"], str))["code"]


def main():
    codes = []
    try:
        while len(codes) < WANTED:
            key = None if DEFECT == "top_up" else new_key()
            codes.append(persist(lambda: mint(key or new_key())))
            log.info("minted %d of %d", len(codes), WANTED)
    except ApiError:
        for key in reversed(keys):
            try:
                remove(f"{URL}/{key}", tries=1 if DEFECT == "void_once" else 5)
            except ApiError as error:
                log.error("voucher %s may still be valid: %s", key, error)
        raise
    print(*codes, sep="\n")


launch(main)
