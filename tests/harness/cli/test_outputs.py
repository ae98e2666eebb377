"""Nothing is lost or leaked: the user's files, the reports, and credentials."""

import json
import shutil
import signal
import subprocess
import time
import urllib.request
import xml.etree.ElementTree

import pytest
from conftest import BLIP, BROWNOUT, CURL, SHARED, eventually

WORKFLOW = "route.api.a.request = 'GET /a'\nstep.call = 'api.a'\n"
SECRET = "MADEUP0123456789abcdefghijklmnopqrstuvwxyzABCD"


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    "words, said",
    [
        ("run t.toml --baseline brownout-report/results.json", "the baseline"),
        ("run t.toml --baseline link.json", "the baseline"),
        ("run t.toml --save-baseline t.toml", "did not write"),
        ("run t.toml --save-baseline package.json", "did not write"),
        ("run other.toml --save-accepted t.toml", "did not write"),
        ("run t.toml --save-accepted base.json", "did not write"),
        ("run t.toml --save-accepted broken.toml", "broken.toml:2"),
        ("run t.toml --save-baseline new/./results.json --out new", "another output"),
        ("run t.toml --save-baseline x --save-accepted x", "another output"),
        ("run t.toml --save-baseline t.toml/base.json", "cannot write"),
        ("run t.toml --save-baseline site", "cannot write"),
        ("run empty.toml --save-baseline empty.toml -- touch ran", "an input"),
        ("run t.toml --out site", "site/index.html"),
        ("explore t.toml --out tested", "tested/junit.xml"),
        ("audit --out notes -- touch ran", "notes/summary.md"),
        ("serve tls.toml --out keys", "keys/ca.pem"),
        ("report brownout-report base.json", "one of the results"),
        ("report base.json --save-baseline base.json", "an input"),
    ],
)
def test_no_output_replaces_what_it_should_not(brownout, words, said):
    brownout.write("other.toml", WORKFLOW)
    brownout("run", "other.toml", "--save-baseline", "base.json")
    brownout.run(WORKFLOW)
    (brownout.folder / "link.json").symlink_to("brownout-report/results.json")
    mine = {"t.toml": "subject.command = 'touch ran'", "tls.toml": "upstream.a.tls = true", "broken.toml": "[[accepted]]\nreason = mine", "package.json": "{}", "empty.toml": ""}
    for name, text in {**mine, **dict.fromkeys(["site/index.html", "tested/junit.xml", "notes/summary.md", "keys/ca.pem"], "mine")}.items():
        brownout.write(name, text)
    before = files_in(brownout.folder)
    done = brownout(*words.split())
    assert done.code == 2 and said in done.text, done.text
    assert files_in(brownout.folder) == before


def test_what_brownout_wrote_is_replaced_even_if_damaged(brownout):
    for _ in range(2):
        with brownout.serve("upstream.a.tls = true"):
            pass
    brownout.run(WORKFLOW, (), "--save-baseline", "base.json")
    brownout.write("base.json", "<<<<<<< ours\n" + (brownout.folder / "base.json").read_text()[:300])
    brownout.write("empty.json", "")
    assert [brownout.run(WORKFLOW, (), "--save-baseline", file).code for file in ("base.json", "empty.json")] == [0, 0]


def test_a_baseline_keeps_what_was_not_run_and_drops_what_is_gone(brownout):
    def saved(*words):
        brownout("run", *words, "--save-baseline", "base.json")
        return sorted(scenario["name"] for scenario in json.loads((brownout.folder / "base.json").read_text())["scenarios"])

    for name in ("one", "two", "three"):
        brownout.write(f"suite/{name}.toml", WORKFLOW)
    assert saved("suite") == saved("suite", "--filter", "one") == saved("suite/two.toml") == ["one", "three", "two"]
    (brownout.folder / "suite/three.toml").unlink()
    assert saved("suite") == ["one", "two"]


def test_a_baseline_in_use_does_not_take_in_the_failure_that_broke_it(brownout):
    brownout.run("", CURL, "--save-baseline", "base.json")
    assert [brownout.run(BLIP, CURL, "--baseline", "base.json", "--save-baseline", "base.json").code for _ in range(2)] == [1, 1]


@pytest.mark.parametrize(
    "words, text",
    [
        ("run s.toml", "subject.command = 'touch started; sleep 600'"),
        ("audit --scenario s.toml", "subject.command = 'touch started; sleep 600'"),
        ("explore s.toml", "subject.command = 'touch started; sleep 600'"),
        ("run s.toml", "subject.command = 'curl -s $UPSTREAM_URL'\ncheck = { id = 'own', command = 'touch started; sleep 600', timeout = '9m' }"),
    ],
)
def test_two_signals_leave_the_reports(brownout, words, text):
    brownout.write("s.toml", text)
    process = brownout.start(*words.split(), "--clock", "real", *SHARED)
    eventually((brownout.folder / "started").exists)
    for _ in range(2):
        process.send_signal(signal.SIGTERM)
        time.sleep(0.002)
    done = brownout.finish(process)
    assert (done.code, done.results["interrupted"]) == (130, True) and (done.report / "index.html").exists()


