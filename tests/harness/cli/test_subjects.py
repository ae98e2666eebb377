"""Commands and services: how they start, how they are told apart, and that nothing outlives them."""

import json
import signal
import sys

import pytest
from conftest import BLIP, CURL, RETRYING_CURL, SHARED, eventually, is_alive, python

# Leaves one child in its group and one in a session of its own, and writes down all three.
SPAWNER = ["sh", "-c", "sleep 9999 & echo $$ $! >pids.new; setsid sleep 9999 & echo $! >>pids.new; mv pids.new pids; $0", "wait"]


def survivors(brownout):
    return [pid for pid in (brownout.folder / "pids").read_text().split() if is_alive(pid)]


def test_the_time_limit_stops_everything_that_it_started(brownout):
    done = brownout.run("time_limit = '20s'", SPAWNER, *SHARED)
    assert (done.run["calls"][0]["ending"], survivors(brownout)) == ("time_limit", [])
    assert "finishes" in done.failed


def test_so_does_its_own_end(brownout):
    assert brownout.run("", [*SPAWNER[:-1], "true"], *SHARED).run["calls"][0]["outcome"] == "success"
    assert survivors(brownout) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process_and_reports_what_finished(brownout, how):
    brownout.write("a.toml", f"subject.command = {json.dumps(CURL)}")
    brownout.write("b.toml", f"subject.command = {json.dumps(SPAWNER)}")
    process = brownout.start("run", ".", "--clock", "real", *SHARED, "--jobs", "1")
    eventually((brownout.folder / "pids").exists)
    process.send_signal(how)
    done = brownout.finish(process)
    eventually(lambda: not survivors(brownout))
    if how != signal.SIGKILL:
        assert (done.code, done.verdicts, done.results["gate"]["passed"]) == (130, {"a": "pass"}, False)


def test_an_audit_that_is_interrupted_before_any_scenario_has_ended(brownout):
    script = 'curl -fs "$UPSTREAM_URL" || { touch faulted; sleep 600; }'
    process = brownout.start("audit", "--clock", "real", *SHARED, "--jobs", "1", "--filter", "503", "--", "sh", "-c", script)
    eventually((brownout.folder / "faulted").exists)
    process.send_signal(signal.SIGINT)
    done = brownout.finish(process)
    assert (done.code, done.verdicts, done.results["interrupted"]) == (130, {}, True), done.text


def test_environment_input_folder_and_setup(brownout):
    brownout.write("deep/s.toml", """
        repeat = 2
        reference = false
        load.calls = 2
        upstream.my-api.env = "BASE"
        [subject]
        setup = "echo -n S >>log"
        command = 'curl -s $MY_API_URL; test $BASE = {{my-api.url}} && test $BASE = $UPSTREAM_URL && echo -n $N$(cat) >>log; echo {{unique}}'
        env = { N = "{{call}}" }
        stdin = "i"
        files = "shared"
    """)
    done = brownout("run", "deep", env={"http_proxy": "http://127.0.0.1:1"})
    assert (done.code, (brownout.folder / "deep/log").read_text()) == (0, "S1i2iS1i2i")
    assert len({call["output"] for run in done.scenario["runs"] for call in run["calls"]}) == 4


def test_an_uncaught_exception_is_a_crash(brownout):
    toml = "subject.crashed_when = 'Traceback'\nexpect.outcome = 'failure'"
    assert brownout.run(toml, python("raise ValueError")).failed == {"finishes"}


@pytest.mark.parametrize(
    "subject, said",
    [
        ("command = ['no-such-program']", "cannot start no-such-program"),
        ("command = 'no-such-program'", "not found"),
        ("command = 'true', cwd = 'nowhere'", "cannot enter"),
        ("command = 'true', setup = 'echo no database; false'", "no database"),
        ("service = 'echo bad config; exit 3', call = 'GET /'", "bad config"),
        ("service = 'echo warming up; sleep 999', call = 'GET /'", "not ready within 60 s"),
    ],
)
def test_a_subject_that_cannot_start_stops_no_other(brownout, subject, said):
    brownout.write("a.toml", f"subject = {{ {subject} }}")
    brownout.write("b.toml", f"subject.command = {json.dumps(CURL)}")
    done = brownout("run", ".")
    assert (done.code, done.verdicts) == (2, {"a": "error", "b": "pass"})
    assert said in done.text


def test_a_named_clock_that_cannot_be_had_is_an_error(brownout):
    assert brownout.run("", CURL, "--clock", "virtual").code == 2


def test_concurrent_calls_are_told_apart(brownout):
    toml = "fault = { kind = 'status', first = 2, count = 'call' }\nload = { calls = 6, concurrency = 3 }\n"
    done = brownout.run(toml + "expect.retry = { attempts = 3, base = '1s', factor = 2, jitter = 'none' }", RETRYING_CURL)
    assert done.code == 0, done.text
    assert sorted(exchange["call"] for exchange in done.run["exchanges"]) == sorted([*range(1, 7)] * 3)
    assert done.run["calls"][2]["start_ms"] < done.run["calls"][0]["end_ms"] <= done.run["calls"][5]["start_ms"]


