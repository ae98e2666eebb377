#!/usr/bin/env python3
"""verdicts.py BROWNOUT PEERS: prints the table "Time to a verdict". PEERS is a file with the output of peers.py."""

import sys
from pathlib import Path

from measure import HERE, measure

VERDICTS = HERE.parent / "harness/cli/verdicts"
DEFECTS = ["undo-registered-late", "forward-order", "undo-once", "stops-at-failed-undo", "no-rollback"]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def explore(variant):
    return measure("explore", VERDICTS / "scenarios/_trip.toml", "--", sys.executable, "-B", VERDICTS / "subjects/trip.py", variant)[3]["exploration"]


def least_cpu(*words):
    """Of brownout and its subject together."""
    tries = [measure(*words) for _ in range(3)]
    assert all(results["scenarios"][0]["runs"] for *_, results in tries), words
    return min(cpu for _, cpu, *_ in tries)


def with_connections(clock, count, seconds):
    return least_cpu("run", HERE / "connections.toml", "--clock", clock, "--", sys.executable, HERE / "connections.py", str(count), str(seconds))


row("work", "measured", "target")
row("---", "---", "---")
sound = explore("correct")
found = sum(bool(explore(defect)["findings"]) for defect in DEFECTS)
row("explore of `trip.py correct`", f"{sound['runs']} runs, {len(sound['findings'])} findings; {found} of {len(DEFECTS)} defects found", "all found")
for name, seconds in (("warp with 2,000 open connections", 0), ("the same, with their requests spread over 10 s", 10)):
    warp, more, real = with_connections("warp", 2000, seconds), with_connections("warp", 4000, seconds), with_connections("real", 2000, seconds)
    row(name, f"{warp / real:.1f} times the real clock's CPU; {more / warp:.1f} times as much with 4,000", "2 times; linear")
hang = least_cpu("audit", "--filter", "hang_headers.toml", "--", "git", "ls-remote", "{{upstream.url}}/r.git")
row("a hang in an audit of `git ls-remote`", f"{hang:.2f} s of CPU", "2 s")
(cells,) = [line.split("|") for line in Path(sys.argv[2]).read_text().splitlines() if line.startswith("| CPU for a 503, us")]
row("a 503 from `serve`", f"{float(cells[2]) / float(cells[3]):.2f} times nginx's CPU", "1.0")
