"""Each fault with a client that it catches, and a fixed twin that passes."""

import json
import socket

import pytest
from conftest import python

HTTP = """
    import http.client, json
    def connect(timeout=60):
        return http.client.HTTPConnection(os.environ["UPSTREAM_HOST"], os.environ["UPSTREAM_PORT"], timeout=timeout)
    def ask(method="GET", path="/", body=None, headers={}, on=None):
        on = on or connect()
        on.request(method, path, body, headers)
        return on.getresponse()
    fixed = sys.argv[1] == "fixed"
"""


def twins(brownout, text, source):
    """The result of the flawed one, once the fixed one has passed."""
    fixed = brownout.run(text, [*python(HTTP + source), "fixed"], "--out", "fixed")
    assert fixed.code == 0 and fixed.scenario["warnings"] == [], fixed.text
    return brownout.run(text, [*python(HTTP + source), "flawed"])


@pytest.mark.parametrize(("fault", "wait"), [
    ("kind = 'rate_limit', limit = 1, per = '1m', status = 403, retry_after_as = 'epoch', headers.X-RateLimit-Limit = 1", "int(reply.headers['X-RateLimit-Reset']) - time.time()"),
    ("kind = 'status', status = 403, retry_after = '1m', retry_after_as = 'reset', nth = 2", "int(reply.headers['RateLimit-Reset'])"),
])
def test_a_rate_limit_as_a_403(brownout, fault, wait):
    assert twins(brownout, f"fault = {{ {fault} }}", f"""
    for page in "12":
        while (reply := ask(path="/" + page)).status == 403:
            time.sleep({wait} if fixed else 20)
    """).failed == {"retry_after"}


@pytest.mark.parametrize("text", ["upstream.upstream.idle_timeout = '5s'", "fault = { kind = 'close', reused = true, first = 1 }"])
def test_a_connection_that_was_kept_too_long(brownout, text):
    flawed = twins(brownout, text, """
    kept = connect()
    ask(path="/1", on=kept).read()
    time.sleep(30)
    try:
        ask(path="/2", on=kept).read()
    except OSError:
        if fixed:
            ask(path="/2").read()
    """)
    assert "honest" in flawed.failed and flawed.run["exchanges"][1]["reused"]


def test_a_connection_in_use_is_not_idle(brownout):
    source = "    kept = connect()\n    for _ in range(3):\n        ask(on=kept).read()\n        time.sleep(4)"
    done = brownout.run("upstream.upstream.idle_timeout = '5s'\nfault = { kind = 'delay', delay = '9s' }", [*python(HTTP + source), ""])
    assert done.code == 0 and {one["connection"] for one in done.run["exchanges"]} == {1}


@pytest.mark.parametrize("kind", ["reset", "close", "truncate"])
def test_an_end_after_a_silence(brownout, kind):
    flawed = twins(brownout, f"fault = {{ kind = '{kind}', delay = '40s', first = 1 }}\nexpect.within = '20s'", """
    try:
        ask(on=connect(5 if fixed else None)).read()
    except (OSError, http.client.HTTPException):
        time.sleep(1)
        ask().read()
    """)
    first = flawed.run["exchanges"][0]
    assert flawed.failed == {"in_time"} and first["ending"] == "dropped" and first["end_ms"] - first["start_ms"] >= 40000
    assert first["status"] == (200 if kind == "truncate" else None)


@pytest.mark.parametrize(("direction", "least"), [("down", 30), ("up", 20), ("both", 50)])
def test_a_slow_link_beside_another_fault(brownout, direction, least):
    brownout.write("blob", "x" * 300_000)
    flawed = twins(brownout, f"""
        route.upstream.swap = {{ request = "PUT /", file = "blob" }}
        fault = [{{ kind = "throttle", rate = "10 kB/s", direction = "{direction}" }}, {{ kind = "status", first = 1 }}]
    """, """
    import signal
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("too slow"))
    for _ in range(2):
        signal.alarm(100 if fixed else 15)
        reply = ask("PUT", body=b"y" * 200_000)
        if len(reply.read()) == 300_000:
            break
        time.sleep(1)
    """)
    refused, slow = json.loads((brownout.folder / "fixed/results.json").read_text())["scenarios"][0]["runs"][0]["exchanges"]
    assert flawed.failed == {"outcome"} and (refused["status"], slow["fault"]) == (503, "throttle")
    assert least * 1000 <= slow["end_ms"] - slow["start_ms"] < (least + 9) * 1000


