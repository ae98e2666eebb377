"""Faults of the calls themselves, and what a service is like after an outage."""

import sys
from pathlib import Path

import pytest

SUBJECTS = Path(__file__).parent / "subjects"
HOOKS = """
    route.mail.send = { request = "POST /receipts", effect = true, idempotency = "key" }
    subject = { service = "false", observe = "curl -fsS http://127.0.0.1:$PORT/", parallel = true }
    call = [
      { name = "paid", request = "POST /", json = { id = "a{{unique}}", type = "paid", at = 1 }, delivery = "at_least_once" },
      { name = "shipped", request = "POST /", body = '{"id": "b", "type": "shipped", "at": 2}', delivery = "at_least_once" },
    ]
"""
GATEWAY = "route.upstream.price = { request = 'GET /{id}', latency = '350ms' }\nsubject = { service = 'false', call = 'GET /{{unique}}', restart = true }\n"


def hooks(form):
    return [sys.executable, SUBJECTS / "hooks.py", form]


def gateway(form):
    return ["node", SUBJECTS / "gateway.js", form]


@pytest.mark.parametrize(("form", "failing", "problem"), [
    ("sound", [], None),
    ("early_is_refused", [], None),
    ("races", ["call.paid is delivered twice at once"], "Acts twice on a call that is delivered twice"),
    ("forgets", ["call.paid is delivered again ten minutes late"], "Acts twice on a call that is delivered twice"),
    ("stale", ["call.paid comes after the next"], "Depends on the order in which calls come"),
])
def test_an_audit_delivers_events_twice_late_and_out_of_order(brownout, form, failing, problem):
    done = brownout("audit", "--scenario", brownout.write("s.toml", HOOKS), "--tag", "call", "--", *hooks(form))
    assert len(done.verdicts) == 7 and [name for name, verdict in done.verdicts.items() if verdict != "pass"] == failing, done.text
    assert [one["title"] for one in done.results["problems"]] == [problem] * len(failing)


@pytest.mark.parametrize(("form", "status"), [("sound", "pass"), ("stale", "fail")])
def test_what_observe_has_to_print(brownout, form, status):
    done = brownout.run(HOOKS + "fault = { kind = 'reorder', on = 'call.paid' }\nexpect.observed = 'shipped'", hooks(form))
    assert done.check("observed")["status"] == status, done.text
    assert [(one["name"], one["fault"]) for one in done.run["calls"][0]["requests"]] == [("shipped", None), ("paid", "reorder")]


def test_a_search_writes_a_finding_that_fails_again(brownout):
    world = HOOKS.replace('type = "paid"', 'type = "noted"')
    done = brownout("explore", brownout.write("s.toml", world), "--depth", "1", "--", *hooks("stale"))
    [finding] = done.results["exploration"]["findings"]
    assert brownout("run", finding["file"], "--out", "again").failed == {"same_result"}


@pytest.mark.parametrize(("texts", "outcome"), [("failed_when = ['no', 'queued']", "failure"), ("degraded_when = ['no', 'queued']", "degraded"), ("failed_when = 'no'", "success")])
def test_a_text_in_a_2xx(brownout, texts, outcome):
    world = HOOKS.replace("parallel = true", texts).replace("at_least_once", "once")
    assert brownout.run(world, hooks("sound")).run["calls"][0]["outcome"] == outcome


@pytest.mark.parametrize(("text", "message"), [
    ("fault = { kind = 'duplicate', on = 'call.pade' }", 'did you mean "paid"'),
    ("fault = { kind = 'duplicate', on = 'mail' }", "strikes the calls of a service"),
    ("fault = { kind = 'duplicate', concurrent = true, delay = '1s' }", "both at once and late"),
])
def test_a_fault_of_calls_that_makes_no_sense(brownout, text, message):
    done = brownout.run(HOOKS + text)
    assert done.code == 2 and message in done.text, done.text


@pytest.mark.parametrize(("form", "written", "audited"), [("cancels", "pass", "pass"), ("times_out", "fail", "pass"), ("waits", "fail", "fail")])
def test_a_caller_hangs_up(brownout, form, written, audited):
    done = brownout.run(GATEWAY + "fault = [{ kind = 'hang', first = 1 }, { kind = 'hang_up' }]", gateway(form))
    assert (done.run["calls"][0]["ending"], done.check("cancels")["status"], done.scenario["verdict"]) == ("hung_up", written, written), done.text
    audit = brownout("audit", "--scenario", "s.toml", "--tag", "call", "--", *gateway(form))
    assert audit.scenario["verdict"] == audited and bool(audit.scenario["warnings"]) == (form == "times_out"), audit.text


@pytest.mark.parametrize(("form", "failed"), [("drains", set()), ("times_out", {"drains"})])
def test_sigterm_in_the_middle_of_a_call(brownout, form, failed):
    done = brownout.run(GATEWAY + "fault = { kind = 'crash', signal = 'TERM', first = 1 }", gateway(form))
    assert done.failed == failed and done.check("drains")["status"] != "skip", done.text


@pytest.mark.parametrize(("form", "expect", "status"), [
    ("sheds", "recovers_within = '6s'", "pass"), ("queues", "recovers_within = '6s'", "fail"), ("queues", "", "fail"), ("sheds", "recovers_within = '1h'", "inconclusive"),
])
def test_a_backlog_that_outlasts_its_outage(brownout, form, expect, status):
    load = "reference = false\nfault = { kind = 'hang', from = '2s', until = '7s' }\nload = { calls = 180, concurrency = 180, every = '125ms' }\n"
    done = brownout.run(f"{GATEWAY.replace('350ms', '450ms' if form == 'queues' else '200ms')}{load}[expect]\nmin_rate = 0.5\n{expect}", gateway(form))
    assert done.check("heals")["status"] == status, done.text
    assert (done.scenario["load"]["time_to_recover_ms"] is None) == (form == "queues")
