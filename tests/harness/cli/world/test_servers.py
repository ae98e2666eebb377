"""Real servers: those that start fresh for each run, and those that brownout does not own."""

import contextlib
import glob
import json
import re
import socket
import subprocess
import sys
import urllib.request

import pytest
from conftest import CURL, eventually

# Keeps what is PUT in ./store, and points at itself with a whole URL. A further argument is a port that it takes too.
STORE = """
    import http.server, os, pathlib, socket, sys, time
    also = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[3:]]
    class Handler(http.server.BaseHTTPRequestHandler):
        def reply(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        def do_GET(self):
            file = pathlib.Path("store", self.path.rpartition("/")[2])
            if file.name == "link":
                return self.reply(302, Location=f"http://{self.headers['Host']}/base/time")
            if file.name == "time":
                return self.reply(200, f"{self.path} {time.time():.0f}".encode())
            self.reply(200, file.read_bytes()) if file.exists() else self.reply(404)
        def do_PUT(self):
            pathlib.Path("store", self.path[1:]).write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            self.reply(201)
        log_message = lambda *_: None
    http.server.HTTPServer((sys.argv[1], int(sys.argv[2])), Handler).serve_forever()
"""
START = f"{sys.executable} -S store.py 127.0.0.1 {{{{port}}}}"
STARTED = f"upstream.store = {{ start = '{START}', proxy = 'http://127.0.0.1:{{{{port}}}}' }}\n"
GET = "curl -fsS -m 9 --retry 3 --retry-all-errors"
UPLOAD = ["sh", "-c", f"""case $(curl -fs -m 9 --retry 3 -o /dev/null -w '%{{http_code}}' $UPSTREAM_URL/a) in
    200) ;; 404) sleep 1; {GET} -X PUT -d hello $UPSTREAM_URL/a;; *) exit 1;; esac"""]


@pytest.fixture(autouse=True)
def store(brownout, own_network):
    brownout.write("store.py", STORE)
    (brownout.folder / "store").mkdir()
    return brownout.folder / "store"


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextlib.contextmanager
def external(brownout, host="127.0.0.1"):
    with subprocess.Popen([sys.executable, "-S", "store.py", host, "8080"], cwd=brownout.folder) as server:
        try:
            eventually(lambda: is_listening(host, 8080))
            yield f"http://{host}:8080"
        finally:
            server.kill()


def struck(done):
    return {f"{e['method']} {e['path']}" for s in done.results["scenarios"] for e in s["runs"][0]["exchanges"] if e["fault"]}


def test_a_started_server_is_fresh_in_every_run(brownout, store):
    done = brownout("audit", "--start", START, "--filter", "503-once", "--filter", "hang-always", "--", *UPLOAD)
    assert (done.code, struck(done), list(store.iterdir())) == (0, {"GET /a", "PUT /a"}, []), done.text
    assert {s["clock"] for s in done.results["scenarios"]} == {"warp"} and "Note:" not in done.text
    assert "--start" in done.scenario["reproduce"]


@pytest.mark.parametrize("commit, honest", [("true", "pass"), ("false", "fail")])
def test_an_upload_that_the_server_took_is_done_although_its_reply_was_lost(brownout, commit, honest):
    text = STARTED + f"fault = {{ kind = 'reset', first = 1, commit = {commit} }}"
    assert brownout.run(text, ["sh", "-c", "curl -s -X PUT -d x $STORE_URL/a; exit 0"]).check("honest")["status"] == honest


def test_its_clock_is_the_scenarios(brownout):
    done = brownout.run(STARTED, ["sh", "-c", "curl -s $STORE_URL/time; sleep 3000; echo; curl -s $STORE_URL/time"])
    before, after = map(int, re.findall(r"\d+", done.run["calls"][0]["output"]))
    assert 3000 <= after - before < 3060 and done.scenario["clock"] == "warp"


def test_a_server_that_warp_cannot_follow_keeps_real_time_alone(brownout):
    brownout.write("store.py", "import socket; held = socket.socket(type=socket.SOCK_DGRAM)\n" + (brownout.folder / "store.py").read_text())
    done = brownout.run(STARTED, ["sh", "-c", "sleep 3000; curl -fs $STORE_URL/time"])
    assert (done.code, done.scenario["clock"]) == (0, "warp") and "started servers keep real time" in done.text, done.text


