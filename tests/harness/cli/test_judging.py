"""The reference and the other runs that settle a doubt, through the program."""

import os
import signal
import time

import pytest
from conftest import BLIP, CURL, SHARED, eventually, python

GET = """
import json, urllib.request
def get(path, body=None):
    return json.load(urllib.request.urlopen(url + path, body, timeout=5))
"""
PAGES = """
route.api.first = { request = "GET /1", json = { amounts = [3, 4] } }
route.api.second = { request = "GET /2", json = { amounts = [5] } }
fault = { on = "api.second", kind = "status", first = 1 }
reference = true
"""
TOTAL = """
amounts, attempts = [], 0
for _ in range(3):
    try:
        if sys.argv[1] == "clears": amounts = []
        for page in ("/1", "/2"):
            attempts += 1
            amounts += get(page)["amounts"]
        break
    except OSError:
        time.sleep(1)
print(sys.argv[2].format(total=sum(amounts), count=len(amounts)), "after", attempts, "attempts")
"""
SHELL_PAGER = 'for page in 1 2; do curl -fs "$UPSTREAM_URL/items?page=$page"; done; true'


@pytest.mark.parametrize("line", ["total {total}", "{count} rows"])
@pytest.mark.parametrize("habit, failed", [("clears", set()), ("keeps", {"same_result"})])
def test_a_number_that_comes_from_replies_is_told_from_a_count_of_attempts(brownout, habit, line, failed):
    done = brownout.run(PAGES, [*python(GET + TOTAL), habit, line])
    assert (done.failed, done.check("same_result")["status"]) == (failed, "fail" if failed else "pass"), done.text


def test_standard_error_is_no_part_of_the_result(brownout):
    script = "for n in 1 2; do curl -fs $API_URL/1 >&2; curl -fs $API_URL/2 && break; sleep 1; done"
    toml = PAGES.replace("[3, 4]", "['pears', 'plums']")
    assert brownout.run(toml, ["sh", "-c", script]).failed == set()
    assert brownout.run(toml, ["sh", "-c", script.replace(">&2", "")]).failed == {"same_result"}


@pytest.mark.parametrize("setting, verdict", [("true", "fail"), ("'auto'", "fail"), ("false", "inconclusive")])
def test_a_doubt_is_settled_by_a_reference_or_told(brownout, setting, verdict):
    done = brownout.run(f"reference = {setting}\nfault = {{ kind = 'status', first = 1 }}", ["sh", "-c", SHELL_PAGER])
    assert done.check("honest")["status"] == done.scenario["verdict"] == verdict
    assert ('ref = "{{query.page}}"' in done.text) == (verdict == "inconclusive")


def test_no_further_run_is_made_with_reference_false_or_behind_a_proxy(brownout):
    brownout.run(BLIP + 'reference = false', ["sh", "-c", "echo >>runs; curl -fs --retry 3 $UPSTREAM_URL"], *SHARED)
    with brownout.serve("") as real:
        proxied = f"upstream.api.proxy = '{real['upstreams']['upstream']}'\nfault = {{ kind = 'status', first = 1 }}"
        assert brownout.run(proxied, ["sh", "-c", "echo >>runs; " + SHELL_PAGER], *SHARED).scenario["verdict"] == "inconclusive"
    assert (brownout.folder / "runs").read_text() == "\n\n"


@pytest.mark.parametrize("rounds, failed", [("1 2 3", set()), ("1", {"stops_on_permanent"})])
def test_a_loop_that_goes_on_after_a_failure_is_not_retrying(brownout, rounds, failed):
    again = "curl -fs $UPSTREAM_URL" if failed else "false"
    script = f"for n in {rounds}; do curl -fs $UPSTREAM_URL || {again} || code=1; done; exit $code"
    assert brownout.run("fault = { kind = 'status', status = 400 }\nexpect.outcome = 'any'", ["sh", "-c", script]).failed == failed