@pytest.mark.parametrize(("skipped", "version", "failed"), [(0, '"old"', {"same_result"}), (1, None, {"honest", "same_result"})])
def test_a_download_that_resumes(brownout, skipped, version, failed):
    brownout.write("rows.json", json.dumps([f"row-{number:04}" for number in range(100)]))
    flawed = twins(brownout, "reference = true\nroute.upstream.rows = { request = 'GET /', file = 'rows.json', ranges = true }\nfault = { kind = 'truncate', first = 1 }", """
    reply = ask()
    try:
        rows = reply.read()
    except http.client.IncompleteRead as cut:
        time.sleep(1)
        skipped, version = (0, None) if fixed else FLAW
        rows = cut.partial + ask(headers={"Range": f"bytes={len(cut.partial) + skipped}-", "If-Range": version or reply.headers["ETag"]}).read()
    print(rows.decode())
    """.replace("FLAW", repr((skipped, version))))
    assert flawed.failed | {"same_result"} == failed and flawed.code == 1 and flawed.run["exchanges"][1]["status"] == (200 if version else 206)


@pytest.mark.parametrize(("asked", "answer"), [("2-4", "206 bytes 2-4/10 234"), ("-3", "206 bytes 7-9/10 789"), ("8-99", "206 bytes 8-9/10 89"),
                                               ("10-", "416 bytes */10 "), ("5-2", "200 None 0123456789"), ("0-1,4-5", "200 None 0123456789")])
def test_ranges(brownout, asked, answer):
    source = f"    reply = ask(headers={{'Range': 'bytes={asked}'}})\n    print(reply.status, reply.headers['Content-Range'], reply.read().decode())"
    done = brownout.run("route.upstream.digits = { request = 'GET /', body = '0123456789', ranges = true }", [*python(HTTP + source), ""])
    assert done.run["calls"][0]["output"] == answer + "\n"


def test_events_that_resume(brownout):
    flawed = twins(brownout, """
        reference = true
        fault = { kind = "stream_cut", how = "clean", after = 2, first = 1 }
        [route.upstream.feed]
        request = "GET /"
        resumes = true
        events = [{ id = 1, retry = 3000, data = "apple" }, { id = 2, data = "pear" }, { id = 3, data = "plum" }, { id = 4, event = "end", data = "quince" }]
    """, """
    seen = {}
    while seen.get("event") != "end":
        time.sleep(int(seen.get("retry", 0)) / 1000)
        for line in ask(headers={"Last-Event-ID": seen["id"]} if fixed and seen else {}).read().decode().splitlines():
            name, _, seen[name] = line.partition(": ")
            if name == "data":
                print(seen[name])
    """)
    assert flawed.failed == {"same_result"}


BATCHES = {
    "'elasticsearch'": ("''.join(json.dumps({'index': {}}) + '\\n' + json.dumps(item) + '\\n' for item in items)",
                        "[n for n, one in enumerate(answer['items']) if one['index']['status'] > 299]"),
    "'sqs'": ("json.dumps({'Entries': [{'Id': str(n), 'MessageBody': item['name']} for n, item in enumerate(items)]})", "[int(one['Id']) for one in answer['Failed']]"),
    "{ items = 'rows' }": ("json.dumps({'rows': items})", "answer['failed']"),
}


@pytest.mark.parametrize("shape", BATCHES)
@pytest.mark.parametrize(("again", "failed"), [("items", {"no_duplicates"}), ("items[:len(failed)]", {"no_duplicates", "honest"}), ("[]", {"honest"})])
def test_a_batch_of_which_a_part_fails(brownout, shape, again, failed):
    body, failures = BATCHES[shape]
    flawed = twins(brownout, f"route.upstream.bulk = {{ request = 'POST /', batch = {shape} }}\nfault = {{ kind = 'partial', items = [2, 4], first = 1 }}", f"""
    items = [{{"name": name}} for name in ("apple", "pear", "plum", "quince")]
    while items:
        answer = json.load(ask("POST", body={body}))
        failed = {failures}
        items = [items[n] for n in failed] if fixed or not failed else {again}
        time.sleep(1)
    """)
    assert flawed.failed - {"same_result"} == failed, flawed.text


