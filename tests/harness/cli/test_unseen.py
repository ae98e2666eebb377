"""Nothing passes unseen, and red is not chance."""

import contextlib
import email.utils
import http.server
import json
import sys
import threading
import time

import pytest
from conftest import BLIP, CURL, SHARED

WORKFLOW = "route.api.a.request = 'GET /a'\nstep.call = 'api.a'\n"


def last_line(done):
    return done.text.splitlines()[-1]


def test_a_search_that_its_budget_cut_short_is_partial(brownout):
    brownout.write("s.toml", WORKFLOW)
    done = brownout("explore", "s.toml", "--max-runs", "2")
    assert done.code == 0 and "partial" in last_line(done)
    assert all("partial" in (done.report / file).read_text() for file in ("index.html", "summary.md", "junit.xml"))
    brownout("run", "s.toml", "--out", "plain")
    for inputs in (["brownout-report"], ["plain", "brownout-report"]):
        assert "partial" in last_line(brownout("report", *inputs, "--out", "again"))
        assert brownout("report", *inputs, "--out", "again", "--complete").code == 1
    assert brownout("explore", "s.toml", "--max-runs", "2", "--complete").code == 1
    whole = brownout("explore", "s.toml", "--depth", "1", "--complete")
    assert whole.code == 0 and "partial" not in whole.text
    exact = brownout("explore", "s.toml", "--depth", "1", "--complete", "--max-runs", whole.results["exploration"]["runs"])
    assert exact.code == 0, exact.text


def test_a_search_that_a_default_bound_cut_short_is_inconclusive(brownout):
    # The default bounds take minutes to reach, so these are results that say so.
    brownout.write("s.toml", WORKFLOW)
    results = brownout("explore", "s.toml", "--max-runs", "2").results
    results["exploration"]["stopped_by_default"] = True
    brownout.write("cut.json", json.dumps(results))
    done = brownout("report", "cut.json", "--min-score", "0")
    assert (done.code, done.results["verdict"]) == (1, "inconclusive")


def test_a_failure_that_does_not_come_again_leaves_a_search_inconclusive(brownout):
    brownout.write("s.toml", "route.api.a.request = 'GET /a'")
    done = brownout("explore", "s.toml", "--depth", "1", *SHARED, "--", "sh", "-c", "curl -fs -m 5 $API_URL/a >out && test -s out && jq .ok out || { mkdir once && kill -9 $$; false; }")
    assert (done.code, done.results["verdict"], done.results["exploration"]["unconfirmed"]) == (1, "inconclusive", 1), done.text
    assert done.results["exploration"]["unconfirmed_seen"] == ["When api.a gets a 503: the subject crashed: killed by SIGKILL."]


TWO = "route.a.x.request = 'GET /'\nroute.b.x.request = 'GET /'\nexpect.outcome = 'any'\n"


@pytest.mark.parametrize("kind", ["refuse", "blackhole"])
@pytest.mark.parametrize(
    "command, code, warned",
    [("curl -fs -m 2 $B_URL", 0, False), ("curl -fs $A_URL", 0, True), ("false", 1, False)],
)
def test_a_refusal_must_be_met(brownout, kind, command, code, warned):
    done = brownout.run(TWO + f"fault = {{ on = 'b', kind = '{kind}' }}", ["sh", "-c", command])
    assert (done.code, "warning" in last_line(done), bool(done.scenario["warnings"])) == (code, warned, warned), done.text
    assert ("warning" in last_line(brownout("report", "brownout-report"))) == warned


def test_a_refusal_that_is_over_before_the_subject_connects(brownout):
    done = brownout.run("fault = { kind = 'refuse', until = '5s' }", ["sh", "-c", "sleep 9; curl -fs $UPSTREAM_URL"])
    assert done.code == 0 and "never met" in done.results["gate"]["warnings"][0]


def test_a_scenario_in_which_nothing_was_judged(brownout):
    checks = [check["id"] for check in brownout.run("", CURL).scenario["checks"]]
    done = brownout.run(f"expect.skip = {checks}", CURL)
    assert done.code == 0 and "1 warning" in last_line(done) and "no check was judged" in done.scenario["warnings"][0]


def test_results_without_scenarios_do_not_pass(brownout):
    brownout.write("none.json", json.dumps({**brownout.run(WORKFLOW).results, "scenarios": []}))
    assert brownout("report", "none.json").code == 1


@pytest.mark.parametrize("option, good", [("--filter", "s"), ("--tag", "fast")])
def test_a_misspelt_selector_beside_a_good_one(brownout, option, good):
    done = brownout.run("tags = ['fast']\n" + WORKFLOW, (), option, good, option, "typo")
    assert done.code == 0 and f'{option} "typo" matches no scenario' in done.text and "warning" in last_line(done)
    assert "typo" in brownout("report", "brownout-report").text


@pytest.mark.parametrize("change", ["none", "command", "file", "include", "reply", "skip"])
def test_shards_are_made_from_the_same_files_and_command(brownout, change):
    for shard in (1, 2):
        changed = lambda what: shard == 2 and change == what
        here = brownout.folder / f"checkout{shard}"
        brownout.write(here / "a.toml", "include = '_base.toml'\nrepeat = " + "12"[changed("file")])
        brownout.write(here / "b.toml", "include = '_base.toml'")
        brownout.write(here / "_base.toml", "route.api.a = { request = 'GET /item', file = 'reply' }\n" + BLIP * changed("include"))
        brownout.write(here / "reply", "ab"[changed("reply")])
        words = ["--skip", "backoff"] * changed("skip") + ["--", *CURL, "-o", here / "got", "-H", f"X-Api-Key: madeup0123456789{shard}"]
        brownout("run", ".", "--shard", f"{shard}/2", *words, *["-L"] * changed("command"), cwd=here)
    done = brownout("report", "checkout1/brownout-report", "checkout2/brownout-report")
    assert done.code == (0 if change == "none" else 2), done.text


