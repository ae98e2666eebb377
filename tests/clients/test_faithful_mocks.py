"""A mock against what it stands for: GitHub's own description, and a real S3 server."""

import os
import random
import sys
from pathlib import Path

import pytest
from conftest import PROJECT, brownout  # noqa: F401 (a fixture)

CLIENTS = Path(os.environ["CLIENTS"])
RCLONE = "rclone --config /dev/null --s3-provider Other --s3-env-auth --s3-endpoint {{upstream.url}}"
JOBS = {
    "rclone": f"{RCLONE} --transfers 1 --checkers 1 copy site :s3:backup && {RCLONE} cat :s3:backup/a.bin >back.bin",
    "aws": f"{CLIENTS}/aws/bin/aws s3 cp --quiet site/a.bin s3://backup/ && {CLIENTS}/aws/bin/aws s3 cp --quiet s3://backup/a.bin back.bin",
}


def test_every_resource_of_github_is_created_read_paged_and_deleted(brownout):
    description = CLIENTS / "api.github.com.json"
    assert brownout("import", description, "github.toml").code == 0
    client = PROJECT / "tests/harness/cli/hosts/clients/every_resource.py"
    done = brownout("run", "github.toml", "--", sys.executable, client, description, "{{api_github_com.url}}")
    assert (done.code, done.run["calls"][0]["output"]) == (0, "122 resources\n"), done.text


def failures_in(done):
    return {one["name"]: (one["verdict"], {c["id"] for c in one["checks"] if c["status"] == "fail"}) for one in done.results["scenarios"]}


@pytest.mark.parametrize("program", JOBS)
def test_the_mock_of_s3_gives_the_verdicts_of_a_server_in_full(brownout, program):
    brownout.write("site/a.bin", random.Random(1).randbytes(30000))
    (brownout.folder / "store/backup").mkdir(parents=True)
    mocked = failures_in(brownout("audit", "--api", "aws", "--", "sh", "-c", JOBS[program]))
    real = failures_in(brownout("audit", "--api", "aws", "--start", "rclone serve s3 --addr 127.0.0.1:{{port}} store", "--", "sh", "-c", JOBS[program]))
    # Unlike S3, this server gives an upload's headers back with the object. A hash among them invites one more fault.
    real = {name: failures for name, failures in real.items() if name in mocked or "one wrong byte" not in name}
    assert len(mocked) > 80 and mocked == real
