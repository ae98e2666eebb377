"""The fixture for JavaScript, under both of the runners that it is for."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import PROJECT

TOOLS = Path(os.environ["CLIENTS"]) / "node_modules/.bin"


@pytest.mark.parametrize("runner", ["jest --testMatch **/*.test.cjs", "vitest run --globals"])
def test_its_tests_pass_and_a_failure_shows_the_message_and_the_fix(tmp_path, runner):
    shutil.copytree(PROJECT / "scenarios/fixtures", tmp_path, dirs_exist_ok=True)
    (tmp_path / "package.json").write_text("{}")
    example = (tmp_path / "with_brownout.test.cjs").read_text()
    (tmp_path / "failing.test.cjs").write_text(example.replace("first: 2", "first: 1, retry_after: '9s'"))
    name, *words = runner.split()
    done = subprocess.run([TOOLS / name, *words], cwd=tmp_path, env={**os.environ, "NO_COLOR": "1"}, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 1 and "3 passed" in done.stdout and "1 failed" in done.stdout, done.stdout
    assert "retry_after: retried after" in done.stdout and "Fix: " in done.stdout
