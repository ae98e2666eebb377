"""The sound client that the Python programs share. It times requests with SIGALRM, so it is for the main thread.

Its policy: 5 attempts, waits of 0.3, 0.6, 1.2 and 2.4 s times a factor from 1 to 2, 15 s for a whole reply,
Retry-After obeyed (it gives up on more than 10 minutes), redirects followed within one origin if the method survives.
"""
import calendar
import itertools
import json
import logging
import random
import signal
import sys
import time
from collections import namedtuple
from email.utils import parsedate
from http.client import HTTPConnection, HTTPException
from urllib.parse import urljoin, urlsplit

DEFECT = "".join(sys.argv[1:2])
logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
log = logging.getLogger()


class ApiError(Exception):
    def __init__(self, message, status=None, retryable=True, pause=0):
        super().__init__(message)
        self.status, self.retryable, self.pause = status, retryable, pause


class Reply(namedtuple("Reply", "url status headers content")):
    def json(self, valid):
        """The body, if it is JSON that `valid` accepts."""
        try:
            if valid(value := json.loads(self.content.decode())):
                return value
        except (ValueError, LookupError, TypeError):
            pass
        raise ApiError(f"unusable reply from {urlsplit(self.url).path}")


def hinted_pause(headers):
    hint = headers.get("Retry-After", "").strip()
    if hint.isdigit():
        return int(hint)
    if moment := parsedate(hint):
        return max(0, calendar.timegm(moment) - time.time())
    millis = headers.get("retry-after-ms", "")
    return int(millis) / 1000 if millis.isdigit() else 0


def _expire(*_):
    raise TimeoutError("timed out")


def _exchange(method, url, data, headers, limit):
    where = urlsplit(url)
    link, pause = HTTPConnection(where.hostname, where.port), 0
    signal.signal(signal.SIGALRM, _expire)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, limit)
            link.request(method, where._replace(scheme="", netloc="").geturl(), data, headers)
            with link.getresponse() as answer:
                pause = hinted_pause(answer.headers)
                return Reply(url, answer.status, answer.headers, answer.read())
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            link.close()
    except (OSError, HTTPException) as cause:
        raise ApiError(f"{method} {where.path}: {type(cause).__name__}", pause=pause) from cause


def request(method, url, *, payload=None, data=None, headers=(), limit=15):
    """One attempt. Returns a whole 2xx reply, or raises ApiError. A limit of 0 is none."""
    headers = dict(headers)
    if payload is not None:
        data = json.dumps(payload).encode()
        headers["Content-Type"] = "application/json"
    for _ in range(6):
        reply = _exchange(method, url, data, headers, limit)
        if 200 <= reply.status < 300:
            return reply
        follows = reply.status in (307, 308) or (method == "GET" and reply.status in (301, 302, 303))
        target = urljoin(url, reply.headers.get("Location", ""))
        if not follows or "Location" not in reply.headers or urlsplit(target)[:2] != urlsplit(url)[:2]:
            break
        url = target
    passes = reply.status >= 500 or reply.status in (408, 409, 421, 425, 429) or "Retry-After" in reply.headers
    raise ApiError(f"{method} {urlsplit(url).path}: HTTP {reply.status}", reply.status, passes, hinted_pause(reply.headers))


def persist(action, tries=5):
    for number in itertools.count(1):
        try:
            return action()
        except ApiError as error:
            if number == tries or not error.retryable or error.pause > 600:
                raise
            pause = error.pause + 0.15 * 2**number * (1 + random.random())
            log.warning("%s (try %d of %d), sleeping %.2f s", error, number, tries, pause)
        time.sleep(pause)


def remove(url, tries=5, **options):
    """A DELETE, to which a 404 is as good as a 204."""
    try:
        persist(lambda: request("DELETE", url, **options), tries)
    except ApiError as error:
        if error.status != 404:
            raise


def launch(program):
    try:
        code = program()
    except ApiError as error:
        log.error("giving up: %s", error)
        code = 1
    sys.exit(code)