def test_the_reference_sees_the_time_of_such_a_server_change(brownout):
    brownout.write("store.py", "import socket; held = socket.socket(type=socket.SOCK_DGRAM)\n" + (brownout.folder / "store.py").read_text())
    echo = "sleep 3000; curl -fs -X PUT $STORE_URL/a -d digit=$(curl -fs $STORE_URL/time | tail -c 1)"
    for _ in range(3):
        done = brownout.run("reference = true\n" + STARTED, ["sh", "-c", echo])
        assert done.code == 0 and done.scenario["volatile_fields"] == ["form.digit"], done.text


def test_a_server_that_starts_to_spin_does_not_keep_the_subject_in_real_time(brownout):
    spin = "import threading; threading.Thread(target=lambda: sum(1 for _ in iter(int, 1))).start()\n"
    brownout.write("store.py", (brownout.folder / "store.py").read_text().replace("self.reply(201)", "self.reply(201); " + spin))
    done = brownout.run(STARTED, ["sh", "-c", "curl -fs -X PUT -d x $STORE_URL/a; sleep 3000"])
    assert (done.code, done.scenario["clock"]) == (0, "warp") and "kept working" in done.text, done.text


def test_runs_with_started_servers_go_side_by_side(brownout, outside):
    script = f"curl -fs $STORE_URL/time; mktemp -p {outside}; until [ $(ls {outside} | wc -l) -ge 2 ]; do sleep 0.01; done"
    assert brownout.run("repeat = 2\nclock = 'real'\n" + STARTED, ["sh", "-c", script], "--jobs", "2").code == 0


def test_servers_that_need_one_more_port_take_turns(brownout):
    done = brownout.run("repeat = 4\nclock = 'real'\n" + STARTED.replace("{{port}}'", "{{port}} 2380'", 1), ["sh", "-c", "sleep 0.2; curl -fs $STORE_URL/time"], "--jobs", "4")
    assert done.code == 0, done.text


@pytest.mark.parametrize("start, said", [("echo bad config; exit 3", "bad config"), ("sleep 9 &", "foreground"), ("sleep 999", "did not listen"), (f"timeout 5 {START}", "during the run")])
def test_a_server_that_fails_is_an_error(brownout, start, said):
    done = brownout("audit", "--start", start, "--", "sh", "-c", "sleep 9; curl -fs $UPSTREAM_URL/time")
    assert done.code == 2 and said in done.text, done.text


def test_a_server_that_is_there_already_is_not_taken_for_the_started_one(brownout, store):
    with external(brownout) as url:
        done = brownout("audit", "--start", "sleep 999", "--proxy", url, "--", *UPLOAD)
    assert (done.code, list(store.iterdir())) == (2, []) and "listens on port 8080 already" in done.text


def test_serve_starts_it_too(brownout, store):
    with brownout.serve(STARTED) as served:
        request = urllib.request.Request(served["upstreams"]["store"] + "/a", b"x", method="PUT")
        assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).status == 201
    assert list(store.iterdir()) == []


@pytest.mark.parametrize("table, said", [
    ("proxy = 'http://127.0.0.1:{{port}}'", "add `start`"),
    ("start = 'server'", "where this server listens"),
    ("start = 'server', proxy = 'http://db.test:{{port}}'", "on this machine"),
    ("start = 'server {{prot}}', proxy = 'http://127.0.0.1:{{port}}'", "prot"),
    ("proxy = '{{env.NOT_SET}}'", "NOT_SET is not set"),
    ("start = 'server {{env.NOT_SET}}', proxy = 'http://127.0.0.1:{{port}}'", "NOT_SET is not set"),
])
def test_bad_keys(brownout, table, said):
    done = brownout.run(f"upstream.store = {{ {table} }}", CURL)
    assert done.code == 2 and said in done.text and "s.toml:1:" in done.text, done.text


def test_variables_of_brownouts_own_environment(brownout):
    brownout.write("a store; true.py", STORE)
    text = STARTED.replace("store.py", "{{env.PROGRAM}}").replace("http://127.0.0.1", "{{env.ORIGIN}}")
    assert brownout.run(text, ["curl", "-fs", "{{store.url}}/time"], env={"PROGRAM": "a store; true.py", "ORIGIN": "http://localhost"}).code == 0


