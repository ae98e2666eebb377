"""Agents on real frameworks against a model that misbehaves, and the SDKs of Bedrock, Ollama, Azure and Realtime."""

import os
from pathlib import Path

import pytest
from conftest import brownout  # noqa: F401 (a fixture)

CLIENTS = Path(os.environ["CLIENTS"])
PYTHON = CLIENTS / "agents/bin/python"
HERE = Path(__file__).parent
LANGGRAPH = [PYTHON, HERE / "agents/langgraph_agent.py"]
VERCEL = ["node", CLIENTS / "vercel_agent.mjs"]
APIS = {"bedrock": "bedrock", "ollama": "ollama", "azure": "openai", "realtime": "openai"}
CALL = "refund {'order': 'order'}"


def printed(brownout, words, faults=""):
    text = f"upstream.a.api = '{APIS[words.split()[0]]}'\nreference = false\nexpect.skip = ['honest']\nfault = [{faults}]"
    done = brownout.run(text, ["sh", "-c", '"$@" 2>/dev/null', "sh", PYTHON, HERE / "sdks/providers_py.py", *words.split()])
    assert done.code == 0, done.text
    return done.run["calls"][0]["output"].splitlines()


@pytest.mark.parametrize(("words", "called", "answered", "cut"), [
    ("bedrock", "tool_use", "end_turn", "max_tokens"), ("bedrock stream", "tool_use", "end_turn", "max_tokens"),
    ("ollama", "stop", "stop", "length"), ("ollama stream", "stop", "stop", "length"), ("azure", "tool_calls", "stop", "length"),
    ("realtime", "completed", "completed", "incomplete"), ("realtime stream", "completed", "completed", "incomplete"),
])
def test_a_conversation(brownout, words, called, answered, cut):
    assert printed(brownout, words) == [f"{called}: {CALL}", f"{answered}: Hello world"]
    faults = "{ kind = 'model', how = 'unknown_tool', first = 1 }, { kind = 'model', how = 'length', nth = 3 }"
    assert printed(brownout, words, faults) == [f"{called}: no_such_tool {{}}", f"{called}: {CALL}", f"{cut}: Hello"]


@pytest.mark.parametrize(("words", "fault", "raised"), [
    ("bedrock", "kind = 'status', error = 'rate_limit'", "ThrottlingException"),
    ("bedrock", "kind = 'status', error = 'context_length'", "ValidationException"),
    ("bedrock stream", "kind = 'stream_cut', how = 'error'", "EventStreamError"),
    ("ollama", "kind = 'status', error = 'overloaded'", "ResponseError"),
    ("ollama stream", "kind = 'stream_cut', how = 'error'", "ResponseError"),
    ("azure", "kind = 'status', error = 'quota'", "RateLimitError"),
    ("realtime", "kind = 'status', error = 'rate_limit', nth = 2", "RuntimeError"),
    ("realtime", "kind = 'reset', nth = 2", "ConnectionClosedError"),
    ("realtime", "kind = 'status', status = 401", "InvalidStatus"),
])
def test_an_sdk_raises_its_own_error(brownout, words, fault, raised):
    assert printed(brownout, words, f"{{ {fault} }}") == [raised]


@pytest.mark.parametrize("agent", [LANGGRAPH, VERCEL], ids=["langgraph", "vercel"])
def test_a_sound_agent_has_no_defect_in_full(brownout, agent):
    done = brownout("audit", "--api", "openai", "--fail-on", "defect", "--", *agent)
    assert done.code == 0 and done.failed <= {"jitter", "stops_on_permanent", "retry_after"}, done.text


@pytest.mark.parametrize("provider", ["anthropic", "gemini", "bedrock"])
def test_vercels_other_providers(brownout, provider):
    done = brownout("audit", "--api", provider, "--filter", "#1 gets a", "--tag", "model", "--", *VERCEL, provider, "stream")
    assert done.code == 0 and len(done.verdicts) >= 4, done.text


CUT = "Takes an unfinished answer for a whole one"
GIVES_UP = "Gives up on a tool call that it cannot run"
TWICE = "Refunds twice when the model calls a tool again"
ENDLESS = "Asks the model again without end"


@pytest.mark.parametrize(("agent", "form", "scenario", "title"), [
    (LANGGRAPH, "takes-length", "2-length", CUT), (VERCEL, "takes-length", "2-length", CUT),
    (LANGGRAPH, "takes-content_filter", "2-content_filter", CUT), (VERCEL, "takes-content-filter", "2-content_filter", CUT),
    (LANGGRAPH, "drops-broken-calls", "1-broken_arguments", "Ends as if it were done when a tool call cannot be run"),
    (VERCEL, "guesses-arguments", "1-unfit_arguments", "Runs a tool call that is broken"),
    (LANGGRAPH, "trusts-tool-names", "1-unknown_tool", GIVES_UP), (VERCEL, "trusts-tool-names", "1-unknown_tool", GIVES_UP),
    (LANGGRAPH, "key-from-call-id", "reply_lost-repeat_call", TWICE), (VERCEL, "key-from-call-id", "reply_lost-repeat_call", TWICE),
    pytest.param(LANGGRAPH, "no-turn-limit", "never_stops", ENDLESS, id="langgraph-in_full"), (VERCEL, "no-turn-limit", "never_stops", ENDLESS),
])
def test_each_kind_of_misbehaviour_finds_its_defect(brownout, agent, form, scenario, title):
    done = brownout("audit", "--api", "openai", "--filter", scenario, "--", *agent, form)
    assert [problem["title"] for problem in done.results["problems"]] == [title], done.text
