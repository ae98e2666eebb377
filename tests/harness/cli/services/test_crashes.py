"""The `crash` fault, restarts, the state folder, and `observe`."""

import os
import urllib.error
import urllib.request

import pytest
from conftest import CURL, SHARED, python
from shop import AT_ONCE, POLLED, RESTART, ROUTES, WRITES, subject


def crash(on="shop.charge", more=""):
    return f"[[fault]]\non = '{on}'\nkind = 'crash'\nfirst = 1\n{more}\n"


@pytest.mark.parametrize(("defect", "fault", "failed"), [
    ("", crash(), set()),
    ("", crash("shop.send", "commit = false"), set()),
    ("", crash(more="signal = 'TERM'"), set()),
    ("new-keys", crash(), {"no_duplicates", "stable_key", "same_result"}),
    ("skips-step", crash(more="commit = false"), {"honest", "same_result"}),
    ("gives-up", crash(), {"outcome", "no_orphans"}),
])
def test_a_command_is_judged_across_its_crash(brownout, defect, fault, failed):
    done = brownout.run(ROUTES + RESTART + fault, subject("job.py", defect))
    assert (done.code, done.failed, done.run["calls"][0]["crashes"]) == (bool(failed), failed, 1), done.text


@pytest.mark.parametrize(("commit", "effects"), [("true", 1), ("false", 0)])
def test_a_death_that_we_caused_is_not_the_programs(brownout, commit, effects):
    done = brownout.run(f"expect.outcome = 'failure'\nfault = {{ kind = 'crash', commit = {commit} }}", [*CURL, "-dx"])
    assert (done.code, done.run["calls"][0]["ending"], len(done.run["effects"])) == (0, "killed", effects), done.text


def test_without_a_restart_what_is_left_cannot_be_judged(brownout):
    done = brownout.run(ROUTES + "expect.outcome = 'any'\n" + crash(), subject("job.py"))
    assert done.scenario["verdict"] == "inconclusive" and "restart = true" in done.check("no_orphans")["message"]


def test_a_crash_that_always_strikes_comes_to_an_end(brownout):
    done = brownout.run(RESTART + "expect.outcome = 'failure'\nfault.kind = 'crash'", CURL)
    assert (done.code, len(done.run["exchanges"])) == (0, 11), done.text


ON_TERM = """
    import signal, urllib.request
    stopping = []
    signal.signal(signal.SIGTERM, lambda *_: stopping.append(1))
    def send(method, path):
        urllib.request.urlopen(urllib.request.Request(url + path, method=method, headers={"Idempotency-Key": method + path[:3]})).read()
    send("POST", "/charges")
    if stopping:
        THEN
    send("POST", "/parcels")
"""


@pytest.mark.parametrize(("then", "restart", "failed", "ending", "requests"), [
    ("send('DELETE', '/charges/POST%2Fch'); sys.exit(1)", "", set(), "finished", 2),
    ("sys.exit(1)", "", {"no_orphans"}, "finished", 1),
    ("time.sleep(60)", "", {"no_orphans"}, "terminated", 1),
    ("pass", RESTART, set(), "finished", 2),
    ("sys.exit(0)", RESTART, set(), "finished", 3),
])
def test_the_grace_period(brownout, then, restart, failed, ending, requests):
    text = ROUTES + restart + "expect.outcome = 'any'\n" + crash(more="signal = 'TERM'\ngrace = '5s'")
    done = brownout.run(text, python(ON_TERM.replace("THEN", then)))
    call = done.run["calls"][0]
    assert (done.failed, call["ending"], len(done.run["exchanges"])) == (failed, ending, requests), done.text
    assert ending != "terminated" or 5000 <= call["end_ms"] < 60000


def test_a_program_behind_a_shell_gets_its_grace(brownout):
    program = python(ON_TERM.replace("THEN", "time.sleep(2)"))
    done = brownout.run(ROUTES + "expect.outcome = 'any'\n" + crash(more="signal = 'TERM'"), ["sh", "-c", '"$@"; true', "sh", *program])
    assert [exchange["path"] for exchange in done.run["exchanges"]] == ["/charges", "/parcels"]


@pytest.mark.parametrize(("call", "defect", "failed"), [
    (AT_ONCE, "", set()),
    (POLLED, "", set()),
    (AT_ONCE, "new-keys", {"no_duplicates", "stable_key", "same_result"}),
    (POLLED, "forgets-work", {"outcome", "finishes", "no_orphans"}),
])
def test_a_service_is_judged_across_its_crash(brownout, call, defect, failed):
    done = brownout.run(ROUTES + RESTART + call + "load.calls = 2\ntime_limit = '2m'\n" + crash(), subject("shop.py", defect))
    assert (done.failed, [one["crashes"] for one in done.run["calls"]]) == (failed, [1, 0]), done.text


def test_a_service_that_stays_dead(brownout):
    done = brownout.run(WRITES + AT_ONCE + "load.calls = 2\nexpect.outcome = 'failure'\n" + crash(), subject("shop.py"))
    assert (done.code, [call["ending"] for call in done.run["calls"]]) == (0, ["killed", "killed"]), done.text


def explore(brownout, text, defect, *words):
    return brownout("explore", brownout.write("s.toml", text), *words, "--", *subject("job.py", defect))


@pytest.mark.parametrize(("defect", "check"), [("new-keys", "no_duplicates"), ("skips-step", "same_result"), ("gives-up", "no_orphans")])
def test_explore_tries_a_crash_at_every_request(brownout, defect, check):
    found = explore(brownout, WRITES + RESTART, defect, "--depth", "1").results["exploration"]["findings"]
    assert any(check in finding["checks"] and "crashes" in finding["faults"][0] for finding in found)
    assert brownout("run", found[-1]["file"], "--out", "again").code == 1