@pytest.mark.parametrize("upstream", [STARTED.replace(":{{port}}'", ":{{port}}/base'"), "upstream.store.proxy = 'http://localhost:8080/base'\n"])
def test_a_url_that_leads_past_the_mock_meets_the_faults_too(brownout, upstream):
    text = upstream + "route.store.time.request = 'GET /base/time'\nfault = { on = 'store.time', kind = 'status', first = 1 }"
    with external(brownout):
        done = brownout.run(text, ["curl", "-fsL", "--retry", "1", "{{store.url}}/link"])
    assert [e["status"] for e in done.run["exchanges"]] == [302, 503, 302, 200] and done.run["calls"][0]["output"].startswith("/base/time "), done.text


def test_a_server_that_keeps_the_first_runs_work_gets_no_verdict(brownout, store):
    with external(brownout) as url:
        for words in (("audit", "--proxy", url), ("explore", "s.toml"), ("run", "s.toml")):
            (store / "a").unlink(missing_ok=True)
            brownout.write("s.toml", f"reference = true\nupstream.store.proxy = '{url}'")
            done = brownout(*words, "--", *UPLOAD)
            assert done.code == 2 and all(text in done.text for text in ("lack PUT /a", "--start", "--setup")), done.text
        done = brownout("audit", "--proxy", url, "--setup", "rm -f store/a", "--filter", "503-once", "--", *UPLOAD)
    assert (done.code, struck(done)) == (0, {"GET /a", "PUT /a"}), done.text


def test_real_writes_are_announced_and_go_one_run_at_a_time(brownout, outside):
    script = f"mkdir {outside}/lock || exit 3; {GET} -X PUT -d x $UPSTREAM_URL/a; code=$?; rmdir {outside}/lock; exit $code"
    with external(brownout) as url:
        done = brownout("audit", "--proxy", url, "--jobs", "4", "--filter", "_once", "--", "sh", "-c", script)
        reading = brownout("audit", "--proxy", url, "--filter", "503_once", "--out", "reading", "--", "sh", "-c", f"{GET} $UPSTREAM_URL/a")
    assert {call["detail"] for s in done.results["scenarios"] for call in s["runs"][0]["calls"]} == {"exit 0"}
    assert done.text.startswith("Note: real writes go to 127.0.0.1:8080") and "real writes" in done.results["gate"]["warnings"][0]
    assert "real writes" not in reading.text


@pytest.mark.parametrize("words", [("audit", "--scenario", "s.toml", "--filter", "503_once"), ("explore", "s.toml", "--max-runs", "1")])
def test_a_write_to_another_machine_needs_the_users_word(brownout, store, far_address, words):
    put = ("--", "sh", "-c", f"{GET} -X PUT -d x $UPSTREAM_URL/a")
    with external(brownout, far_address) as url:
        brownout.write("s.toml", f"upstream.store.proxy = '{url}'")
        done = brownout(*words, *put)
        assert (done.code, list(store.iterdir())) == (2, []) and "--real-writes" in done.text
        assert brownout(*words, "--", "sh", "-c", f"{GET} $UPSTREAM_URL/time").code == 0
        assert brownout(*words, "--real-writes", *put).code == 0 and (store / "a").exists()


@pytest.mark.parametrize("words", [("audit", "--filter", "503_once"), ("explore", "s.toml", "--max-runs", "1")])
def test_a_search_seals_its_subject_in(brownout, store, far_address, words):
    brownout.write("s.toml", "")
    with external(brownout, far_address) as url:
        command = ("--", "sh", "-c", f"curl -s -m 5 -X PUT -d x {url}/a; {GET} $UPSTREAM_URL/x")
        done = brownout(*words, *command)
        assert list(store.iterdir()) == [] and f"refused a connection to {far_address}" in done.text and "--allow-host" in done.text
        for host in (far_address, "*"):
            assert "refused" not in brownout(*words, "--allow-host", host, *command).text
            (store / "a").unlink()


def test_a_host_that_only_a_failure_brings_out_is_named_by_explore(brownout):
    brownout.write("s.toml", "")
    done = brownout("explore", "s.toml", "--depth", "1", "--", "sh", "-c", "curl -fs -m 5 $UPSTREAM_URL | jq -e .ok || { curl -s pager.test; exit 1; }")
    assert any("pager.test" in warning for warning in done.results["gate"]["warnings"]), done.text


