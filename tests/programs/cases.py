"""The cases of cases.txt, and where their traces are stored."""

from pathlib import Path

HERE = Path(__file__).parent
LINES = [line.split("|") for line in (HERE / "cases.txt").read_text().splitlines() if not line.startswith("#")]
CASES = {"-".join(case.split()): expected.split() for case, expected in LINES}


def traces_of(case):
    return HERE / "traces" / f"{case}.jsonl.xz"


def assert_right_checks_fail(case, failed):
    verdict, *details = CASES[case]
    if verdict == "pass":
        assert not failed
    else:
        assert all(failed & set(either.split("/")) for either in details), failed
