#!/usr/bin/env python3
"""figures.py BROWNOUT: how much faster than real time it judges, and how its cost grows with the work."""

import statistics
import tempfile
from pathlib import Path

from measure import BROWNOUT, HERE, measure

SDK_PYTHON = BROWNOUT.parent / "clients/py/bin/python"


def speed_up(name, rounds, *words):
    tries = [measure(*words) for _ in range(rounds)]
    wall = statistics.median(wall for wall, *_ in tries)
    covered = sum(run["duration_ms"] for scenario in tries[0][3]["scenarios"] for run in scenario["runs"]) / 1000
    print(f"{name}: {covered:,.0f} s of scenario time in {wall:.3f} s, {covered / wall:,.0f} times faster")


def scaled_suite(folder, what, count):
    route = "[route.api.r{0}]\nrequest = 'GET /r{0}'\n"
    routes = "".join(map(route.format, range(count if what == "routes" else 1)))
    calls = count // 3 if what == "exchanges" else 1
    text = f"load.calls = {calls}\nstep.call = 'api.r0'\nfault = {{ kind = 'status', first = 2, count = 'call' }}\n{routes}"
    for number in range(count if what == "scenarios" else 1):
        Path(folder, f"{number}.toml").write_text(text)


def growth(what, count):
    costs = []
    for size in (count, count * 10):
        with tempfile.TemporaryDirectory() as folder:
            scaled_suite(folder, what, size)
            costs.append(min(measure("run", folder, "--jobs", "1")[1:3] for _ in range(3)))
    (cpu, peak), (more_cpu, more_peak) = costs
    print(f"{count:,} to {count * 10:,} {what}: {more_cpu / cpu:.1f} times the CPU ({more_cpu:.2f} s), {more_peak / peak:.1f} times the memory")


speed_up("a workflow", 9, "run", HERE.parent / "harness/cli/verdicts/scenarios/library_backoff.toml")
speed_up("an audit of curl", 3, "audit", "--", "sh", HERE.parent / "clients/curl_retry.sh")
if SDK_PYTHON.exists():
    speed_up("an audit of OpenAI's SDK", 1, "audit", "--api", "openai", "--", SDK_PYTHON, HERE.parent / "clients/openai_py.py")
_, seconds, _, found = measure("explore", HERE / "five_steps.toml", "--jobs", "1")
runs, findings = found["exploration"]["runs"], len(found["exploration"]["findings"])
print(f"explore: {runs:,} runs and {findings} findings, {runs / seconds:,.0f} runs for each second of CPU")
ORDERS = HERE.parents[1] / "scenarios/orders"
rates = {}
for clock in ("warp", "real"):
    found = measure("explore", ORDERS / "_orders.toml", "--clock", clock, "--max-time", "2m", within=[ORDERS / "with_postgres"])[3]
    rates[clock] = found["exploration"]["runs"] / found["wall_ms"] * 60_000
print(f"explore on PostgreSQL: {rates['warp']:.0f} runs a minute, {rates['warp'] / rates['real']:.1f} times as many as in real time")
for kind, smaller in (("scenarios", 300), ("routes", 1000), ("exchanges", 9000)):
    growth(kind, smaller)
