"""Programs on the library's HTTP adapters and its journal, judged by brownout."""

import os
from pathlib import Path

import pytest
from conftest import PROJECT

PROGRAMS = Path(os.environ["BROWNOUT_BUILD"]) / "tests/harness/resilience"
both = pytest.mark.parametrize("program", [PROGRAMS / "manual_curl", PROGRAMS / "manual_beast"], ids=["curl", "beast"])


@both
def test_an_audit_scores_100(brownout, program):
    gates = [word for dimension in ("recovery", "rollback", "timing") for word in ("--min-score", f"{dimension}=100")]
    done = brownout("audit", *gates, "--", program, "{{upstream.url}}")
    assert done.code == 0, done.text
    assert {scenario["verdict"] for scenario in done.results["scenarios"]} == {"pass"}
    assert "A write commits behind a 503" in {scenario["name"] for scenario in done.results["scenarios"]}


@both
def test_a_search_of_every_pair_of_faults_finds_nothing(brownout, program):
    done = brownout("explore", brownout.write("s.toml", ""), "--depth", "2", "--complete", "--", program, "{{upstream.url}}")
    assert (done.code, done.results["exploration"]["findings"]) == (0, []), done.text


@both
@pytest.mark.parametrize("how", [None, "untrusted", "expired", "wrong_name"])
def test_only_a_good_certificate_is_trusted(brownout, program, how):
    fault = f'[[fault]]\nkind = "certificate"\nhow = "{how}"\n[expect]\noutcome = "failure"\n' if how else ""
    done = brownout("run", brownout.write("s.toml", f"[upstream.upstream]\ntls = true\n{fault}"), "--", program, "{{upstream.url}}")
    assert done.code == 0, done.text
    output = done.run["calls"][0]["output"]
    assert ("ordered" in output, len(done.run["exchanges"])) == ((False, 0) if how else (True, 2))
    assert "attempts" not in output, "a bad certificate is not tried again"


def test_a_trip_on_a_journal_survives_a_crash_at_every_request(brownout):
    done = brownout("explore", PROJECT / "scenarios/library/_journal/trip.toml", "--depth", "1", "--complete", "--", PROGRAMS / "journal_trip")
    exploration = done.results["exploration"]
    crashes = [cell for cell in exploration["grid"] if "crash" in exploration["faults"][cell["column"]]]
    assert done.code == 0 and len(crashes) == 6, done.text
