"""Audits real libraries, and compares what brownout reads off the wire with what their source says."""

import os
import tomllib
from pathlib import Path

import pytest
from conftest import PROJECT, brownout  # noqa: F401 (a fixture)

HERE = Path(__file__).parent
EXPECTED = tomllib.loads((HERE / "expected.toml").read_text())
TURNS = "[" + "{ tool = 'look_up', arguments = { city = 'Oslo' } }, " * 2 + "{ text = 'It rains.' }]"


def command_for(name):
    if name.endswith(".mjs"):
        return ["node", Path(os.environ["CLIENTS"], name)]
    return ["python" if name.endswith(".py") else "sh", HERE / name]


@pytest.mark.parametrize("name", EXPECTED)
def test_audit(brownout, name):
    want = EXPECTED[name]
    done = brownout("audit", *(["--api", want["api"]] if "api" in want else []), "--", *command_for(name))
    policy = done.results["policy"]
    assert done.failed - set(want.get("fails_if_quiet", ())) == set(want["fails"])
    assert policy["attempts"] == want["attempts"]
    assert policy["retry_after"] == want.get("retry_after", policy["retry_after"])
    for key in {"curve", "jitter"} & want.keys():
        assert policy[key] in want[key]
    if "timeout" in want:
        assert (policy["timeout_ms"] or 0) / 1000 == pytest.approx(float(want["timeout"]), rel=0.05)
    assert {cause: cause in policy["retries_on"] for cause in want.get("retries", {})} == want.get("retries", {})
    allowance = max(scenario["allowance_ms"] for scenario in done.results["scenarios"])
    for (least, greatest), (low, high) in zip(policy["gaps_ms"] or [], want.get("gaps", []), strict=True):
        assert low * 1000 - 30 <= least <= greatest <= high * 1000 + 50 + allowance


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_raw_stream_that_ends_early_is_taken_for_a_whole_answer(brownout, api):
    done = brownout("audit", "--api", api, "--filter", "stream_ends", "--filter", "stream_fails", "--", *command_for(f"{api}_py.py"), env={"STREAM": "1"})
    assert (list(done.verdicts.values()), done.failed) == (["fail", "pass"], {"honest", "same_result"})
    assert "world" not in done.run["calls"][0]["output"]


@pytest.mark.parametrize("name", ["openai_all.py", "anthropic_all.py", "openai_node.mjs"])
def test_the_sdks_accept_every_reply(brownout, name):
    toml = f"""upstream = {{ openai.api = 'openai', anthropic.api = 'anthropic' }}
        route = {{ openai = {{ chat.replies = {TURNS}, responses.replies = {TURNS} }}, anthropic.messages.replies = {TURNS} }}"""
    done = brownout.run(toml, command_for(name))
    assert done.code == 0, done.text
    assert all(exchange["tokens"] > 0 for exchange in done.run["exchanges"])


def test_the_sound_agent_passes_and_the_naive_one_fails(brownout):
    folder = PROJECT / "scenarios/agent"
    sound = brownout("run", folder)
    assert sound.code == 0, sound.text
    naive = brownout("run", folder, "--", "python", folder / "agent.py", "naive")
    assert set(naive.verdicts.values()) == {"fail"}
    assert {"finishes", "stops_on_permanent", "honest", "no_duplicates"} <= naive.failed
