"""What commit 42d2440 wrote still opens, whole. If a test here fails, fix the product."""

import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import PROJECT
from test_release import assert_holds, assert_judged, gating_changes

STORED = Path(__file__).resolve().parent / "42d2440"
PAY = ("--", "sh", "pay.sh")
AUDIT = ("audit", "--scenario", "shop.toml")
AUDITED = [word for name in ("503_once", "write_504", "write_reply_lost", "permanent_401", "at_shop_pay-hang-once", "at_shop_item-rejected-always", "hang_body") for word in ("--filter", name)]


@pytest.fixture(autouse=True)
def project(brownout):
    shutil.copytree(STORED, brownout.folder, dirs_exist_ok=True)


def stored(name):
    return json.loads((STORED / f"{name}.json").read_text())


@pytest.mark.parametrize("name", ["run", "audit", "explore"])
def test_a_stored_result_is_written_again_with_every_value(brownout, name):
    done = brownout("report", f"{name}.json", "--out", "explored")
    assert done.code == 1, done.text
    then = stored(name)
    then["left_out"].sort()
    for finding in then.get("exploration", {}).get("findings", []):
        if not (STORED / finding["file"]).exists():
            del finding["link"]
    # Defects go before problems of policy.
    then["problems"].sort(key=lambda problem: problem["check"] in {"outcome", "jitter", "backoff", "retry_after", "stops_on_permanent"})
    assert_holds(done.results, then)


def test_a_stored_problem_gets_its_severity(brownout):
    severities = {problem["check"]: problem["severity"] for problem in brownout("report", "audit.json").results["problems"]}
    assert (severities["no_duplicates"], severities["stops_on_permanent"]) == ("defect", "policy")


def test_the_baseline_of_a_run_knows_its_failure(brownout):
    done = brownout("run", "scenarios", "--baseline", "baseline.json", *PAY)
    assert (done.code, done.results["verdict"], gating_changes(done)) == (0, "fail", set()), done.text


@pytest.mark.parametrize("known", [("--baseline", "audit_baseline.json"), ("--accepted", "accepted.toml")])
def test_an_audits_failures_are_known(brownout, known):
    done = brownout(*AUDIT, *AUDITED, *known, *PAY)
    assert (done.code, done.results["verdict"]) == (0, "fail"), done.text
    assert brownout(*AUDIT, *AUDITED, "--filter", "permanent_404", *known, *PAY).code == 1


def test_every_scenario_of_an_audit_keeps_its_name_and_its_file(brownout):
    then = stored("audit")
    now = brownout(*AUDIT, *PAY).results["scenarios"]
    assert {scenario["file"] for scenario in then["scenarios"]} | set(then["left_out"]) <= {scenario["file"] for scenario in now}
    assert {(s["file"], s["name"], s["verdict"]) for s in then["scenarios"]} <= {(s["file"], s["name"], s["verdict"]) for s in now}


def test_a_finding_still_fails(brownout):
    done = brownout("run", "explored/found")
    assert_judged(done.scenario, "fail", ["no_duplicates"])


def test_a_recording_still_answers(brownout, own_network):
    done = brownout("run", "recording.toml")
    assert (done.code, done.run["calls"][0]["output"]) == (0, '{"name":"teapot","price":12}\n'), done.text


def test_a_journal_is_resumed_under_its_keys(brownout):
    """Its program was killed while it booked the hotel."""
    program = Path(os.environ["BROWNOUT_BUILD"]) / "tests/harness/resilience/journal_trip"
    done = brownout.run(f"include = ['{PROJECT}/scenarios/library/_trip.toml']\nreference = false\nsubject.setup = 'cp trip.journal $STATE_DIR'", [program])
    key = "cf76a411c458b424bcd8153f63d1d121"
    assert [(e["route"], e["key"]) for e in done.run["exchanges"]] == [("hotels.book", f"{key}-2"), ("cars.book", f"{key}-3")], done.text
    assert done.code == 0 and "94a13a1e7ccf" in done.run["calls"][0]["output"]
