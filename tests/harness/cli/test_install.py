"""Each way of installing gives a program that audits, under warp, away from the checkout."""

import json
import os
import shutil
import subprocess

import pytest
from conftest import PROJECT, RETRYING_CURL

BUILD = os.environ["BROWNOUT_BUILD"]


def audits_under_warp(folder):
    [program] = folder.glob("**/bin/brownout")
    subprocess.run([program, "audit", "--filter", "503_once", "--clock", "warp", "--", *RETRYING_CURL], cwd=folder, check=True)
    assert json.loads((folder / "brownout-report/results.json").read_text())["scenarios"][0]["clock"] == "warp"


def test_an_installed_program_audits(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "any prefix"], check=True)
    audits_under_warp(tmp_path)


@pytest.mark.skipif(not (PROJECT / ".git").exists(), reason="this copy of the source is no repository")
def test_a_build_from_a_git_url_audits(tmp_path):
    """Without optimisation and in few units, which takes a third of the time."""
    subprocess.run(["git", "clone", "-q", PROJECT.as_uri(), "clone"], cwd=tmp_path, check=True)
    quickly = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"]
    for step in (["-GNinja", "-Sclone", "-Bclone/build", *quickly], ["--build", "clone/build"], ["--install", "clone/build", "--prefix", "installed"]):
        subprocess.run(["cmake", *step], cwd=tmp_path, check=True)
    shutil.rmtree(tmp_path / "clone")
    audits_under_warp(tmp_path)
