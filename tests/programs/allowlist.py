"""Adds a host to a shared allowlist with ETag and If-Match. Someone else edits it meanwhile, so the first write
gets a 412, and the program reads it again and merges.
start_empty: a list that cannot be read counts as empty, and is overwritten.
only_412: takes any other status of the write for success."""
import os

from client import DEFECT, ApiError, launch, log, persist, request

URL, HOST = os.environ["API_URL"] + "/config/allowlist", "build.example.test"


def read():
    reply = request("GET", URL)
    if not reply.headers.get("ETag"):
        raise ApiError("the allowlist came without an ETag")
    return reply.json(lambda document: isinstance(document["hosts"], list))["hosts"], reply.headers["ETag"]


def main():
    refused = set()
    while len(refused) < 4:
        try:
            hosts, etag = persist(read)
        except ApiError:
            if DEFECT != "start_empty":
                raise
            hosts, etag = [], None
        if etag in refused:
            return f"the server refuses version {etag}, which it says is current"
        if HOST not in hosts:
            hosts.append(HOST)
            try:
                persist(lambda: request("PUT", URL, payload={"hosts": hosts}, headers={"If-Match": etag} if etag else {}))
            except ApiError as error:
                if error.status == 412:
                    log.info("version %s is out of date, merging again", etag)
                    refused.add(etag)
                    continue
                if not (DEFECT == "only_412" and error.status):
                    raise
        return print("allowed:", ", ".join(hosts))
    return "the allowlist keeps changing"


launch(main)
