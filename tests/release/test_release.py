"""What the release of format 1 wrote and offered still works. If a test here fails, fix the product."""

import json
import re
import shutil
import signal
import socket
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from conftest import eventually

HERE = Path(__file__).resolve().parent
STORED = HERE / "format_1"
SCENARIOS = HERE / "scenarios"
# Checks that came later, and may fail beside those of a scenario that failed already.
LATER_CHECKS = {"same_result"}
WORKFLOW = "tags = ['quick']\nroute.shop.item.request = 'GET /item'\nstep = [{ call = 'shop.item' }]\n"


def rows(path):
    return [line.split() for line in path.read_text().splitlines() if line and not line.startswith("#")]


def stored(name):
    return json.loads((STORED / f"{name}.json").read_text())


def assert_holds(now, then, place="results"):
    """`now` has every value of `then`, and may have more keys."""
    if isinstance(then, dict):
        assert isinstance(now, dict), place
        for key, value in then.items():
            assert key in now, f"{place}.{key} is gone"
            assert_holds(now[key], value, f"{place}.{key}")
    elif isinstance(then, list):
        assert isinstance(now, list) and len(now) == len(then), place
        for index, value in enumerate(then):
            assert_holds(now[index], value, f"{place}[{index}]")
    else:
        assert isinstance(now, bool) == isinstance(then, bool), place
        assert now == (pytest.approx(then, rel=1e-12, abs=0) if isinstance(then, float) else then), place


def assert_judged(scenario, verdict, checks):
    failed = {check["id"] for check in scenario["checks"] if check["status"] == "fail"}
    later = LATER_CHECKS if verdict == "fail" else set()
    assert scenario["verdict"] == verdict, (scenario["file"], failed, scenario["reasons"])
    assert set(checks) <= failed <= set(checks) | later, scenario["file"]


@pytest.mark.parametrize("name", ["run", "audit", "explore", "baseline"])
def test_a_stored_result_is_written_again_with_every_value(brownout, name):
    done = brownout("report", STORED / f"{name}.json")
    assert done.code == 1, done.text
    assert_holds(done.results, stored(name))
    assert all((done.report / file).stat().st_size > 0 for file in ("index.html", "junit.xml", "summary.md"))


def test_stored_shards_merge(brownout):
    first, second = stored("shard_1"), stored("shard_2")
    done = brownout("report", STORED / "shard_2.json", STORED / "shard_1.json")
    assert done.code == 1, done.text
    assert_holds(done.results, {
        "format": 1,
        "seed": 3,
        "verdict": "fail",
        "gate": {"passed": False},
        "score": {"overall": 87, "recovery": 100, "rollback": 0, "timing": 100},
        "folders": first["folders"],
        "left_out": sorted(set(first["left_out"]) & set(second["left_out"])),
        "scenarios": [scenario for pair in zip(first["scenarios"], second["scenarios"]) for scenario in pair],
    })
    assert "shard" not in done.results
    assert brownout("report", STORED / "shard_1.json").code == 2


@pytest.fixture
def gate(brownout):
    """Runs a copy of what the baseline was recorded from, against that baseline."""
    shutil.copytree(SCENARIOS / "examples", brownout.folder / "scenarios/examples")
    filters = ["--filter", "curl_blip", "--filter", "pays_twice", "--filter", "library_"]
    later = [word for check in LATER_CHECKS for word in ("--skip", check)]
    return lambda skip=later: brownout("run", "scenarios/examples", *filters, *skip, "--baseline", STORED / "baseline.json")


def gating_changes(done):
    return {(c["kind"], c["scenario"]) for c in done.results["changes"] if c["kind"] in ("regressed", "vanished")}


def test_the_baseline_lets_its_known_failure_through(gate):
    done = gate()
    assert (done.code, done.results["verdict"], gating_changes(done)) == (0, "fail", set()), done.text


def test_the_baseline_does_not_excuse_a_check_that_it_never_had(gate):
    done = gate(skip=[])
    assert (done.code, [p["check"] for p in done.results["problems"] if p["state"] == "new"]) == (1, ["same_result"]), done.text