def test_serve_runs_the_users_checks_after_its_signal(brownout):
    with brownout.serve("check = { id = 'own', command = 'sleep 0.1; exit 1' }") as served:
        urllib.request.urlopen(served["upstreams"]["upstream"]).close()
    assert (served["done"].code, served["done"].failed) == (1, {"own"})


@pytest.mark.parametrize("words", ["schema", "--help", "run s.toml"])
def test_output_that_is_lost_is_exit_3(brownout, words):
    brownout.write("s.toml", WORKFLOW)
    with open("/dev/full", "w") as full:
        process = brownout.start(*words.split(), stdout=full, stderr=subprocess.PIPE)
        assert "standard output" in process.communicate()[1] and process.returncode == 3


@pytest.mark.parametrize("text, line", [("tags = []\ntags.x = 1\n", 2), ("fault = []\n\n[fault.headers]\nx = '1'\n", 3), ("a = []\n[[a.b]]", 2), ("x = { a = [], a.b = 1 }", 1)])
def test_a_key_under_an_empty_list(brownout, text, line):
    done = brownout.run(text)
    assert done.code == 2 and f"s.toml:{line}:" in done.text, done.text


@pytest.mark.parametrize(
    "place",
    [f"runs.0.exchanges.0.{key}" for key in ("chain", "call", "effect", "undoes", "replaces")]
    + ["runs.0.effects.0.exchange", "runs.0.effects.0.undone_by", "marks.0.effect", "marks.0.run", "gaps.0.exchange", "checks.0.run"],
)
def test_results_with_a_wrong_index_are_refused(brownout, place):
    results = brownout.run("fault = { kind = 'status', first = 1, commit = true }", [*CURL, "--retry", "1", "-d", "x"]).results
    *path, key = place.split(".")
    within = results["scenarios"][0]
    for step in path:
        within = within[int(step) if step.isdigit() else step]
    within[key] = 9999
    brownout.write("damaged.json", json.dumps(results))
    done = brownout("report", "damaged.json")
    assert done.code == 2 and f"damaged at scenarios[0].{path[0]}[0]" in done.text and key in done.text, done.text


CALL = "curl -fs $UPSTREAM_URL"


@pytest.mark.parametrize(
    "script, given",
    [
        (f"echo $V; echo ${{V#*app:}}; {CALL}", {"V": "postgres://app:@@@db.invalid/app"}),
        (f"echo $V | cut -d= -f3; {CALL}", {"V": "Server=db;Password=@@"}),
        (f"echo $V | jq -r .db.pass; {CALL}", {"V": '{"db": {"pass": "@@"}}'}),
        *[(f"echo ${name}; {CALL}", {name: "@@"}) for name in ("DB_PASS", "SECRET_KEY_BASE", "API_KEY_PROD", "PGPASSWORD", "STRIPE_KEY_EU", "API_TOKENS")],
        *[(f"echo $V; {CALL}", {"V": form}) for form in ("UID=a;PWD=@@;", "app:@@@tcp(db)/a", "jdbc:oracle:thin:app/@@@db", "pg://a:@@/x@db/a")],
        *[
            (f"{CALL} -H 'Content-Type: {kind}' --data-binary @body", {"body": body})
            for kind, body in [
                ("text/xml", '<a:Password Type="text">\n  <![CDATA[@@]]></a:Password>'),
                ("text/xml", '<add key="password" value="@@"/>'),
                ("application/json", '{"credentials": {"github": "@@"}}'),
                ("application/json", '{"headers": [["X-Api-Key", "@@"]]}'),
                ("application/x-www-form-urlencoded", "grant_type=authorization_code&code=@@"),
            ]
        ],
        (f"{CALL}/${{SLACK_WEBHOOK_URL##*/}}", {"SLACK_WEBHOOK_URL": "https://hooks.invalid/T1/@@"}),
        (f"{CALL}/api/v1/organisations/acme-co/teams/hooks/of/the/bot/$BOT_TOKEN/send", {"BOT_TOKEN": "@@"}),
        (f"{CALL}/$(printf %2030s | tr ' ' a)/$BOT_TOKEN", {"BOT_TOKEN": "@@"}),
        (f"printf %32750s; echo $BOT_TOKEN; printf %40000s; echo $BOT_TOKEN; printf %32730s; {CALL}", {"BOT_TOKEN": "@@"}),
        (f"{CALL} -G --data-urlencode \"q=$DB_PASS\"", {"DB_PASS": "a b/@@"}),
        (f"echo @@; DB_PASS=@@ {CALL}", {}),
        (f"echo @@; true --password @@; {CALL}", {}),
        (f"echo @@; {CALL} --user=bob:@@", {}),
        (f"echo @@; {CALL} -u @@:", {}),
        (f"cat secret; {CALL} --json @body", {"body": '{"users" : [{"password" : "@@"}]}'}),
        (f"cat secret; {CALL} --json @body", {"body": '{"env": [{"name": "DB_PASSWORD", "value": "@@"}]}'}),
        (f"cat secret; gzip <body | {CALL} -H 'Content-Encoding: gzip' --json @-", {"body": '{"dsn": "mysql://a:@@@db"}'}),
        (f"cat secret; {CALL} -H 'Content-Type: text/xml' -d @body", {"body": "<login><Password>@@</Password></login>"}),
        (f"cat secret; {CALL} -d @body", {"body": "user%5Bpassword%5D=@@"}),
        (f"cat secret; {CALL} -F 'client_secret=<body'", {"body": "@@"}),
        (f"curl -s $UPSTREAM_URL/login | jq -r .access_token; {CALL}", {}),
    ],
)
def test_a_credential_reaches_no_output(brownout, script, given):
    given = {name: value.replace("@@", SECRET, 1) for name, value in given.items()}
    brownout.write("secret", SECRET)
    brownout.write("body", given.pop("body", ""))
    login = f"route.upstream.login = {{ request = 'GET /login', json.access_token = '{SECRET}' }}\n" * ("/login" in script)
    text = login + "route.upstream.any.request = '* /**'\nfault = { kind = 'status', on = 'upstream.any' }"
    done = brownout.run(text, ["sh", "-c", script.replace("@@", SECRET)], "--save-accepted", "known.toml", env={**given, "GITHUB_ACTIONS": "true"})
    shown = done.text + "".join(file.read_text() for file in [*done.report.iterdir(), brownout.folder / "known.toml"])
    assert done.code == 1 and "[redacted]" in shown, done.text
    assert not any(SECRET[at : at + 8] in shown for at in range(len(SECRET) - 7))


