"""Makes a bucket match a site: lists it by following Link headers, PUTs what differs, then DELETEs what is left over.
short_listing: a later page that cannot be read ends the listing.
patient_delete: its deletes have no timeout."""
import hashlib
import os
import re
from urllib.parse import urljoin

from client import DEFECT, ApiError, launch, log, persist, remove, request

BUCKET = os.environ["STORE_URL"] + "/buckets/site/objects"
SITE = {"about.html": b"<h1>About us</h1>", "index.html": b"<h1>Spring sale</h1>", "robots.txt": b"", "style.css": b"h1{color:teal}"}


def page(url):
    reply = request("GET", url)
    objects = reply.json(lambda found: isinstance(found, list) and all(item["name"] and item["md5"] for item in found))
    link = re.search(r'<([^>]+)>;\s*rel="next"', reply.headers.get("Link", ""))
    return {item["name"]: item["md5"] for item in objects}, link and urljoin(reply.url, link[1])


def main():
    remote, url = {}, BUCKET + "?per_page=2"
    while url:
        try:
            objects, url = persist(lambda: page(url))
        except ApiError:
            if DEFECT == "short_listing" and remote:
                break
            raise
        remote.update(objects)
    log.info("%d objects in the bucket, %d files here", len(remote), len(SITE))
    for name, content in SITE.items():
        if remote.get(name) != hashlib.md5(content).hexdigest():
            persist(lambda: request("PUT", f"{BUCKET}/{name}", data=content, headers={"Content-Type": "application/octet-stream"}))
            print("upload:", name)
    for name in sorted(remote.keys() - SITE.keys()):
        remove(f"{BUCKET}/{name}", limit=0 if DEFECT == "patient_delete" else 15)
        print("delete:", name)
    print("in sync")


launch(main)
