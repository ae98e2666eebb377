"""Audits and explores whole programs, each as it should be and with its defects. cases.txt has the right results."""

import sys
from pathlib import Path

import pytest
from conftest import brownout  # noqa: F401 (a fixture)

HERE = Path(__file__).parent
LINES = [line.split("|") for line in (HERE / "cases.txt").read_text().splitlines() if not line.startswith("#")]
CASES = {"-".join(case.split()): expected.split() for case, expected in LINES}


@pytest.mark.parametrize("case", CASES)
def test_verdict(brownout, tmp_path, case):
    mode, name, *defect = case.split("-")
    verdict, *details = CASES[case]
    script = HERE / f"{name}.py"
    command = [sys.executable, "-S", script] if script.exists() else ["node", script.with_suffix(".mjs")]
    routes = [*(["--scenario"] if mode == "audit" else []), HERE / f"{name}.toml"]
    cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(tmp_path / "cache")}
    done = brownout(mode, *routes, "--", *command, *defect, env=cache)
    assert done.code == (0 if verdict == "pass" else 1), done.text
    for detail in details:
        if verdict == "pass":
            assert f"attempts={done.results['policy']['attempts']}" == detail
        else:
            assert done.failed & set(detail.split("/"))
