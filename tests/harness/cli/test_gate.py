"""Selecting, gating, baselines, shards, the user's own checks, and `init`."""

import json
import resource
import xml.etree.ElementTree

import pytest
from conftest import BLIP, CURL

GOOD = "route.api.a.request = 'GET /a'\nstep.call = 'api.a'\n" + BLIP
BAD = GOOD + "expect.retry.attempts = 2\n"


@pytest.fixture
def suite(brownout):
    for name, text in {"a": "tags = ['fast']\n" + GOOD, "b": BAD, "deep/c": GOOD, "_shared": "not = 'searched'"}.items():
        brownout.write(f"suite/{name}.toml", text)
    return brownout


def test_the_gate_and_its_exit_codes(suite):
    done = suite("run", "suite")
    assert (done.code, done.verdicts) == (1, {"a": "pass", "b": "fail", "c": "pass"})
    assert {file.name for file in done.report.iterdir()} == {"results.json", "index.html", "junit.xml", "summary.md", "results.sarif"}
    assert xml.etree.ElementTree.parse(done.report / "junit.xml").findall(".//failure")
    assert "\x1b" not in done.text
    overall = done.results["score"]["overall"]
    assert suite("run", "suite", "--min-score", overall, "--min-score", "recovery=100").code == 0
    assert suite("run", "--min-score", overall + 1, "suite").code == 1
    assert suite("report", "brownout-report/results.json", "--min-score", "timing=100").code == 1


def test_selecting(suite):
    assert list(suite("run", "suite", "--filter", "B").verdicts) == ["b"]
    assert list(suite("run", "suite", "--tag", "fast", "--jobs", "1").verdicts) == ["a"]
    assert [line.split()[0] for line in suite("list", "suite").text.splitlines()] == ["a", "b", "c"]
    nothing = suite("run", "suite", "--filter", "zzz")
    assert nothing.code == 2 and "a  [fast]" in nothing.text


def test_all_errors_come_before_anything_runs(suite):
    suite.write("suite/0.toml", "subject.command = 'touch ran'")
    suite.write("suite/x.toml", "naem = 1")
    suite.write("suite/y.toml", "name = ")
    for command in ("run", "validate"):
        done = suite(command, "suite")
        assert done.code == 2 and "x.toml:1:1" in done.text and "y.toml:1:" in done.text
    assert not (suite.folder / "suite/ran").exists()


@pytest.mark.parametrize(
    "words, said",
    [
        ("", "name a command"),
        ("rnu suite", 'did you mean "run"'),
        ("run", "PATH is required"),
        ("run nowhere", "No such file"),
        ("run suite --jobs 0", "from 1 to 1024"),
        ("run suite --min-score 101", "from 0 to 100"),
        ("run suite --min-score timeing=5", 'did you mean "timing"'),
        ("run suite --shard 3/2", "from 1 to 2"),
        ("run suite --seed -1", "--seed"),
        ("run suite --out suite/a.toml", "not a folder"),
        ("run suite --", "no command follows"),
        ("run suite -- curl {{apy.url}}", 'did you mean "api.url"'),
        ("audit curl", "goes after --"),
    ],
)
def test_bad_usage(suite, words, said):
    done = suite(*words.split())
    assert done.code == 2 and said in done.text, done.text


def test_help_has_examples(brownout):
    assert brownout("--version").text.startswith("brownout 0.")
    for command in ("run", "audit", "explore", "serve", "report", "list", "validate", "schema", "init"):
        done = brownout(command, "--help")
        assert done.code == 0 and f"  brownout {command}" in done.text.split("Examples:")[1]


def test_a_baseline_gates_on_what_is_new(suite):
    against = ("run", "suite", "--baseline", "base.json")
    assert suite("run", "suite", "--save-baseline", "base.json").code == 1
    assert suite(*against).code == 0
    suite.write("suite/a.toml", GOOD.replace("first = 2", "first = 1"))
    done = suite(*against)
    assert (done.code, {change["kind"] for change in done.results["changes"]}) == (0, {"requests", "time"})
    suite.write("suite/new.toml", BAD)
    assert suite(*against).code == 1
    (suite.folder / "suite/new.toml").unlink()
    assert suite(*against, "--filter", "b").code == suite("run", "suite/b.toml", "--baseline", "base.json").code == 0
    (suite.folder / "suite").rename(suite.folder / "moved")
    assert suite("run", "moved", "--baseline", "base.json").code == 0
    (suite.folder / "moved/a.toml").unlink()
    assert "vanished" in suite("run", "moved", "--baseline", "base.json").results["gate"]["reasons"][0]


def test_a_namesake_of_a_known_failure_is_new(suite):
    suite("run", "suite", "--save-baseline", "base.json")
    suite.write("other/b.toml", BAD)
    assert suite("run", "other", "--baseline", "base.json").code == 1


def test_a_folder_that_vanished_is_missed_from_anywhere(suite):
    suite("run", "suite", "--save-baseline", "base.json")
    (suite.folder / "checkout").mkdir()
    (suite.folder / "suite").rename(suite.folder / "checkout/suite")
    assert suite("run", "checkout/suite", "--baseline", "base.json").code == 0
    (suite.folder / "checkout/suite/deep/c.toml").unlink()
    assert "vanished" in suite("run", "checkout/suite", "--baseline", "base.json").results["gate"]["reasons"][0]


def test_scenarios_beside_a_report_are_run_but_not_its_findings(suite):
    suite("run", "suite/deep", "--out", "suite/deep")
    suite.write("suite/deep/found/finding.toml", BAD)
    assert list(suite("run", "suite").verdicts) == ["a", "b", "c"]


