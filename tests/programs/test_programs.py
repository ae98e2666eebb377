"""Audits and explores whole programs, each as it should be and with its defects. cases.txt has the right results."""

import json
import lzma
import os
import sys

import pytest
from cases import CASES, HERE, assert_right_checks_fail, traces_of
from conftest import brownout  # noqa: F401 (a fixture)


def store(case, file):
    """Of a long search, evenly spread traces of each verdict, and those that bring a reference."""
    lines = file.read_bytes().splitlines(keepends=True)
    traces = [json.loads(line) for line in lines]
    kept = {at for at, trace in enumerate(traces) if case.startswith("audit") or trace.get("reference_runs")}
    verdicts = [frozenset(check for check, status in trace["statuses"] if status == "fail") for trace in traces]
    for verdict in set(verdicts):
        alike = [at for at, other in enumerate(verdicts) if other == verdict]
        kept.update(alike[:: len(alike) // 100 + 1])
    traces_of(case).write_bytes(lzma.compress(b"".join(lines[at] for at in sorted(kept))))


@pytest.mark.parametrize("case", CASES)
def test_verdict(brownout, tmp_path, tmp_path_factory, case):
    mode, name, *defect = case.split("-")
    verdict, *details = CASES[case]
    script = HERE / f"{name}.py"
    command = [sys.executable, "-S", script] if script.exists() else ["node", script.with_suffix(".mjs")]
    # A whole search takes minutes, and the likeliest runs go first.
    routes = [*(["--scenario"] if mode == "audit" else ["--max-runs", "300"]), HERE / f"{name}.toml"]
    # Outside the working folder, where each run would have a cache of its own.
    cache = tmp_path_factory.getbasetemp() / "bytecode"
    env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(cache), "BROWNOUT_TRACES": str(tmp_path / "traces")}
    done = brownout(mode, *routes, "--", *command, *defect, env=env)
    assert done.code == (0 if verdict == "pass" else 1), done.text
    assert_right_checks_fail(case, done.failed)
    if verdict == "pass" and details:
        assert [f"attempts={done.results['policy']['attempts']}"] == details
    if os.environ.get("STORE_TRACES"):
        store(case, tmp_path / "traces")
