"""Runs the real program in a folder of its own. BROWNOUT names it."""

import contextlib
import dataclasses
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import pytest

BROWNOUT = os.environ["BROWNOUT"]
SANITIZED = bool(os.environ.get("BROWNOUT_SANITIZE"))
PROJECT = Path(__file__).resolve().parents[1]
VERDICTS = PROJECT / "tests/harness/cli/verdicts"
PROGRAMS = Path(os.environ.get("BROWNOUT_BUILD", "build")) / "tests/harness/clocks/programs"
CLIENT = [sys.executable, str(VERDICTS / "subjects/client.py")]
CURL = ["curl", "-fsS", "{{upstream.url}}/item"]
RETRYING_CURL = [*CURL, "--retry", "3"]
# For a subject that tells a test something, or remembers its earlier runs, in a file.
SHARED = ("--files", "shared")
BLIP = "fault = { kind = 'status', first = 2 }\n"


@dataclasses.dataclass
class Done:
    code: int
    text: str
    report: Path

    @property
    def results(self):
        assert (self.report / "results.json").exists(), self.text
        return json.loads((self.report / "results.json").read_text())

    @property
    def scenario(self):
        return self.results["scenarios"][0]

    @property
    def run(self):
        assert self.scenario["runs"], self.text
        return self.scenario["runs"][0]

    @property
    def verdicts(self):
        return {scenario["name"]: scenario["verdict"] for scenario in self.results["scenarios"]}

    @property
    def failed(self):
        return {c["id"] for scenario in self.results["scenarios"] for c in scenario["checks"] if c["status"] == "fail"}

    def check(self, name):
        return next(check for check in self.scenario["checks"] if check["id"] == name)


class Desk:
    def __init__(self, folder, within=()):
        self.folder = folder
        self.within = within

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return path

    def start(self, *words, env=None, **options):
        environment = {**os.environ, "GITHUB_ACTIONS": "", **(env or {})}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "cwd": self.folder, **options}
        return subprocess.Popen([*self.within, BROWNOUT, *map(str, words)], env=environment, errors="replace", **options)

    def finish(self, process, out="brownout-report"):
        try:
            text = process.communicate(timeout=280)[0]
        finally:
            process.kill()
        return Done(process.returncode, text, self.folder / out)

    def __call__(self, *words, **options):
        out = words[words.index("--out") + 1] if "--out" in words else "brownout-report"
        return self.finish(self.start(*words, **options), out)

    def run(self, toml, command=(), *words, **options):
        self.write("s.toml", toml)
        return self("run", "s.toml", *words, *(["--", *command] if command else []), **options)

    @contextlib.contextmanager
    def in_place_of(self, file, text):
        """Only for tests with the fixture `own_network`, whose mounts are their own too."""
        subprocess.run(["mount", "--bind", self.write("replacement", text), file], check=True)
        try:
            yield
        finally:
            subprocess.run(["umount", file], check=True)

    @contextlib.contextmanager
    def serve(self, toml, *words):
        """Gives what `serve` printed, with the process under "process", and afterwards its end under "done"."""
        self.write("served.toml", toml)
        with open(self.folder / "served.log", "w") as log:
            process = self.start("serve", "served.toml", "--out", "served", *words, stderr=log)
        try:
            listening = {**json.loads(process.stdout.readline()), "process": process}
            yield listening
        finally:
            process.send_signal(signal.SIGTERM)
            done = self.finish(process, "served")
        listening["done"] = done


@pytest.fixture
def brownout(tmp_path):
    return Desk(tmp_path)


@pytest.fixture
def outside():
    """A folder that no run's view covers, wherever TMPDIR is."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def own_network():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through tests/in_own_network"


@pytest.fixture
def far_address(own_network):
    """An address of this namespace that is not loopback's."""
    subprocess.run("PATH=$PATH:/usr/sbin ip address replace 192.0.2.1/32 dev lo", shell=True, check=True)
    return "192.0.2.1"


def python(source):
    return [sys.executable, "-c", "import os, sys, time\nurl = os.environ.get('UPSTREAM_URL')\n" + textwrap.dedent(source)]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def peak_memory(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