def test_the_baseline_stops_a_new_failure(brownout, gate):
    file = brownout.folder / "scenarios/examples/library_blip.toml"
    file.write_text(file.read_text().replace("attempts = 3", "attempts = 2"))
    done = gate()
    assert (done.code, gating_changes(done)) == (1, {("regressed", "library: two 503s, then fine")}), done.text


def test_the_baseline_misses_a_scenario_that_is_gone(brownout, gate):
    (brownout.folder / "scenarios/examples/library_blip.toml").unlink()
    done = gate()
    assert (done.code, gating_changes(done)) == (1, {("vanished", "library: two 503s, then fine")}), done.text


def test_a_stored_finding_still_fails(brownout):
    (file,) = (STORED / "found").iterdir()
    done = brownout("run", file)
    assert done.code == 1, done.text
    assert_judged(done.scenario, "fail", ["no_duplicates"])


@pytest.mark.parametrize("folder", ["examples", "library", "own_check"])
def test_each_scenario_gets_its_verdict(brownout, folder):
    recorded = {SCENARIOS / file: rest for file, *rest in rows(SCENARIOS / "verdicts.txt") if file.startswith(folder)}
    scenarios = brownout("run", SCENARIOS / folder).results["scenarios"]
    assert sorted(Path(scenario["file"]) for scenario in scenarios) == sorted(recorded)
    for scenario in scenarios:
        verdict, *checks = recorded[Path(scenario["file"])]
        assert_judged(scenario, verdict, checks)


def test_a_users_check_keeps_its_id(brownout):
    checks = brownout("run", SCENARIOS / "own_check").scenario["checks"]
    found = [(c["status"], c["dimension"], c["message"]) for c in checks if c["id"] == "same_result"]
    assert found == [("fail", "rollback", "the user's check saw 2 requests")]


def test_every_key_is_still_valid(brownout):
    done = brownout("validate", SCENARIOS / "keys/service.toml", SCENARIOS / "keys/workflow.toml")
    assert done.code == 0, done.text


OPTIONS = rows(HERE / "options.txt")
# Finds a route on the plain mock and on either LLM API.
CLIENT = "for path in chat/completions messages; do curl -fsS -d {} $UPSTREAM_URL/v1/$path && exit; done; exit 1"
OPERANDS = {
    "run": ["workflow.toml"],
    "audit": ["--filter", "permanent_404", "--", "sh", "-c", CLIENT],
    "explore": ["--max-runs", "1", "workflow.toml"],  # on the real clock a whole search takes minutes
    "report": ["baseline.json"],
    "list": ["workflow.toml"],
    "validate": ["workflow.toml"],
}


def lists(text, word):
    """Whether a line of help is about `word`, which an example that uses it is not."""
    return re.search(rf"^\s+(-\w,\s*)?{word}(?![\w-])", text, re.MULTILINE)


@pytest.mark.parametrize("subcommand", [row[0] for row in OPTIONS if len(row) == 1])
def test_help_has_every_option(brownout, subcommand):
    assert lists(brownout("--help").text, subcommand)
    options = [row[1] for row in OPTIONS if row[0] == subcommand and len(row) > 1]
    for flag in ("--help", "-h"):
        done = brownout(subcommand, flag)
        assert done.code == 0 and [option for option in options if not lists(done.text, option)] == []


def test_the_version(brownout):
    done = brownout("--version")
    assert done.code == 0 and re.match(r"brownout \d+\.\d+", done.text)


def use(brownout, subcommand, words):
    if subcommand == "serve":
        with brownout.serve("", *words) as served:
            pass
        return served["done"]
    if "URL" in words:
        with brownout.serve("") as served:
            return use(brownout, subcommand, [words[0], served["upstreams"]["upstream"]])
    if subcommand != "audit" and "warp" in words:  # that clock is not for workflows
        return brownout(subcommand, *words, "upstreams.toml", "--", "sh", "-c", CLIENT)
    return brownout(subcommand, *words, *OPERANDS.get(subcommand, []))


