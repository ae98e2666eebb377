"""Audits programs from Debian, each against a real server. `programs/` has the scripts, and more of them."""

import json
import subprocess
from pathlib import Path

import pytest

# What is filtered for, and the checks that report a defect. Each defect also shows without brownout.
DEFECTS = {
    # It keeps the page as the download's first bytes, and resumes from there.
    "aria2": ([], {"heals"}),
    # It leaves out a part that is refused, and exits 0.
    "yt-dlp": (["part2.ts is rejected"], {"honest"}),
    # It repeats a MERGE that was carried out, and reports the 404. The transaction that a lost POST leaves is no harm.
    "svn-import": (["loses its reply"], {"own_write"}),
    "hg-push": (["loses its reply", "killed"], set()),
    "s3cmd": (["loses its reply", "half of its reply"], set()),
}


@pytest.mark.parametrize("program", DEFECTS)
def test_the_defects_are_the_true_ones(tmp_path, program):
    filters, defects = DEFECTS[program]
    options = ["--fail-on", "defect", *(word for text in filters for word in ("--filter", text))]
    done = subprocess.run([Path(__file__).parent / "programs" / program, *options], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == (1 if defects else 0), done.stdout + done.stderr
    results = json.loads((tmp_path / "report/results.json").read_text())
    assert {problem["check"] for problem in results["problems"] if problem["severity"] == "defect"} == defects
