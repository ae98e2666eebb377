"""Runs brownout for the benchmarks. The first argument of each names the program."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BROWNOUT = Path(sys.argv[1]).resolve()


def measure(*words, within=()):
    """Wall seconds, CPU seconds, peak bytes and results of one command."""
    with tempfile.TemporaryDirectory() as out:
        # GNU time, since a child of Python starts out with Python's own peak of memory.
        command = [*within, "/usr/bin/time", "-q", "-f", "%M", "-o", f"{out}/peak", BROWNOUT, words[0], "--out", out, *words[1:]]
        began = time.perf_counter()
        usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).pid, 0)[2]
        wall = time.perf_counter() - began
        peak = int(Path(out, "peak").read_text()) * 1024
        return wall, usage.ru_utime + usage.ru_stime, peak, json.loads(Path(out, "results.json").read_text())
