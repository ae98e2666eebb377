"""What a failure leaves must not stand in the way, and a retry has to know its own first attempt."""

import random
import sys
from pathlib import Path

import pytest
from conftest import python

STORE = f"[upstream.api]\nproxy = 'http://127.0.0.1:{{{{port}}}}'\nstart = ['{sys.executable}', '-S', '{Path(__file__).parent}/subjects/store.py', '{{{{port}}}}']\n"
LOST_REPLY = "[[fault]]\nkind = 'reset'\ncommit = true\nfirst = 1\n[expect]\noutcome = 'any'\n"
CURL = "curl -fsS -m 5"
KILLED = """route.api.file = { request = 'GET /tool.bin', file = 'tool.bin' }
fault = { kind = 'crash', after = '50%' }
expect.outcome = 'any'"""


def sh(script):
    return ["sh", "-c", script]


def twice(request):
    return f"{{ {CURL} {request} || {CURL} {request}; }} >/dev/null"


def test_half_a_file_under_its_final_name_does_not_heal(brownout):
    brownout.write("tool.bin", random.Random(1).randbytes(20_000))
    done = brownout.run(KILLED, sh(f"[ -e out ] || {CURL} -N $API_URL/tool.bin -o out"))
    assert done.failed == {"heals"} and "out has 10,000 bytes in place of 20,000 bytes" in done.check("heals")["seen"]
    assert len(done.run["calls"]) == len(done.run["exchanges"]) == 1 and done.run["rerun"]["call"]["outcome"] == "success"
    done = brownout.run(KILLED, sh(f"[ -e out ] || {{ {CURL} -N $API_URL/tool.bin -o part && mv part out; }}"))
    assert done.code == 0 and done.check("heals")["status"] == "pass"


@pytest.mark.parametrize(
    "script, heals",
    [
        (f"mkdir lock && {CURL} $UPSTREAM_URL && rmdir lock", "fail"),
        (f"mkdir lock && trap 'rmdir lock' EXIT && {CURL} $UPSTREAM_URL", "skip"),
        # It expires.
        (f"[ $(date +%s) -gt $(cat lock || echo 0) ] && expr $(date +%s) + 600 >lock && {CURL} $UPSTREAM_URL && rm lock", "pass"),
        # It never runs twice.
        (f"mkdir copy && {CURL} $UPSTREAM_URL -o copy/data", "pass"),
    ],
)
def test_a_lock_that_a_failure_leaves(brownout, script, heals):
    done = brownout.run("fault = { kind = 'status' }\nexpect.outcome = 'failure'", sh(script))
    assert done.check("heals")["status"] == heals and done.code == (heals == "fail"), done.text


def test_a_cache_that_keeps_a_broken_reply_does_not_heal(brownout):
    toml = "fault = { kind = 'malformed_json' }\nexpect.outcome = 'failure'"
    fetch = f"mkdir -p cache; [ -e cache/it ] || {CURL} $UPSTREAM_URL -o cache/it; jq .value cache/it"
    assert brownout.run(toml, sh(fetch)).failed == {"heals"}
    assert brownout.run(toml, sh(fetch + " || { rm cache/it; exit 1; }")).code == 0


def test_a_job_may_stand_by_the_outcome_in_its_journal(brownout):
    job = f"[ -e outcome ] || {{ {CURL} -d x $UPSTREAM_URL >/dev/null; echo $? >outcome; }}; exit $(cat outcome)"
    done = brownout.run("fault = { kind = 'status', status = 422 }\nexpect.outcome = 'failure'", sh(job))
    assert done.code == 0 and done.run["rerun"]["call"]["outcome"] == "failure"


@pytest.mark.parametrize(
    "job, status, failed",
    [
        ("mkdir lock || exit 0; SEND && rmdir lock", 503, {"heals"}),
        ("[ -e outbox ] || exit 0; rm outbox; SEND", 503, {"heals"}),
        ("[ -e outbox ] || exit 0; SEND && rm outbox", 503, set()),
        ("[ -e outbox ] || exit 0; SEND || { mv outbox failed; exit 1; }; rm outbox", 503, set()),
        ("[ -e outbox ] || exit 0; SEND; sent=$?; rm outbox; exit $sent", 422, set()),
    ],
)
def test_a_second_run_may_not_take_a_lost_write_for_done(brownout, job, status, failed):
    brownout.write("outbox", "a letter")
    toml = f"fault = {{ kind = 'status', status = {status} }}\nexpect.outcome = 'failure'"
    done = brownout.run(toml, sh(job.replace("SEND", f"{CURL} -d 'a letter' $UPSTREAM_URL/mail")))
    assert done.failed == failed, done.text