@pytest.mark.parametrize("key, failed", [("order-7", set()), ("$$", {"no_duplicates", "stable_key"})])
def test_a_job_that_asks_to_be_run_again_is_one_call(brownout, key, failed):
    toml = "fault = { kind = 'reset', commit = true }\nsubject.rerun_on = 75"
    done = brownout.run(toml, ["sh", "-c", f'curl -fs -d x -H "Idempotency-Key: {key}" $UPSTREAM_URL/pay || exit 75'])
    assert done.failed - {"same_result"} == failed
    assert [(call["outcome"], call["reruns"]) for call in done.run["calls"]] == [("success", 1)]
    assert [exchange["fault"] for exchange in done.run["exchanges"]] == ["reset", None]


def test_a_rerun_meets_no_refusal_and_has_a_limit(brownout):
    assert brownout.run("fault.kind = 'refuse'\nsubject.rerun_on = 7", CURL).code == 0
    assert brownout.run("subject.rerun_on = 3", ["sh", "-c", "curl -s $UPSTREAM_URL; exit 3"]).run["calls"][0]["reruns"] == 10


@pytest.mark.parametrize("fault", ["", "fault = { on = 'a.cancel', kind = 'reset', commit = true }\n"])
@pytest.mark.parametrize("undo, failed", [("&", set()), (";", {"undo_order"})])
def test_undos_that_do_not_wait_for_each_other_have_no_order(brownout, fault, undo, failed):
    routes = fault + "".join(f"route.{n}.book = {{ request = 'PUT /{{id}}', effect = true }}\nroute.{n}.cancel = {{ request = 'DELETE /{{id}}', undoes = '{n}.book' }}\n" for n in "ab")
    script = f"curl -sXPUT $A_URL/1; curl -sXPUT $B_URL/1; curl -sXDELETE $A_URL/1 {undo} sleep 0.1; curl -sXDELETE $B_URL/1; wait; false"
    assert brownout.run(routes + "expect.outcome = 'failure'", ["sh", "-c", script]).failed == failed


@pytest.mark.parametrize("timeout, wait, failed", [(2, 3, set()), (5, 0, {"attempt_timeout"})])
def test_a_socket_that_is_closed_late_is_told_from_a_long_timeout(brownout, timeout, wait, failed):
    client = python(f"""
        import http.client
        for wait in ({wait}, 0):
            connection = http.client.HTTPConnection(url[7:], timeout={timeout})
            connection.request("GET", "/")
            try: sys.exit(not connection.sock.recv(999))
            except TimeoutError: time.sleep(wait)
            connection.close()
    """)
    done = brownout.run("fault = { kind = 'hang', first = 1 }\nexpect.timeout = '2s'", client)
    assert (done.failed, done.code) == (failed, len(failed)), done.text


def test_skip_and_time_limit_on_the_command_line(brownout):
    done = brownout.run("fault.kind = 'hang'", CURL, "--time-limit", "7s", "--skip", "outcome")
    assert (done.failed, done.run["calls"][0]["end_ms"] - done.run["calls"][0]["start_ms"]) == ({"finishes"}, pytest.approx(7000))
    assert "--skip outcome --time-limit 7s" in done.scenario["reproduce"]
    assert 'did you mean "outcome"' in brownout.run("", CURL, "--skip", "outcom").text


def test_a_run_in_which_brownout_was_held_up_is_made_again(brownout):
    brownout.write("s.toml", "fault = { kind = 'status', first = 1 }")
    script = "echo >>runs; until [ -e go ]; do sleep 0.01; done; curl -fs --retry 1 $UPSTREAM_URL"
    process = brownout.start("run", "s.toml", "--clock", "real", *SHARED, "--", "sh", "-c", script)
    eventually((brownout.folder / "runs").exists)
    os.kill(process.pid, signal.SIGSTOP)
    time.sleep(1)
    brownout.write("go", "")
    os.kill(process.pid, signal.SIGCONT)
    assert brownout.finish(process).code == 0 and len((brownout.folder / "runs").read_text()) >= 2