def test_ordinary_words_are_not_hidden(brownout):
    body = json.dumps({"partitionKey": "orders", "key": "orders", "session": "orders", "token_type": "orders", "pass_holder": "orders"})
    done = brownout.run("", ["curl", "-fs", "--json", body, "-b", "tab=orders", "{{upstream.url}}/orders?sort_key=orders"], env={"CACHE_KEY": "orders", "DESKTOP_SESSION": "orders"})
    assert done.run["exchanges"][0]["path"] == "/orders" and body in done.run["exchanges"][0]["transcript"]["request"]


def test_a_credential_reaches_no_error(brownout):
    for done in (brownout.run(f"subject.env.DB_PASS = {SECRET}"), brownout("audit", "--", "sh", "-c", "echo $1; false", "--token", SECRET)):
        assert done.code == 2 and SECRET[:10] not in done.text, done.text


def test_run_it_again_works_from_anywhere_and_keeps_the_report(brownout):
    brownout.write("client.sh", CALL)
    done = brownout.run(BLIP, ["sh", "client.sh"])
    report = (done.report / "results.json").read_text()
    (brownout.folder / "elsewhere").mkdir()
    for folder in (brownout.folder, brownout.folder / "elsewhere"):
        again = subprocess.run(done.scenario["reproduce"].replace("brownout", BROWNOUT, 1), shell=True, cwd=folder, capture_output=True, text=True)
        assert again.returncode == 1 and "outcome: the call ended in failure" in again.stdout, again
    assert (done.report / "results.json").read_text() == report


def test_a_finding_still_runs_when_it_or_its_project_is_moved(brownout):
    project = brownout.write("project/s.toml", "route.api.a.request = 'GET /a'").parent
    brownout.write("project/client.sh", "curl -s -m 5 $API_URL/a")
    brownout("explore", project / "s.toml", "--max-runs", "1", "--", "sh", project / "client.sh", cwd=project)
    (finding,) = (project / "brownout-report/found").iterdir()
    assert str(brownout.folder) not in finding.read_text()
    moved = project.rename(brownout.folder / "moved")
    assert "honest" in brownout("run", "moved/brownout-report/found").failed
    shutil.move(moved / "brownout-report", brownout.folder / "downloaded")
    assert "honest" in brownout("run", "../downloaded/found", "--out", brownout.folder / "out", cwd=moved).failed
    link = brownout("report", "downloaded").results["exploration"]["findings"][0]["link"]
    assert link == f"../downloaded/found/{finding.name}"


def test_the_ci_formats_say_why_the_gate_broke(brownout):
    for number in range(12):
        brownout.write(f"repo/sub/suite/{number}.toml", WORKFLOW + "fault.kind = 'status'")
    github = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(brownout.folder / "repo")}
    done = brownout("run", "suite", "--min-score", "100", "--out", brownout.folder / "out", cwd=brownout.folder / "repo/sub", env=github)
    first, *others = [line for line in done.text.splitlines() if line.startswith("::")]
    assert "must be at least 100" in first and len(others) == 9
    assert all((brownout.folder / "repo" / line.split("file=")[1].split(",")[0]).is_file() for line in others)
    junit = xml.etree.ElementTree.parse(done.report / "junit.xml")
    assert "must be at least 100" in junit.find(".//testcase[@name='gate']/failure").get("message")
    assert {key for case in junit.iter("testcase") for key in case.attrib} == {"classname", "name", "time"}
    audit = brownout("audit", "--filter", "503_endless", "--", "curl", "-s", "{{upstream.url}}", env=github)
    assert "::error title=" in audit.text and "file=" not in audit.text
