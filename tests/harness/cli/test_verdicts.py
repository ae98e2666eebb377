"""Correct and defective subjects, each with the verdict that it must get."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BROWNOUT, PROJECT, VERDICTS

LINES = [line for line in (VERDICTS / "cases.txt").read_text().splitlines() if not line.startswith("#")]


def cases(clock):
    """Those of the group `judge` take minutes of scenario time."""
    return [(line.split("|")[0].split()[1:], line.split("|")[1].split()) for line in LINES if clock == "warp" or not line.startswith("judge")]



def mismatch(brownout, case, expected, clock):
    (scenario, *subject), (verdict, *checks) = case, expected
    command = ["--clock", clock, "--", "node" if subject[0].endswith("mjs") else sys.executable, VERDICTS / "subjects" / subject[0], *subject[1:]] if subject else []
    done = brownout("run", VERDICTS / f"scenarios/{scenario}.toml", "--out", "-".join(case), *command)
    must, may = {check for check in checks if not check.endswith("?")}, {check.rstrip("?") for check in checks}
    may |= {"same_result"} if verdict == "fail" else set()  # where there is a reference, it often sees the same defect
    right = done.scenario["verdict"] == verdict and must <= done.failed <= may and done.code == (verdict != "pass")
    return None if right else f"{case}: expected {expected}\n{done.text}"


@pytest.mark.parametrize("clock", ["warp", "real"])
def test_every_case(brownout, clock):
    with ThreadPoolExecutor(6 if clock == "real" else 2) as pool:
        first = list(pool.map(lambda case: mismatch(brownout, *case, clock), cases(clock)))
    # The pool crowds the machine. Where brownout says that this kept it from judging, it has to judge the case alone.
    again = [mismatch(brownout, *case, clock) if problem and "was held up" in problem else problem for case, problem in zip(cases(clock), first)]
    problems = [problem for problem in again if problem]
    assert not problems, "\n".join(problems)


def test_virtual_time_is_exact_and_one_seed_gives_one_history(brownout):
    exchanges = brownout("run", VERDICTS / "scenarios/library_backoff.toml").run["exchanges"]
    gaps = [after["start_ms"] - before["end_ms"] for before, after in zip(exchanges, exchanges[1:])]
    assert gaps == [1000, 2000, 4000, 8000, 16000, 32000, 60000]
    first, again, other = (brownout("run", VERDICTS / "scenarios/library_trip.toml", "--seed", seed).run for seed in (1, 1, 2))
    assert first == again != other


def test_the_demo(brownout):
    demo = subprocess.run([PROJECT / "scenarios/examples/demo", BROWNOUT, brownout.folder], capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    assert "no_duplicates" in demo.stdout and "meant" in demo.stdout


def test_the_naive_checkout_charges_twice(brownout):
    folder = PROJECT / "scenarios/examples/checkout"
    done = brownout("run", folder, "--", sys.executable, folder / "checkout.py", "naive")
    assert (done.code, done.failed) == (1, {"no_duplicates", "same_result", "effects"})