def test_under_serve_a_dimension_that_needs_calls_has_no_score(brownout):
    with brownout.serve("fault = { kind = 'status', first = 1 }\nexpect.requests.upstream = 2") as served:
        assert os.system(f"curl -fs -o /dev/null --retry 1 {served['upstreams']['upstream']}") == 0
    assert (served["done"].code, served["done"].results["score"]["recovery"], served["done"].results["score"]["timing"]) == (0, None, 100)


SHIPPER = """
import json, urllib.request, uuid
habit, held = sys.argv[1], []
def send(events, key):
    try:
        return urllib.request.urlopen(urllib.request.Request(url + "/events", json.dumps({"events": events}).encode(), {"Idempotency-Key": key}))
    except OSError:
        time.sleep(1)
for number in (1, 3, 5):
    batch, held = held + [{"id": number}, {"id": number + 1}], []
    if send(batch, key := str(uuid.uuid4())) or habit == "drops":
        continue
    if habit == "merges":
        held = batch
    elif habit == "repeats":
        assert send(batch, key)
    else:
        for event in batch[: 1 if habit == "splits and forgets" else None]:
            send([event], str(uuid.uuid4()))
"""


@pytest.mark.parametrize(
    "fault, habit, failed",
    [
        ("{ kind = 'status', first = 1 }", "merges", set()),
        ("{ kind = 'status', first = 1 }", "splits", set()),
        ("{ kind = 'status', status = 413, first = 1 }", "splits", set()),
        ("{ kind = 'reset', commit = true, first = 1 }", "repeats", set()),
        ("{ kind = 'status', first = 1 }", "drops", {"honest", "same_result"}),
        ("{ kind = 'status', nth = 3 }", "merges", {"honest", "same_result"}),
        ("{ kind = 'status', first = 1 }", "splits and forgets", {"honest"}),
        ("[{ kind = 'status', status = 413, first = 1 }, { kind = 'status', nth = 3 }]", "splits", {"honest"}),
        ("{ kind = 'reset', commit = true, first = 1 }", "merges", {"no_duplicates"}),
        ("{ kind = 'reset', commit = true, first = 1 }", "splits", {"no_duplicates"}),
    ],
)
def test_batches_are_judged_by_their_items(brownout, fault, habit, failed):
    done = brownout.run(f"reference = true\nfault = {fault}", [*python(SHIPPER), habit])
    assert (done.failed, done.code) == (failed, 1 if failed else 0), done.text


@pytest.mark.parametrize("tolerated, failed", [("404", set()), ("4??", {"honest"})])
def test_a_404_is_an_answer_only_to_a_client_that_tells_it_from_other_errors(brownout, tolerated, failed):
    script = f"""case $(curl -so /dev/null -w '%{{http_code}}' $UPSTREAM_URL/users/ann) in
        200) ;; {tolerated}) curl -fs -d name=ann $UPSTREAM_URL/users ;; *) false ;; esac"""
    done = brownout.run("fault = { kind = 'status', status = 404, first = 1 }", ["sh", "-c", script])
    assert (done.failed - {"same_result"}, done.code) == (failed, len(failed)), done.text


@pytest.mark.parametrize("wait, curve, jitter", [("random.uniform(0, 0.025 * 2**retry)", "unknown", "full"), ("0", "none", "none")])
def test_two_short_waits_are_told_from_none(brownout, wait, curve, jitter):
    client = python(GET + f"""
import random
for retry in range(3):
    try: sys.exit(not get("/"))
    except OSError: time.sleep({wait})
sys.exit(1)""")
    done = brownout("audit", "--filter", "503_endless", "--", *client)
    assert (done.results["policy"]["curve"], done.results["policy"]["jitter"], done.failed) == (curve, jitter, set()), done.text