@pytest.mark.parametrize("row", OPTIONS, ids=lambda row: " ".join(row[:2]))
def test_every_option_is_accepted(brownout, row):
    brownout.write("workflow.toml", WORKFLOW)
    brownout.write("upstreams.toml", "route.upstream.any.request = 'POST /**'")
    shutil.copy(STORED / "baseline.json", brownout.folder)
    for words in [[row[1], value] for value in row[2:]] or [row[1:]]:
        done = use(brownout, row[0], words)
        assert done.code in (0, 1), done.text


def test_exit_0_is_a_gate_that_holds(brownout):
    assert brownout.run(WORKFLOW).code == 0
    assert brownout.run(WORKFLOW, (), "--min-score", "100").code == 0


def test_exit_1_is_a_gate_that_does_not(brownout):
    failing = WORKFLOW + "fault.kind = 'status'"
    assert brownout.run(failing).code == 1
    assert brownout.run(failing, (), "--min-score", "recovery=100").code == 1


def test_exit_2_is_bad_usage_or_input(brownout):
    assert brownout.run(WORKFLOW, (), "--no-such-option").code == 2
    assert brownout.run(WORKFLOW + "no_such_key = 1").code == 2
    assert brownout("run", "missing.toml").code == 2
    done = brownout.run("", ["./no-such-program"])
    assert (done.code, done.scenario["verdict"]) == (2, "error")


def test_exit_3_is_brownouts_own_failure(brownout):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = brownout.run(f"upstream.shop.port = {taken.getsockname()[1]}", ["true"])
    assert done.code == 3, done.text


def test_exit_130_is_an_interrupt(brownout):
    brownout.write("a.toml", WORKFLOW)
    brownout.write("b.toml", "subject.command = 'touch started; sleep 600'")
    process = brownout.start("run", "a.toml", "b.toml", "--clock", "real", "--files", "shared")
    try:
        eventually((brownout.folder / "started").exists)
    finally:
        process.send_signal(signal.SIGINT)
        done = brownout.finish(process)
    assert (done.code, done.results["interrupted"], done.verdicts) == (130, True, {"a": "pass"})


def ask(url, body=None):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, None if body is None else body.encode(), timeout=60) as reply:
            return reply.status, reply.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def test_the_first_line_of_serve(brownout):
    with brownout.serve("upstream.plain = {}\nupstream.safe.tls = true") as served:
        assert served["upstreams"].keys() == {"plain", "safe"}
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+", served["upstreams"]["plain"])
        assert re.fullmatch(r"https://127\.0\.0\.1:\d+", served["upstreams"]["safe"])
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[^/]+", served["control"])
        assert Path(served["ca"]).samefile(brownout.folder / "served/ca.pem")
        assert ask(served["upstreams"]["plain"])[0] == 200
    assert served["done"].code == 0, served["done"].text


def test_the_control_routes_of_serve(brownout):
    statuses = {
        '{"faults": [{"kind": "status", "status": 500}]}': 500,
        "[[fault]]\nkind = 'status'\nstatus = 502": 502,
        '{"faults": []}': 200,
        "": 503,
    }
    with brownout.serve("fault.kind = 'status'") as served:
        url, control = served["upstreams"]["upstream"], served["control"]
        for body, status in statuses.items():
            code, reply = ask(control + "/run", body)
            assert (code, json.loads(reply)["ok"], ask(url + "/item")[0]) == (200, True, status)
            code, reply = ask(control + "/results")
            assert code == 200
            run = {"exchanges": [{"method": "GET", "path": "/item", "status": status}]}
            assert_holds(json.loads(reply), {"format": 1, "verdict": "pass", "scenarios": [{"runs": [run]}]})
        assert ask(control + "/run", '{"faults": [{"kind": "no such kind"}]}')[0] == 400
    assert (served["done"].code, served["done"].run["exchanges"][0]["status"]) == (0, 503)