@pytest.mark.parametrize("path", ["/", "/pausing"])
def test_a_lock_on_a_real_server_whose_reply_is_lost(brownout, path):
    take, release = twice(f"-X LOCK -d me $API_URL{path}"), f"{CURL} -X UNLOCK $API_URL"
    done = brownout.run(STORE + LOST_REPLY, sh(f"{take} && {release}"))
    assert done.failed == {"heals", "own_write"}
    assert f"LOCK {path} on api got 423" in done.check("heals")["seen"] and "the server's store/lock" in done.check("heals")["seen"]
    knows_its_own = f"{CURL} -X LOCK -d me $API_URL || curl -s -X LOCK -d me $API_URL; {release}"
    assert "own_write" not in brownout.run(STORE + LOST_REPLY, sh(knows_its_own)).failed


def test_a_release_that_a_fault_keeps_out_is_not_the_programs_doing(brownout):
    toml = STORE + "[[fault]]\nkind = 'status'\nnth = [2, 3]\n[expect]\noutcome = 'any'"
    done = brownout.run(toml, sh(f"{CURL} -X LOCK -d me $API_URL && {twice('-X UNLOCK $API_URL')}"))
    assert done.code == 0 and done.run["rerun"]["call"]["outcome"] == "failure", done.text


@pytest.mark.parametrize(
    "path, seen",
    [
        *((path, None) for path in ("state", "once", "begin", "upsert")),
        *[("orders", "is one too many"), ("lines", "store/lines.log"), ("mail", "rests on a guess"), ("insert", "store/shop.db"), ("add", "store/shop.db")],
    ],
)
def test_a_real_server_shows_whether_a_repeat_did_harm(brownout, path, seen):
    done = brownout.run(STORE + LOST_REPLY, sh(twice(f"-d item=teapot $API_URL/{path}") + f" && {CURL} -d serial=seven $API_URL/state"))
    assert (seen in done.check("no_duplicates")["message"] and done.code == 1) if seen else done.code == 0, done.text


def test_a_file_of_an_unknown_format_leaves_a_repeat_to_observe(brownout):
    script = sh(twice("-d item=teapot $API_URL/packed"))
    assert brownout.run(STORE + LOST_REPLY, script).check("no_duplicates")["status"] == "inconclusive"
    assert brownout.run(STORE + LOST_REPLY, script, "--observe", "tail -c +9 store/packed").code == 0


@pytest.mark.parametrize(
    "write",
    [
        "-X PUT -H 'If-None-Match: *' -d mine $UPSTREAM_URL/blob",
        "-X PATCH -H 'If-Match: \"v1\"' -d mine $UPSTREAM_URL/blob",
        "-d mine \"$UPSTREAM_URL/upload?ifGenerationMatch=0\"",
        "--json '{\"policy\": {\"etag\": \"v1\"}}' $UPSTREAM_URL/set",
    ],
)
def test_a_mock_refuses_a_repeat_whose_condition_no_longer_holds(brownout, write):
    done = brownout.run(LOST_REPLY, sh(twice(write)))
    assert done.failed == {"own_write"} and [exchange["status"] for exchange in done.run["exchanges"]] == [None, 412]
    assert brownout.run(LOST_REPLY, sh(f"{CURL} {write} || curl -so /dev/null -w '%{{http_code}}' {write} | grep -q 412")).code == 0


def test_a_mock_shows_what_a_conditional_put_has_stored_until_it_is_deleted(brownout):
    put = f"{CURL} -X PUT -H 'If-None-Match: *' -d mine $UPSTREAM_URL/lock"
    script = f"{put} && ! {put} && {CURL} $UPSTREAM_URL/lock | grep -qx mine && {CURL} -X DELETE $UPSTREAM_URL/lock && {put}"
    assert brownout.run("", sh(script)).code == 0


SERVICE = """
    import http.server, urllib.request
    blocked_until = 0
    class Shop(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            global blocked_until
            try:
                assert time.time() > blocked_until
                status = urllib.request.urlopen(url).status
            except OSError:
                status, blocked_until = 502, time.time() + float(sys.argv[1])
            except AssertionError:
                status = 503
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()
    http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Shop).serve_forever()
"""


def test_a_service_has_to_answer_again_once_its_breaker_could_have_closed(brownout):
    toml = "fault = { kind = 'status', first = 1 }\nexpect.outcome = 'any'\nsubject = { service = 'given', call = 'GET /' }"
    assert brownout.run(toml, [*python(SERVICE), "120"]).check("heals")["status"] == "pass"
    assert brownout.run(toml, [*python(SERVICE), "inf"]).failed == {"heals"}