@pytest.mark.parametrize(("again", "failed"), [("items", {"no_duplicates", "same_result"}), ("[]", {"honest", "same_result"})])
def test_equal_items_are_counted_and_their_retries_are_one_chain(brownout, again, failed):
    body, failures = BATCHES["'elasticsearch'"]
    flawed = twins(brownout, """
        reference = true
        route.upstream.bulk = { request = "POST /", batch = "elasticsearch" }
        fault = { kind = "partial", items = [1, 3], first = 2 }
        expect.retry = { base = "1s", factor = 2, jitter = "none" }
    """, f"""
    items, wait = [{{"beat": 1}}] * 5, 1
    while items:
        answer = json.load(ask("POST", body={body}))
        items = [items[n] for n in {failures}] if fixed or not answer["errors"] else {again}
        time.sleep(wait)
        wait *= 2
    """)
    assert flawed.failed == failed, flawed.text


def test_items_with_names_may_be_sent_again(brownout):
    source = "    for _ in range(2):\n        ask('POST', body=json.dumps([{'n': n} for n in range(3)])).read()\n        time.sleep(1)"
    done = brownout.run("route.upstream.bulk = { request = 'POST /', batch.name = 'n', idempotency = 'ref' }\nfault = { kind = 'partial', first = 1 }", [*python(HTTP + source), ""])
    assert done.code == 0 and [effect["item"] for effect in done.run["effects"]] == ["0", "2", "1"], done.text


def exchange(served, request, half_closes=False):
    host, port = served["upstreams"]["upstream"].removeprefix("http://").split(":")
    with socket.create_connection((host, port), timeout=60) as connection:
        connection.sendall(request)
        if half_closes:
            connection.shutdown(socket.SHUT_WR)
        return connection.makefile("rb").read()


def test_what_http_asks_of_a_server(brownout):
    with brownout.serve("""
        route.upstream.reset = { request = "POST /reset", status = 205, headers.Connection = ["keep-alive", "close"] }
        route.upstream.secret = { request = "GET /secret", status = 401 }
        route.upstream.slow = { request = "GET /slow", latency = "300ms", body = "late" }
    """) as served:
        reset = exchange(served, b"POST /reset HTTP/1.1\r\n\r\n")
        assert b"Content-Length: 0\r\n" in reset and reset.endswith(b"\r\n\r\n")
        assert b"WWW-Authenticate: Bearer" in exchange(served, b"GET /secret HTTP/1.0\r\n\r\n")
        late = exchange(served, b"GET /slow HTTP/1.1\r\n\r\n", half_closes=True)
        assert late.startswith(b"HTTP/1.1 200") and late.endswith(b"late")


def test_a_client_that_closes_both_sides_has_left(brownout):
    done = brownout.run("fault = { kind = 'delay', delay = '5s' }", [*python(HTTP + "    left = connect()\n    left.request('GET', '/')\n    left.close()\n    time.sleep(9)"), ""])
    assert done.run["exchanges"][0]["ending"] == "client_left"


@pytest.mark.parametrize(("text", "said"), [
    ("fault = { kind = 'throttle', rate = '10 kB' }", "needs a `rate`"),
    ("fault = { kind = 'throttle', rate = '1 kB/s', direction = 'up', count = 'chain' }", "before its chain is known"),
    ("fault.kind = 'partial'", "needs a mock route with `batch`"),
    ("fault.kind = 'session_lost'", 'api = "mcp"'),
    ("fault = { kind = 'refuse', delay = '1s' }", "sees no requests"),
    ("route.a.b = { request = 'GET /', replies_by = 'conversation' }", "only a model"),
    ("route.a.b.tool = 'refund'", "serves no tools"),
    ("route.a.b = { request = 'POST /', batch = 'sqs', body = 'x' }", "has both"),
    ("upstream.db.proxy = 'tcp://db'", "not the URL of a server"),
    ("upstream.db.proxy = 'tcp://db:1'\nfault.kind = 'status'", "needs HTTP"),
    ("fault = { kind = 'reset', when_sent = 'COMMIT' }", "is for a tcp:// upstream"),
    ("fault = { kind = 'crash', grace = '1s' }", "KILL leaves no time"),
    ("subject = { service = 'x', call = 'GET /', poll = 'GET /', succeeded_when = 'a' }", "`failed_when`"),
    ("subject.command = 'x'\nexpect.status = 503", "a service's reply"),
])
def test_keys_that_cannot_work(brownout, text, said):
    done = brownout("validate", brownout.write("s.toml", text))
    assert done.code == 2 and said in done.text and "s.toml:" in done.text, done.text
