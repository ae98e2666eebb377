"""Follows docs/tutorial.md: saves its files, runs its commands, and finds the lines that it shows in their output."""

import contextlib
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from conftest import BROWNOUT, PROJECT, eventually

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (PROJECT / "docs/tutorial.md").read_text(), re.DOTALL)
ENVIRONMENT = {**os.environ, "PATH": f"{Path(BROWNOUT).parent}:{Path(sys.executable).parent}:{os.environ['PATH']}", "GITHUB_ACTIONS": ""}


def without_times(line):
    return " ".join(re.sub(r"[\d.]+ m?s\b", "", line).split())


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def follow(command, shown, folder):
    done = subprocess.run(command, shell=True, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == any("Gate failed" in line for line in shown), done.stdout + done.stderr
    printed = map(without_times, done.stdout.splitlines())
    for line in shown:
        # Each search goes on from the last, so the order is checked too.
        assert line == "..." or without_times(line) in printed, f"{line}\n\n{done.stdout}"


def test_the_tutorial(brownout, own_network):
    commands = 0
    with contextlib.ExitStack() as running:
        for language, block in BLOCKS:
            if language == "sh":
                running.callback(subprocess.Popen(block.split(), cwd=brownout.folder, env=ENVIRONMENT).terminate)
                eventually(lambda: is_listening(8741))
            elif language == "console":
                for command, *shown in map(str.splitlines, block.split("$ ")[1:]):
                    follow(command, shown, brownout.folder)
                    commands += 1
                # The shop is needed only for the recording.
                running.close()
            else:
                brownout.write(block.split()[1], block)
    assert commands == 5
