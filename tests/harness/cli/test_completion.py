"""Completion, in the shells themselves."""

import os
import pty
import subprocess

import pytest
from conftest import BROWNOUT

CASES = [("brownout expl", "explore"), ("brownout audit --interc", "--intercept"), ("brownout run a.toml --clock w", "warp"), ("brownout run scen", "scenario.toml")]


def typed(shell, folder, line):
    """The words of the line once Tab has been pressed at its end."""
    load = {"bash": "source ./script", "zsh": "autoload compinit; compinit -uD; source ./script"}[shell]
    ours, theirs = pty.openpty()
    options = {"bash": "--norc", "zsh": "-f"}[shell]
    with subprocess.Popen([shell, options, "-i"], stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder, start_new_session=True, env={**os.environ, "HOME": str(folder), "TERM": "xterm"}) as process:
        os.write(ours, f'{load}; brownout() {{ echo "$@" >words; exit; }}; PS1=ready$((6 * 7))\n'.encode())
        shown = b""
        while b"ready42" not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, f"{line}\t\n".encode())
        process.wait(60)
    return (folder / "words").read_text().split()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize("line, word", CASES)
def test_a_word_is_completed(brownout, shell, line, word):
    brownout.write("scenario.toml", "")
    brownout.write("script", subprocess.check_output([BROWNOUT, "completion", shell]))
    if shell == "fish":
        command = ["fish", "--no-config", "-c", "function brownout; end; source ./script; complete -C $argv", line]
        assert subprocess.check_output(command, cwd=brownout.folder, text=True).split()[0] == word
    else:
        assert typed(shell, brownout.folder, line)[-1] == word


def test_another_shell_is_refused(brownout):
    done = brownout("completion", "csh")
    assert done.code == 2 and "bash, zsh or fish" in done.text