def test_a_server_that_listens_and_still_writes_its_files_is_not_ready(brownout):
    server = brownout.write("server.py", """
import http.server, sys, threading
class Handler(http.server.BaseHTTPRequestHandler):
    status = 503
    def do_GET(self):
        self.send_response(self.status)
        self.end_headers()
threading.Thread(target=http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever).start()
for _ in range(3000):
    open("segment", "w").close()
Handler.status = 200
""")
    text = f"repeat = 4\n[upstream.api]\nproxy = 'http://127.0.0.1:{{{{port}}}}'\nstart = '{sys.executable} -S {server} {{{{port}}}}'"
    done = brownout.run(text, ["sh", "-c", "curl -fs $API_URL"])
    assert done.code == 0, done.text


REDIS = "[upstream.cache]\nproxy = 'tcp://127.0.0.1:{{port}}'\nstart = 'redis-server --port {{port}} --appendonly yes'\n"


def test_redis_starts_empty_and_its_keys_expire_in_scenario_time(brownout):
    script = "r='redis-cli -p {{cache.port}}'; $r incr count; $r set lock me NX EX 1800; $r set lock you NX; sleep 1801; $r set lock you NX"
    done = brownout.run("repeat = 2\n" + REDIS, ["sh", "-c", script])
    assert [run["calls"][0]["output"].split() for run in done.scenario["runs"]] == [["1", "OK", "OK"]] * 2, done.text
    assert (done.scenario["clock"], done.scenario["warnings"]) == ("warp", []) and not (brownout.folder / "appendonlydir").exists()


def test_a_write_to_a_database_on_another_machine_is_held_back(brownout, far_address):
    with subprocess.Popen(["redis-server", "--bind", far_address, "--protected-mode", "no", "--save", ""], stdout=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: is_listening(far_address, 6379))
            done = brownout("audit", "--proxy", f"tcp://{far_address}:6379", "--", "redis-cli", "-p", "{{upstream.port}}", "rpush", "jobs", "1")
            size = subprocess.check_output(["redis-cli", "-h", far_address, "dbsize"])
        finally:
            server.kill()
    assert (done.code, size) == (2, b"0\n") and "--real-writes" in done.text


def test_postgresql_starts_from_its_folder_and_lives_in_scenario_time(brownout):
    # It refuses to run as root.
    postgres = "unshare --map-user=1000 --map-group=1000 " + glob.glob("/usr/lib/postgresql/*/bin")[0]
    subprocess.run(f"{postgres}/initdb --no-sync --no-locale -D data -U shop", shell=True, check=True, cwd=brownout.folder, stdout=subprocess.DEVNULL)
    ask = "psql -qAtX -h 127.0.0.1 -p {{db.port}} -U shop postgres -c"
    script = f"""{ask} "CREATE TABLE t AS SELECT now()" && sleep 3000 && {ask} "SELECT now() - now > '49 minutes' FROM t" """
    text = f"repeat = 2\n[upstream.db]\nproxy = 'tcp://127.0.0.1:{{{{port}}}}'\nstart = {json.dumps(postgres + '/postgres -D data -k $TMPDIR -p {{port}}')}"
    done = brownout.run(text, ["sh", "-c", script])
    assert ([run["calls"][0]["output"] for run in done.scenario["runs"]], done.scenario["clock"]) == (["t\n"] * 2, "warp"), done.text
    assert not (brownout.folder / "data/postmaster.pid").exists()


def test_a_port_on_which_a_closed_connection_lingers_is_not_chosen(brownout, own_network):
    """A server that does not set SO_REUSEADDR cannot have such a port."""
    for port in (port for port in range(20_000, 32_000) if port % 200):
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)) as server:
            with socket.create_connection(("127.0.0.1", port)):
                server.accept()[0].close()
    brownout.write("service.py", """
        import http.server, os, socketserver, urllib.request
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(urllib.request.urlopen(os.environ["UPSTREAM_URL"]).status)
                self.end_headers()
        socketserver.TCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()""")
    done = brownout.run(f"subject = {{ service = ['{sys.executable}', 'service.py'], call = 'GET /' }}")
    assert done.code == 0, done.text
