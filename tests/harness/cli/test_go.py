"""Go programs under warp. ./dev clients runs these again with the current Go."""

import os
from pathlib import Path

import pytest
from conftest import PROGRAMS

BUILT = Path(os.environ.get("GO_PROGRAMS", PROGRAMS))
STATIC, CGO = str(BUILT / "backoff_go"), str(BUILT / "backoff_cgo")
URL = "{{upstream.url}}"


def starts_s(done):
    """From the first request, and to the second: the soak measures them more closely."""
    assert done.scenario["clock"] == "warp", done.text
    exchanges = done.run["exchanges"]
    return [round((later["start_ms"] - earlier["start_ms"]) / 1000) for earlier, later in zip(exchanges, exchanges[1:])]


@pytest.mark.parametrize("program, how", [(STATIC, "sleep"), (STATIC, "context"), (STATIC, "ticks"), (CGO, "sleep"), (CGO, "in_c")])
def test_its_waits_are_skipped(brownout, program, how):
    done = brownout.run("fault = { kind = 'status', first = 3 }", [program, URL, how])
    assert (done.code, starts_s(done)) == (0, [1, 8, 64])


def test_its_timeout_is_measured(brownout):
    done = brownout.run("fault = { kind = 'hang', first = 1 }\nexpect.timeout = '10m'", [STATIC, URL])
    assert (done.code, starts_s(done), done.check("attempt_timeout")["status"]) == (0, [601], "pass")


@pytest.mark.parametrize("program", [STATIC, CGO])
def test_a_child_that_starts_after_a_jump_knows_the_date(brownout, program):
    fault = "fault = { kind = 'status', first = 1, retry_after = '30s', retry_after_as = 'date' }"
    done = brownout.run(fault, ["sh", "-c", f"sleep 1000; {program} $UPSTREAM_URL"])
    assert done.code == 0 and starts_s(done) in ([30], [31])


def test_one_that_ignores_the_signal_falls_back(brownout):
    done = brownout.run("fault = { kind = 'status', first = 1 }", [STATIC, URL, "deaf"])
    assert (done.code, done.scenario["clock"]) == (0, "real") and "ignores SIGURG" in done.text


def test_one_that_talks_to_another_server_falls_back(brownout):
    with brownout.serve("fault = { kind = 'status', first = 1 }") as other:
        done = brownout.run("", [STATIC, other["upstreams"]["upstream"]])
    assert done.scenario["clock"] == "real" and "talks to another server" in done.text
