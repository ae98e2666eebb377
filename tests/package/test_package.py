"""The packages of `./dev package`, in an older and a newer root that have none of the build's libraries."""

import json
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from conftest import BROWNOUT, PROJECT

pytestmark = pytest.mark.usefixtures("own_network")
BUILD = Path(os.environ["BROWNOUT_BUILD"])
VERSION = subprocess.check_output([BROWNOUT, "--version"], text=True).split()[1]
(TARBALL,) = BUILD.glob(f"brownout-{VERSION}-linux-*.tar.gz")
(DEB,) = BUILD.glob(f"brownout_{VERSION}_*.deb")
OF_GLIBC = {"libc", "libm", "libdl", "libpthread", "libresolv", "ld-linux-x86-64"}


class Root:
    """Commands run in it with /home as their folder, which is `home` here."""

    def __init__(self, folder, home):
        self.folder, self.home = folder, home
        for package in (TARBALL, DEB):
            shutil.copy(package, home)

    def sh(self, script, **variables):
        enter = """for name in proc dev tmp home; do mkdir -p "$1/$name"; done
            mount --rbind /proc "$1/proc"; mount --rbind /dev "$1/dev"; mount -t tmpfs none "$1/tmp"; mount --bind "$2" "$1/home"
            exec chroot "$1" bash -ec "cd /home; $3" """
        environment = {"PATH": f"/home/brownout-{VERSION}/bin:/usr/bin:/usr/sbin", **variables}
        done = subprocess.run(["unshare", "--mount", "sh", "-ec", enter, "sh", self.folder, self.home, script], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def scenarios(self):
        return json.loads((self.home / "brownout-report/results.json").read_text())["scenarios"]


@pytest.fixture(params=["bullseye", "trixie"])
def root(request, tmp_path):
    root = Root(BUILD / "roots" / request.param, tmp_path)
    root.sh(f"tar -xf {TARBALL.name}")
    return root


def test_it_needs_only_glibc_2_31():
    for file in (BROWNOUT, BUILD / "package/brownout_shim.so"):
        needs = subprocess.check_output(["objdump", "-p", file], text=True)
        assert set(re.findall(r"NEEDED +(.+)\.so", needs)) <= OF_GLIBC
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= 31
    assert subprocess.check_output(["dpkg-deb", "-f", DEB, "Depends"], text=True) == "libc6 (>= 2.31)\n"


def test_it_has_a_notice_for_each_library(root):
    notices = (root.home / f"brownout-{VERSION}/share/brownout/THIRD_PARTY_NOTICES").read_text()
    headings = " ".join(re.findall(r"^======== (.*) ========\n\n.", notices, re.MULTILINE)).lower()
    linked = re.search(r"foreach\(name (.*)\)", (PROJECT / "package/CMakeLists.txt").read_text())[1].split()
    names = {"boost_json": "boost", "boost_url": "boost", "crypto": "openssl", "z": "zlib"}
    assert [name for name in [*linked, "fmt", "cli11", "toml11", "libstdc++"] if names.get(name, name) not in headings] == []


def test_an_audit_works_under_warp(root):
    root.sh("brownout audit --clock warp --intercept api.shop.test -- curl -fsS --retry 3 -m 30 https://api.shop.test/item || [ $? = 1 ]")
    scenarios = root.scenarios()
    assert len(scenarios) > 30 and {scenario["verdict"] for scenario in scenarios} == {"pass", "fail"}
    assert {scenario["clock"] for scenario in scenarios} == {"warp"}


def test_threads_and_file_times_work_under_warp(root):
    (root.home / "waits.py").write_text(textwrap.dedent("""
        import ctypes, os, threading, time, urllib.request
        thread = threading.Thread(target=threading.Event().wait, args=[600])
        thread.start(), thread.join(), open("/tmp/made", "w").close()
        assert abs(os.stat("/tmp/made").st_mtime - time.time()) < 60
        assert ctypes.CDLL(None).stat(b"/", ctypes.create_string_buffer(256)) == 0
        urllib.request.urlopen(os.environ["UPSTREAM_URL"])"""))
    root.sh("touch s.toml; brownout run s.toml --clock warp -- python3 waits.py")
    assert root.scenarios()[0]["runs"][0]["exchanges"][0]["start_ms"] > 600_000


def test_errors_and_signals_are_named(root):
    assert "s.toml:1:" in root.sh("echo 'fault = [' >s.toml; brownout validate s.toml 2>&1 || [ $? = 2 ]")
    assert "SIGSEGV" in root.sh(">s.toml; brownout run s.toml -- bash -c 'kill -SEGV $$' || [ $? = 1 ]")


def test_the_job_for_github_installs_it_and_passes(root):
    root.sh("brownout init --ci github; rm -r brownout-*")
    job = (root.home / ".github/workflows/brownout.yml").read_text()
    install, test = re.search(r"run: \|\n(.*?)\n +- run: ([^\n]*)", job, re.DOTALL).groups()
    script = f"{install}\nPATH=$(cat $GITHUB_PATH):$PATH\n{test}"
    assert "Gate passed" in root.sh(script, BROWNOUT_DEB=f"file:///home/{DEB.name}", RUNNER_TEMP="/tmp", GITHUB_PATH="/tmp/path")