def test_scenarios_may_not_vanish_from_an_audit(brownout):
    brownout("audit", "--filter", "lost", "--save-baseline", "base.json", "--", "curl", "-fsS", "-d", "x", "{{upstream.url}}/pay")
    against = ("audit", "--baseline", "base.json", "--filter")
    assert brownout(*against, "permanent_404", "--", "curl", "-fsS", "-d", "x", "{{upstream.url}}/pay").code == 0
    done = brownout(*against, "permanent_404", "--", *CURL)
    assert done.code == 1 and "vanished" in last_line(done)


def test_a_file_that_a_pattern_no_longer_finds(brownout):
    for name in "ab":
        brownout.write(f"{name}.toml", WORKFLOW)
    brownout("run", "a.toml", "b.toml", "--save-baseline", "base.json")
    assert "warning" not in last_line(brownout("run", "a.toml", "--baseline", "base.json"))
    (brownout.folder / "b.toml").unlink()
    assert "b.toml" in brownout("run", "a.toml", "--baseline", "base.json").results["gate"]["warnings"][0]


SIDE_BY_SIDE = "for n in $(seq 8 | shuf); do curl -s $UPSTREAM_URL/$n?nonce=$$$n & done; wait; false"


@pytest.mark.parametrize(
    "load, command, who",
    [("load = { calls = 8, concurrency = 8 }", "sleep 0.0$(shuf -i 1-9 -n 1); curl -fs $UPSTREAM_URL || curl -fs $UPSTREAM_URL", "call"), ("", SIDE_BY_SIDE, "path")],
)
def test_one_seed_gives_the_same_faults_under_concurrency(brownout, load, command, who):
    def faults(seed):
        run = brownout.run("fault = { kind = 'status', probability = 0.5 }\n" + load, ["sh", "-c", command], "--seed", seed).run
        return tuple(sorted((exchange[who], exchange["status"]) for exchange in run["exchanges"]))

    (seen,) = {faults(9) for _ in range(3)}
    assert {status for _, status in seen} == {200, 503} and seen != faults(10)


def test_a_port_that_was_taken_is_chosen_again(brownout):
    brownout.write("service.py", """
        import http.server, os, socket, urllib.request
        address = ("127.0.0.1", int(os.environ["PORT"]))
        if not os.path.exists("taken"):
            os.mkdir("taken")
            thief = socket.socket()
            thief.bind(address)
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                urllib.request.urlopen(os.environ["UPSTREAM_URL"])
                self.send_response(204)
                self.end_headers()
        http.server.HTTPServer(address, Handler).serve_forever()""")
    done = brownout.run(f"subject = {{ service = ['{sys.executable}', 'service.py'], call = 'GET /', files = 'shared' }}")
    assert done.code == 0 and (brownout.folder / "taken").exists(), done.text


def test_a_reference_that_could_not_be_made_says_why(brownout):
    toml = BLIP + "reference = true\nsubject = { setup = 'test -e ready || { touch ready; echo not yet; exit 1; }' }"
    done = brownout.run(toml, [*CURL, "--retry", "3"])
    assert done.scenario["verdict"] == "inconclusive" and "not yet" in done.scenario["reasons"][0], done.text


@contextlib.contextmanager
def real_server(answer):
    """Gives its URL, and the methods that it saw with their real times."""
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.command, time.time()))
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers = answer(len(seen))
            self.send_response(status)
            for name, value in {**headers, "Content-Length": "0"}.items():
                self.send_header(name, value)
            self.end_headers()

        do_POST, log_message = do_GET, lambda *_: None

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


@pytest.mark.parametrize("hint", [lambda: {"Retry-After": "1"}, lambda: {"Retry-After": email.utils.formatdate(time.time() + 2, usegmt=True)}, dict])
def test_a_real_servers_wait_is_not_skipped(brownout, hint):
    with real_server(lambda number: (503, hint()) if number == 1 else (200, {})) as (url, seen):
        done = brownout.run(f"upstream.api.proxy = '{url}'", ["sh", "-c", "sleep 600; curl -fsS --retry 1 $API_URL"])
    assert (done.code, done.scenario["clock"]) == (0, "warp") and seen[1][1] - seen[0][1] > 0.9, done.text


def test_a_run_with_real_writes_is_never_repeated(brownout):
    with real_server(lambda _: (200, {})) as (url, seen), real_server(lambda _: (200, {})) as (another, _):
        proxy = f"upstream.api.proxy = '{url}'"
        done = brownout.run(proxy, ["sh", "-c", f"curl -d x $API_URL/pay; sleep 2; curl {another}/metrics"])
        assert done.code == 1 and "--clock real" in done.scenario["reasons"][0]
        brownout.write("known.toml", "")
        done = brownout.run(proxy, ["sh", "-c", "curl -d x $API_URL/pay; false"], "--accepted", "known.toml")
        assert done.code == 1 and "not run again" in done.text
    assert [method for method, _ in seen].count("POST") == 2
