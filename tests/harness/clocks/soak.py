#!/usr/bin/env python3
"""Runs clients in six languages through `brownout run`, and checks every gap, verdict and clock.

Each client waits 1 s, 8 s and 64 s between attempts. It passes one scenario, whose last reply takes 120 s,
and fails the other, whose Retry-After it ignores.
"""
import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SOURCES = Path(__file__).resolve().parent / "subjects"
TOLERANCE_MS = 100
SLOW_REPLY_MS = 120_000


class Client(NamedTuple):
    name: str
    share: float  # of the runs; the slow starters get fewer
    command: list[str]
    gaps_ms: tuple[int, ...] = (1000, 8000, 64000)


class Tally(NamedTuple):
    errors_ms: list[float]
    problems: list[str]
    wall_s: float


def clients(programs: Path) -> list[Client]:
    url = "{{upstream.url}}/item"
    python = [sys.executable, str(SOURCES / "backoff.py"), url]
    return [
        Client("Python, sleep", 0.075, [*python, "sleep"]),
        Client("Python, Event.wait", 0.075, [*python, "event"]),
        Client("Python, asyncio", 0.075, [*python, "asyncio"]),
        Client("Node, fetch", 0.07, ["node", str(SOURCES / "backoff.mjs"), url]),
        Client("Java, HttpClient", 0.03, ["java", "-cp", str(programs), "Backoff", url]),
        Client("sh, curl and wget", 0.275, ["sh", str(SOURCES / "backoff.sh"), url]),
        Client("Rust", 0.15, [str(programs / "backoff_rust"), url]),
        Client("Go, static", 0.075, [str(programs / "backoff_go"), url]),
        Client("Go, static, ticker", 0.05, [str(programs / "backoff_go"), url, "ticks"]),
        Client("Go, cgo, context", 0.075, [str(programs / "backoff_cgo"), url, "context"]),
        Client("Go, cgo, sleeping in C", 0.05, [str(programs / "backoff_cgo"), url, "in_c"]),
    ]


def scenario_for(client: Client, passes: bool) -> str:
    first, second, *_ = client.gaps_ms
    lines = ["[[fault]]", 'kind = "status"', f"first = {len(client.gaps_ms)}"]
    if not passes:
        lines += ['retry_after = "30s"']
    else:
        lines += ["[[fault]]", 'kind = "delay"', f'delay = "{SLOW_REPLY_MS}ms"']
    lines += ["[subject]", f"command = {json.dumps(client.command)}", "[expect]"]
    lines += [f'retry = {{ base = "{first}ms", factor = {second // first}, max = "1h", jitter = "none" }}']
    return "\n".join(lines)


def run_once(binary: Path, client: Client, passes: bool) -> Tally:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "soak.toml").write_text(scenario_for(client, passes))
        began = time.monotonic()
        done = subprocess.run([binary, "run", "soak.toml"], cwd=folder, capture_output=True, text=True, check=False)
        wall_s = time.monotonic() - began
        if done.returncode not in (0, 1):
            return Tally([], [f"exit {done.returncode}: {done.stdout}{done.stderr}"], wall_s)
        result = json.loads(Path(folder, "brownout-report", "results.json").read_text())["scenarios"][0]

    exchanges = result["runs"][0]["exchanges"]
    gaps_ms = [later["start_ms"] - earlier["end_ms"] for earlier, later in zip(exchanges, exchanges[1:])]
    errors_ms = [abs(seen - true) for seen, true in zip(gaps_ms, client.gaps_ms)]
    failed = [check["id"] for check in result["checks"] if check["status"] == "fail"]
    problems = []
    if (result["verdict"], failed) != (("pass", []) if passes else ("fail", ["retry_after"])):
        problems.append(f"verdict {result['verdict']} {failed}")
    if result["clock"] != "warp":
        problems.append(f"clock {result['clock']}: {result.get('clock_note')}")
    if len(gaps_ms) != len(client.gaps_ms) or max(errors_ms) > TOLERANCE_MS:
        problems.append(f"gaps {[round(gap) for gap in gaps_ms]} ms, allowance {result['allowance_ms']} ms")
    return Tally(errors_ms, problems, wall_s)


def soak(binary: Path, client: Client, runs: int, jobs: int) -> int:
    with ThreadPoolExecutor(jobs) as pool:
        tallies = list(pool.map(lambda index: run_once(binary, client, index % 2 == 0), range(runs)))
    errors = sorted(error for tally in tallies for error in tally.errors_ms) or [float("nan")]
    wall_s = sorted(tally.wall_s for tally in tallies)[runs // 2]
    wrong = [tally.problems for tally in tallies if tally.problems]
    print(f"| {client.name} | {runs} | {len(wrong)} | {wall_s:.2f} s | {errors[len(errors) // 2]:.1f} ms "
          f"| {errors[-1]:.0f} ms |", flush=True)
    for problems in wrong:
        print(f"{client.name}: {'; '.join(problems)}", file=sys.stderr)
    return len(wrong)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder with brownout and the target warp_subjects")
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=2, help="runs at once")
    parser.add_argument("--busy", type=int, default=0, help="processes that spin meanwhile")
    parser.add_argument("--only", default="", help="the clients with this in their name")
    parser.add_argument("--programs", type=Path, help="another folder of the compiled clients")
    options = parser.parse_args()
    build = options.build.resolve()

    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(options.busy)]
    try:
        print("| client | runs | off | median wall time | median gap error | worst |\n|---|---|---|---|---|---|")
        wrong = sum(soak(build / "brownout", client, max(2, round(options.runs * client.share)), options.jobs)
                    for client in clients((options.programs or build / "tests/harness/clocks/programs").resolve())
                    if options.only in client.name)
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