@pytest.mark.parametrize("text, said", [(None, "No such file"), ("", "empty"), ('{"format": 1, "scen', "damaged"), ('{"format": 99}', "newer")])
def test_a_baseline_that_cannot_be_read(suite, text, said):
    if text is not None:
        suite.write("base.json", text)
    done = suite("run", "suite", "--baseline", "base.json")
    assert done.code == 2 and said in done.text and "--save-baseline base.json" in done.text and "PASS" not in done.text


@pytest.mark.parametrize("command", [["true"], ["no-such-program"], ["sh", "-c", "curl -s $UPSTREAM_URL; kill -9 $$"]])
def test_a_result_that_shows_too_little_is_no_baseline(brownout, command):
    brownout.run("", CURL, "--save-baseline", "base.json")
    earlier = (brownout.folder / "base.json").read_text()
    done = brownout.run("", command, "--save-baseline", "base.json")
    assert done.code != 0 and "Baseline not saved" in done.text and (brownout.folder / "base.json").read_text() == earlier


def test_shards_merge_to_one_run(suite):
    whole = suite("run", "suite").results
    shards = [f"shard{i}/results.json" for i in range(1, 5)]
    assert [suite("run", "suite", "--shard", f"{i}/4", "--out", f"shard{i}").code for i in range(1, 5)] == [0, 1, 0, 0]
    merged = suite("report", *reversed(shards)).results
    assert [merged[key] for key in ("score", "verdict", "gate")] == [whole[key] for key in ("score", "verdict", "gate")]
    assert [scenario["runs"] for scenario in merged["scenarios"]] == [scenario["runs"] for scenario in whole["scenarios"]]
    suite("run", "suite", "--shard", "4/4", "--seed", "9", "--out", "other")
    for files, said in [(shards[:3], "4/4 is missing"), (shards + shards[:1], "repeated"), (shards[:3] + ["other"], "not shards of one run")]:
        done = suite("report", *files)
        assert done.code == 2 and said in done.text


def test_the_users_own_checks(brownout):
    done = brownout.run(GOOD + """
        check = [
          { id = "reads", dimension = "timing", command = ["jq", "-e", ".runs[0].exchanges | length == 3"] },
          { id = "objects", dimension = "rollback", command = "echo too many retries; exit 1" },
          { id = "rescued", command = "exit 7", fallback = "true" },
          { id = "slow", command = "sleep 99", timeout = "200ms" },
          { id = "missing", command = ["no-such-judge"] },
        ]""")
    statuses = [done.check(name)["status"] for name in ("reads", "objects", "rescued", "slow", "missing")]
    assert statuses == ["pass", "fail", "pass", "inconclusive", "inconclusive"]
    assert (done.check("objects")["message"], done.scenario["score"]["rollback"]) == ("too many retries", 0)


def test_a_check_with_the_id_of_a_built_in_one_replaces_it(brownout):
    text, liar = "fault.kind = 'status'\n", ["sh", "-c", "curl -s $UPSTREAM_URL; exit 0"]
    assert "honest" in brownout.run(text, liar).failed
    done = brownout.run(text + "check = { id = 'honest', command = 'true' }", liar)
    assert [check["status"] for check in done.scenario["checks"] if check["id"] == "honest"] == ["pass"]


@pytest.mark.parametrize("ci, job", [("github", ".github/workflows/brownout.yml"), ("gitlab", ".gitlab/brownout.yml")])
def test_init_writes_a_scenario_that_runs_and_overwrites_nothing(brownout, ci, job):
    assert brownout("init", "--ci", ci).code == brownout("run", "scenarios").code == 0
    assert "brownout run scenarios/" in (brownout.folder / job).read_text()
    mine = [brownout.write(name, "mine") for name in ("scenarios/first.toml", job, ".gitlab-ci.yml")]
    assert brownout("init", "--ci", ci).code == 0
    assert [file.read_text() for file in mine] == ["mine"] * 3


def test_a_full_disk_leaves_earlier_files_intact(suite):
    suite("run", "suite", "--save-baseline", "base.json")
    before = {file: file.read_bytes() for file in suite.folder.rglob("*") if file.is_file()}
    done = suite("run", "suite", "--save-baseline", "base.json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
    assert done.code == 3 and "results.json" in done.text
    assert {file: file.read_bytes() for file in suite.folder.rglob("*") if file.is_file()} == before


CLEAN = """name = "наценка 价格"
[route.api.a]
request = "GET /цена"
match = { header = { X-Tier = "gold" } }
[[fault]]
on = ["api.a"]
kind = "status"
status = 429
retry_after = "1.5s"
nth = [1]
[[step]]
call = "api.a"
headers = { X-Tier = "gold" }
json = '''two
lines'''
"""
AS_SAVED = [
    CLEAN.replace("\n", "\r\n").encode(),
    CLEAN.encode("utf-8-sig"),
    CLEAN.replace("\n", "\r\n").encode("utf-16"),
    ("\ufeff" + CLEAN).encode("utf-16-be"),
    CLEAN.rstrip().encode(),
    CLEAN.replace("GET", "get").replace('"status"', '"Status"').replace("{ header = { X-Tier", "{ header = { x-tier").encode(),
    CLEAN.replace("429", '"429"').replace("1.5s", "1.5 seconds").replace("[1]", "1").replace('["api.a"]', '"api.a"').encode(),
]


def test_files_as_people_save_them(brownout):
    for number, saved in enumerate([CLEAN.encode(), *AS_SAVED]):
        brownout.write(f"мои файлы/a {number}.toml", saved)
    done = brownout("run", "мои файлы")
    assert done.code == 0, done.text
    assert len({json.dumps(scenario["runs"]) for scenario in done.results["scenarios"]}) == 1
