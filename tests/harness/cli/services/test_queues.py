"""A service with workers on a started Redis: who is killed, what is chatter, and when a run ends."""

import sys
from pathlib import Path

import pytest

SHOP = Path(__file__).parent / "subjects/queue_shop.py"
WORLD = f"""
    upstream.queue = {{ start = "redis-server --port {{{{port}}}} --save '' --hz 1", proxy = "tcp://127.0.0.1:{{{{port}}}}" }}
    route.carrier.ship = {{ request = "POST /shipments", effect = true, idempotency = "key" }}
    route.carrier.alive.request = "POST /alive"
    subject = {{ service = ["{sys.executable}", "{SHOP}", "api"], call = "POST /{{{{unique}}}}", env.FORM = "@" }}
    process.worker = {{ command = ["{sys.executable}", "{SHOP}", "worker"], count = 2 }}
    expect.effects = {{ "carrier.ship" = 1 }}
"""


def run(brownout, form, text=""):
    return brownout.run(WORLD.replace("@", form) + text)


@pytest.mark.parametrize(("form", "failed"), [("", set()), ("pops", {"effects"})])
def test_a_crash_kills_only_the_worker_that_sent_the_request(brownout, form, failed):
    done = run(brownout, form, "reference = false\nfault = { on = 'carrier.ship', kind = 'crash', commit = false, first = 1 }")
    [kill] = done.run["kills"]
    assert kill["process"] in ("worker 1", "worker 2") and kill["restarted_at_ms"] and done.failed == failed, done.text
    assert done.scenario["clock"] == "warp"


def test_work_that_is_scheduled_is_waited_for_and_chatter_is_left_out(brownout):
    done = run(brownout, "late beats pops", "reference = false")
    assert done.code == 0 and done.run["effects"][0]["commit_ms"] > 240000, done.text
    assert {beat["request"] for beat in done.run["chatter"]} == {"BRPOP on queue", "SET on queue", "POST /alive on carrier"}
    assert sorted(one["method"] for one in done.run["exchanges"] if one["call"]) == ["BRPOP", "POST", "RPUSH"]
    assert done.run["duration_ms"] < done.run["effects"][0]["commit_ms"] + 2000


@pytest.mark.parametrize(("form", "is_doubled"), [("unkeyed", True), ("", False)])
def test_a_job_that_is_sent_again_after_its_lease_is_seen(brownout, form, is_doubled):
    done = run(brownout, form, "fault = { kind = 'reset', when_sent = 'LREM', first = 1 }")
    assert [one["path"] for one in done.run["exchanges"]].count("/shipments") == 2 and ("no_duplicates" in done.failed) == is_doubled, done.text


def test_a_search_aims_at_the_pop_that_has_a_job_and_at_no_chatter(brownout):
    world = WORLD.replace("@", "pops beats").replace("count = 2", "count = 1")
    done = brownout("audit", "--scenario", brownout.write("s.toml", world), "--filter", "on queue commits")
    assert [name.split()[0] for name in done.verdicts] == ["BRPOP", "RPUSH", "RPUSH"], done.text
    lost = done.scenario["runs"][0]
    assert done.scenario["verdict"] != "pass" and not lost["effects"] and [one["method"] for one in lost["exchanges"] if one["fault"]] == ["BRPOP"]


def test_a_worker_that_dies_of_a_fault_is_started_again(brownout):
    done = run(brownout, "dies", "reference = false\nfault = { on = 'carrier.ship', kind = 'status', first = 1 }")
    assert done.code == 0 and "and was started again: urllib.error.HTTPError" in done.text, done.text


@pytest.mark.parametrize(("command", "code", "said"), [
    ("echo no such table; exit 3", 2, "the process other ended (exit 3) with no fault"),
    ("test $FORM = pops && test $PORT != {{port}}", 0, ""),
])
def test_a_process_that_ends_with_no_fault(brownout, command, code, said):
    done = run(brownout, "pops", f"reference = false\nprocess.other.command = '{command}'")
    assert done.code == code and said in done.text, done.text


def test_a_process_needs_a_service(brownout):
    done = brownout.run("subject.command = 'true'\nprocess.worker.command = 'true'")
    assert done.code == 2 and "`process` is for a scenario with a service" in done.text
