"""POST /call under `serve`, and `expect` in POST /run."""

import json

import pytest
from conftest import PROJECT
from test_serve import ask

API = (PROJECT / "scenarios/fixtures/_api.toml").read_text()
DOWN = {"on": "api.item", "kind": "status"}


class Suite:
    def __init__(self, served):
        self.api, self.control = served["upstreams"]["api"], served["control"]

    def post(self, path, **body):
        assert ask(self.control + path, json.dumps(body)) == (200, '{"ok":true}')

    def judged(self):
        self.scenario = json.loads(ask(self.control + "/results")[1])["scenarios"][0]
        return {check["id"]: check["status"] for check in self.scenario["checks"] if check["status"] != "skip"}

    def failed(self):
        return {name for name, status in self.judged().items() if status != "pass"}


@pytest.fixture
def suite(brownout):
    with brownout.serve(API, "--quiet") as served:
        yield Suite(served)


@pytest.mark.parametrize("outcome, honest", [("success", "fail"), ("failure", "pass"), ("Degraded", "pass")])
def test_honest_is_judged(suite, outcome, honest):
    suite.post("/run", faults=[DOWN], expect={"outcome": "any"})
    ask(suite.api + "/item")
    suite.post("/call", outcome=outcome)
    assert suite.judged()["honest"] == honest and suite.scenario["score"]["recovery"] == (100 if honest == "pass" else 0)


@pytest.mark.parametrize("cancels", [True, False])
def test_each_call_answers_for_its_own_effects(suite, cancels):
    suite.post("/run", faults=[{**DOWN, "from_call": 2}], expect={"outcome": ["success", "failure"]})
    for outcome in ("success", "failure"):
        booking = json.loads(ask(suite.api + "/bookings", "{}")[1])["id"]
        if ask(suite.api + "/item")[0] == 503 and cancels:
            ask(f"{suite.api}/bookings/{booking}", method="DELETE")
        suite.post("/call", outcome=outcome)
    assert suite.failed() == (set() if cancels else {"no_orphans"})
    (run,) = suite.scenario["runs"]
    assert [exchange["call"] for exchange in run["exchanges"]] == [1, 1, 2, 2] + [2] * cancels
    assert run["calls"][0]["start_ms"] == 0 and run["calls"][0]["end_ms"] == run["calls"][1]["start_ms"]


@pytest.mark.parametrize(
    "expect, calls, check, status",
    [
        ({"output_lacks": ["Traceback"]}, [{"output": "fine"}, {"output": "fine"}], "output", "pass"),
        ({"output_lacks": ["Traceback"]}, [{"output": "fine"}, {}], "output", "inconclusive"),
        ({"output_lacks": ["Traceback"]}, [{"output": "Traceback"}, {}], "output", "fail"),
        ({"status": 200}, [{}], "status", "inconclusive"),
    ],
)
def test_what_was_expected_and_not_reported_is_no_pass(suite, expect, calls, check, status):
    suite.post("/run", expect=expect)
    for call in calls:
        ask(suite.api + "/item")
        suite.post("/call", outcome="success", **call)
    assert (suite.judged()[check], suite.scenario["verdict"]) == (status, status)


def test_a_call_that_has_not_ended_is_not_accused(suite):
    suite.post("/run", faults=[{**DOWN, "nth": 2}])
    ask(suite.api + "/item")
    suite.post("/call", outcome="success")
    ask(suite.api + "/bookings", "{}")
    ask(suite.api + "/item")
    assert "fail" not in suite.judged().values()
    assert [exchange["call"] for exchange in suite.scenario["runs"][0]["exchanges"]] == [1, None, None]
    suite.post("/call", outcome="success")
    assert suite.failed() == {"honest"}


def test_a_request_of_the_next_call_is_no_retry(suite):
    suite.post("/run", faults=[{**DOWN, "status": 400}], expect={"outcome": "failure"})
    for _ in range(5):
        ask(suite.api + "/item")
        suite.post("/call", outcome="failure")
    assert suite.failed() == set()


def test_expectations_are_laid_over_the_files_for_one_run(brownout):
    with brownout.serve("fault.kind = 'status'\n" + API, "--quiet") as served:
        suite = Suite(served)
        for body, failed in (('{"expect": {"outcome": "failure"}}', set()), ("expect.outcome = 'any'", set()), (" ", {"outcome"})):
            assert ask(suite.control + "/run", body)[0] == 200
            assert [ask(suite.api + "/item")[0] for _ in range(4)] == [503] * 4
            suite.post("/call", outcome="failure")
            assert suite.failed() - {"backoff"} == failed | {"attempt_limit"}
    assert served["done"].code == 1 and served["done"].run["calls"][0]["outcome"] == "failure"


@pytest.mark.parametrize("told, statuses", [({}, ["inconclusive"] * 2), ({"output": "a teapot", "status": 200}, ["pass"] * 2), ({"output": "", "status": 201}, ["fail"] * 2)])
def test_an_output_and_a_status_are_judged_if_they_are_told(suite, told, statuses):
    suite.post("/run", expect={"output_contains": "teapot", "status": 200})
    ask(suite.api + "/item")
    suite.post("/call", outcome="success", **told)
    assert [suite.judged().get(name) for name in ("output", "status")] == statuses


def test_a_credential_in_the_output_is_hidden(suite):
    ask(suite.api + "/item", Authorization="Bearer MADEUP0123456789")
    suite.post("/call", outcome="success", output="sent MADEUP0123456789")
    suite.judged()
    assert "MADEUP" not in json.dumps(suite.scenario) and suite.scenario["runs"][0]["calls"][0]["output"].startswith("sent ")


@pytest.mark.parametrize("path, body, cause", [
    ("/call", " ", "success, degraded or failure"),
    ("/call", '{"outcome": "any"}', "success, degraded or failure"),
    ("/call", '{"outcom": "success"}', "did you mean"),
    ("/call", '{"outcome": "success", "status": "ok"}', "200 to 599"),
    ("/call", json.dumps({"outcome": "success", "output": "x" * 65_537}), "64 KiB"),
    ("/run", '{"expect": {"outcom": "any"}}', "did you mean"),
    ("/run", '{"expect": {"effects": {"api.nothing": 1}}}', "api.nothing"),
    ("/run", '{"expect": 7}', "table"),
    ("/run", "[[check]]\nid = 'a'\ncommand = 'true'\n[expect]", "check"),
], ids=lambda value: value[:30])
def test_a_bad_body_changes_nothing(suite, path, body, cause):
    ask(suite.api + "/item")
    status, text = ask(suite.control + path, body)
    assert status == 400 and cause in text, text
    suite.judged()
    assert [len(suite.scenario["runs"][0][key]) for key in ("exchanges", "calls")] == [1, 0]
