"""Each way of installing gives a program that audits, under warp, away from the checkout."""

import json
import os
import subprocess

import pytest
from conftest import RETRYING_CURL

BUILD = os.environ["BROWNOUT_BUILD"]


def install(how, folder):
    if how == "prefix":
        return subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "any prefix"], check=True)
    subprocess.run(["cpack", "-G", how, "--config", f"{BUILD}/CPackConfig.cmake", "-B", folder / "packed"], check=True)
    [package] = (folder / "packed").glob("brownout*")
    unpack = ["dpkg-deb", "-x", package, "unpacked"] if how == "DEB" else ["tar", "-xf", package, "--one-top-level=unpacked"]
    subprocess.run(unpack, cwd=folder, check=True)
    subprocess.run(["rm", "-r", folder / "packed"], check=True)


@pytest.mark.parametrize("how", ["prefix", "TGZ", "DEB"])
def test_an_installed_program_audits(tmp_path, how):
    install(how, tmp_path)
    [program] = tmp_path.glob("**/bin/brownout")
    subprocess.run([program, "audit", "--filter", "503_once", "--clock", "warp", "--", *RETRYING_CURL], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "brownout-report/results.json").read_text())["scenarios"][0]["clock"] == "warp"