@pytest.mark.parametrize(("defect", "faults"), [
    ("forgets-undos", ["is carried out as the program crashes", "gets a 503 from then on"]),
    ("drops-undo", ["is rejected with a 422", "is lost as the program crashes"]),
    ("", []),
])
def test_explore_goes_on_into_the_recovery(brownout, defect, faults):
    done = explore(brownout, ROUTES + RESTART, defect, "--max-runs", "250")
    found = done.results["exploration"]["findings"]
    assert done.results["exploration"]["runs"] == 250 and done.code == bool(defect), done.text
    assert not defect or any(one["checks"] == ["no_orphans"] and all(map(str.endswith, one["faults"], faults)) for one in found), done.text


def test_crashes_are_tried_only_where_the_subject_restarts(brownout):
    for text, scenarios in [(WRITES, 0), (WRITES + RESTART, 4)]:
        done = brownout("audit", "--scenario", brownout.write("s.toml", text), "--filter", "crash", "--", *subject("job.py", "new-keys"))
        assert (done.code, len(done.verdicts) if scenarios else 0) == (1 if scenarios else 2, scenarios), done.text
    assert "no_duplicates" in done.failed
    assert not any("crash" in fault for fault in explore(brownout, WRITES, "", "--depth", "1").results["exploration"]["faults"])


def test_the_state_folder_is_new_for_each_run_and_is_removed(brownout):
    script = 'test "$STATE_DIR" = "$1" && test -z "$(ls -A "$1")" && mkdir -p "$1/a/b" && chmod 500 "$1/a" && echo "$1" && curl -fsSo /dev/null $UPSTREAM_URL'
    done = brownout.run("repeat = 2", ["sh", "-c", script, "sh", "{{state}}"])
    folders = {run["calls"][0]["output"].strip() for run in done.scenario["runs"]}
    assert done.code == 0 and len(folders) == 2 and not any(map(os.path.exists, folders)), done.text


def test_only_the_scenarios_own_variables_beat_the_mocks(brownout):
    command = ["sh", "-c", "curl -fsSo /dev/null {{db.host}}:$DB_PORT; echo $DB_HOST $STATE_DIR"]
    mine = {"DB_HOST": "mine", "DB_PORT": "1", "STATE_DIR": "/mine"}
    host, state = brownout.run("[upstream.db]", command, env=mine).run["calls"][0]["output"].split()
    assert host == "127.0.0.1" and state != "/mine"
    own = "subject.env = { DB_HOST = 'own', STATE_DIR = '/own' }\n[upstream.db]"
    assert brownout.run(own, command, env=mine).run["calls"][0]["output"] == "own /own\n"


LOGGED = "for try in 1 2; do BEFORE curl -fsS $UPSTREAM_URL && break; sleep 1; done; AFTER"
ROW = 'echo "teapot $(date +%T.%N) $(cat /proc/sys/kernel/random/uuid)" >> $STATE_DIR/rows;'


@pytest.mark.parametrize(("before", "after", "observe", "status"), [
    ("", ROW, "cat {{state}}/rows", "pass"),
    (ROW, "", "cat {{state}}/rows", "fail"),
    (ROW, "", "wc -l < {{state}}/rows", "fail"),
    ("", "", "cat {{state}}/rows", "inconclusive"),
    ("", "echo row >> rows", "wc -l < rows", "inconclusive"),
    ("", "echo row >> rows", "echo stock $((5000 - $(wc -l < rows)))", "inconclusive"),
    (ROW, "", "echo $(cat /proc/sys/kernel/random/uuid):$(wc -l < {{state}}/rows)", "fail"),
    (ROW, "", "echo teapot $(cat /proc/sys/kernel/random/uuid)", "pass"),
    (ROW, "", "echo teapot $(test $(wc -l < {{state}}/rows) = 1 && cat /proc/sys/kernel/random/uuid || echo null)", "fail"),
    (ROW, "", "echo teapot id=$(wc -l < {{state}}/rows)", "pass"),
    (ROW, "", 'printf "%s\\tteapot" $(wc -l < {{state}}/rows)', "inconclusive"),
])
def test_what_is_observed_is_compared(brownout, before, after, observe, status):
    command = ["sh", "-c", LOGGED.replace("BEFORE", before).replace("AFTER", after)]
    done = brownout.run(f"subject.observe = '{observe}'\nfault = {{ kind = 'status', first = 1 }}", command, *SHARED)
    assert done.check("same_result")["status"] == done.scenario["verdict"] == status, done.text
    assert status != "pass" or done.run["observed"].startswith("teapot ")


def test_observe_may_ask_the_service_and_leaves_no_trace(brownout):
    observe = "subject.observe = '''curl -fsS -d '{\"order\":\"x\"}' 127.0.0.1:$PORT/orders'''\n"
    done = brownout.run(ROUTES + AT_ONCE + observe + "fault = { kind = 'status', status = 422, nth = 3, optional = true }", subject("shop.py"))
    assert (done.code, done.run["observed"], len(done.run["exchanges"])) == (0, "{}", 2), done.text


def test_under_serve_there_is_nobody_to_kill(brownout):
    with brownout.serve("fault.kind = 'crash'") as served, pytest.raises((ConnectionError, urllib.error.URLError)):
        urllib.request.urlopen(served["upstreams"]["upstream"], timeout=60)
    assert "no subject to kill" in served["done"].text
