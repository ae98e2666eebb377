"""The jobs that `init --ci` writes, under actionlint and a YAML parser."""

import json
import os
import subprocess
from pathlib import Path

TOOLS = Path(os.environ["CLIENTS"]) / "ci/bin"


def read_yaml(file):
    script = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)"
    return json.loads(subprocess.check_output([TOOLS / "python", "-c", script], input=file.read_bytes()))


def test_the_github_job_passes_actionlint_and_survives_a_run_without_a_report(brownout):
    brownout("init", "--ci", "github")
    job = brownout.folder / ".github/workflows/brownout.yml"
    assert subprocess.run([TOOLS / "actionlint", job]).returncode == 0
    (step,) = [step["run"] for step in read_yaml(job)["jobs"]["brownout"]["steps"] if "if" in step and "run" in step]
    summary = brownout.folder / "summary"
    for scenarios, has_summary in (("nowhere", False), ("scenarios", True)):
        brownout("run", scenarios)
        subprocess.run(["sh", "-ec", step], cwd=brownout.folder, env={**os.environ, "GITHUB_STEP_SUMMARY": str(summary)}, check=True)
        assert summary.exists() == has_summary


def test_the_gitlab_job_has_a_stage_in_any_pipeline(brownout):
    brownout("init", "--ci", "gitlab")
    assert read_yaml(brownout.folder / ".gitlab/brownout.yml")["brownout"]["stage"] == ".post"
    # Alone in .post, it would never start.
    assert read_yaml(brownout.folder / ".gitlab-ci.yml")["brownout"] == {"stage": "test"}