def test_credentials_reach_no_output(brownout):
    secrets = ["header-secret-1", "query-secret-2", "cookie-secret-3", "basic-secret-4", "body-secret-5", "env-secret-6"]
    script = f"""echo $MY_API_KEY; curl -sv -H 'X-Api-Key: {secrets[0]}' '{{{{upstream.url}}}}/a?access_token={secrets[1]}' \
        -b 'id={secrets[2]}' -u me:{secrets[3]} -d 'password={secrets[4]}'"""
    toml = f"fault.kind = 'status'\nexpect.output_contains = '{secrets[0]}'"
    done = brownout.run(toml, ["sh", "-c", script], env={"MY_API_KEY": secrets[5], "GITHUB_ACTIONS": "true"})
    written = done.text + "".join(file.read_text() for file in done.report.iterdir())
    assert done.failed == {"honest", "same_result"} and "::error" in done.text
    assert [secret for secret in [*secrets, "bWU6YmFzaWMtc2VjcmV0LTQ"] if secret in written] == []


BREAKER_SERVICE = """
    import http.server, os, sys, threading, time, urllib.request
    bug, lock = sys.argv[1], threading.Lock()
    failures, last_failure, probing = 0, 0, False

    def quote(path):
        global failures, last_failure, probing
        if bug == "dies" and failures:
            os._exit(7)
        with lock:
            is_probe = failures >= 3
            if is_probe and (time.monotonic() - last_failure < 5 or (probing and bug != "burst")):
                return 503
            probing = probing or is_probe
        try:
            urllib.request.urlopen(os.environ["UPSTREAM_URL"] + path).read()
            failures, probing = 0, False
            return 200
        except OSError:
            with lock:
                failures, last_failure = failures + 1, time.monotonic()
                probing = probing and (bug == "keeps-slot" or not is_probe)
            return 503

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(quote(self.path))
            self.end_headers()

    http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""
UNDER_LOAD = """
    fault = { kind = "status", delay = "2s", until = "15s" }
    subject = { service = "replaced", call = "GET /quote?id=q{{call}}" }
    load = { calls = 60, concurrency = 8, every = "500ms" }
    expect = { outcome = "any", breaker = { after = 3, cooldown = "5s", probes = 1 } }
    route.api.quote = { request = "GET /quote", ref = "{{query.id}}" }
"""


def under_load(brownout, bug, toml=UNDER_LOAD):
    return brownout.run(toml, [sys.executable, brownout.write("service.py", BREAKER_SERVICE), bug])


@pytest.mark.parametrize("bug, failed", [("burst", {"breaker"}), ("keeps-slot", {"breaker"}), ("dies", {"finishes"})])
def test_a_service_under_concurrent_load_is_caught(brownout, bug, failed):
    assert failed <= under_load(brownout, bug).failed <= failed | {"breaker"}


def test_a_sound_service_has_its_figures(brownout):
    done = under_load(brownout, "none")
    load = done.scenario["load"]
    assert (done.code, done.check("breaker")["status"]) == (0, "pass"), done.text
    assert 0.2 < load["availability"] < 0.5 and load["requests_per_call"] < 0.7 and 0 < load["time_to_recover_ms"] <= 7500
    assert all(exchange["ref"] == f"q{exchange['call']}" for exchange in done.run["exchanges"])


def test_a_service_that_works_on_in_the_background_is_waited_for(brownout):
    service = python("""
        import http.server, subprocess
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                subprocess.Popen(["curl", "-fsS", "--retry", "3", "--retry-delay", "5", url])
                self.send_response(202)
                self.end_headers()
        http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
    """)
    toml = BLIP + "subject = { service = 'replaced', call = 'GET /' }\n"
    done = brownout.run(toml, service)
    assert done.code == 0 and len(done.run["exchanges"]) == 3, done.text
    hasty = brownout.run(toml + "clock = 'real'", service)
    assert hasty.check("honest")["status"] == hasty.scenario["verdict"] == "inconclusive" and "works on after it replies" in hasty.text


def test_calls_that_cannot_be_told_apart_accuse_nobody(brownout):
    without_ref = UNDER_LOAD.replace(', ref = "{{query.id}}"', "")
    assert under_load(brownout, "burst", without_ref).failed == {"breaker"}
    done = under_load(brownout, "burst", without_ref.replace("?id=q{{call}}", ""))
    assert (done.failed, done.check("breaker")["status"]) == (set(), "inconclusive")
    assert "`ref`" in done.check("breaker")["message"]


def test_a_subject_that_never_comes_is_told_where_to_go(brownout):
    done = brownout.run(BLIP, ["true"])
    assert (done.code, done.scenario["verdict"], done.scenario["score"]["overall"]) == (1, "inconclusive", None)
    assert "UPSTREAM_URL" in done.text
