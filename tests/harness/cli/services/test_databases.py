"""tcp:// upstreams, in front of a real PostgreSQL, a real Redis, and a server whose protocol brownout does not know."""

import contextlib
import os
import socket
import socketserver
import subprocess
import sys
import threading
import time
import urllib.request

import pytest
from conftest import PROJECT, eventually, python

ORDERS = PROJECT / "scenarios/orders"
PASSWORD = "plum tree 41"


@pytest.fixture(scope="module")
def postgres():
    """The variables that lead into it. With this method the password is on the wire as it is."""
    variables = {"PGUSER": "shop", "PGDATABASE": "postgres", "PGPASSWORD": PASSWORD}
    server = subprocess.Popen([ORDERS / "with_postgres", "sh", "-c", "echo up; cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env={**os.environ, **variables, "PGAUTH": "password"})
    assert server.stdout.readline() == b"up\n"
    yield variables
    server.communicate()


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    words = ["redis-server", "--bind", "127.0.0.1", "--port", "16379", "--save", "", "--requirepass", PASSWORD]
    server = subprocess.Popen(words, stdout=subprocess.DEVNULL, cwd=tmp_path_factory.mktemp("redis"))
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", 16379)) == 0)
    yield
    server.terminate()
    server.wait()


def says_nothing_of_the_password(done):
    return all(PASSWORD not in text for text in [done.text, *(file.read_text() for file in done.report.glob("*.*"))])


def test_a_connection_outlives_a_run_of_serve(brownout, redis):
    with brownout.serve("upstream.cache.proxy = 'tcp://127.0.0.1:16379'") as served:
        with socket.create_connection(("127.0.0.1", int(served["upstreams"]["cache"].rsplit(":")[-1])), timeout=60) as link:
            for faults, answer in (("[]", b"-NOAUTH"), ("[]", b"-NOAUTH"), ('[{"kind": "close"}]', b"")):
                urllib.request.urlopen(served["control"] + "/run", f'{{"faults": {faults}}}'.encode()).close()
                link.sendall(b"*2\r\n$3\r\nGET\r\n$1\r\na\r\n")
                assert link.recv(999)[:7] == answer
    assert [one["fault"] for one in served["done"].run["exchanges"]] == ["close"]


def test_the_example(brownout, postgres):
    sound = brownout("run", ORDERS, env=postgres)
    assert sound.code == 0 and all(scenario["clock"] == "warp" for scenario in sound.results["scenarios"]), sound.text
    naive = brownout("run", ORDERS / "commit_lost.toml", "--", ORDERS / "orders.py", "naive", env=postgres)
    assert naive.failed == {"same_result"} and naive.run["observed"].count("|teapot\n") == 2, naive.text
    assert [one["method"] for one in naive.run["exchanges"] if one["fault"]] == ["COMMIT"]
    assert ">unusual<" not in (naive.report / "index.html").read_text()


@pytest.mark.parametrize("form", ["naive", "sound"])
def test_exploring_the_example(brownout, postgres, form):
    done = brownout("explore", ORDERS / "_orders.toml", "--depth", "1", "--", ORDERS / "orders.py", form, env=postgres)
    exploration = done.results["exploration"]
    lost = "COMMIT on db commits and loses its reply"
    assert [finding["faults"] for finding in exploration["findings"]] == [[lost], [f"{lost} every time"]] * (form == "naive"), done.text
    assert (exploration["inconclusive"], done.code) == (0, form == "naive")
    if form == "naive":
        assert brownout("run", exploration["findings"][0]["file"], "--out", "again", env=postgres).failed == {"same_result"}


POSTGRES = "upstream.db.proxy = 'tcp://127.0.0.1:15432'\nsubject.env = { PGHOST = '{{db.host}}', PGPORT = '{{db.port}}' }\n"


def test_time_is_skipped_while_the_server_idles_and_not_while_it_works(brownout, postgres):
    # The notice is a first part of the answer, long before the rest.
    script = """timeout 60 psql -X -c "DO 'BEGIN RAISE NOTICE ''begun''; PERFORM pg_sleep(0.8); END'" -c '\\! sleep 50' -c 'SELECT 2'"""
    done = brownout.run(POSTGRES, ["sh", "-c", script], "--clock", "warp", env=postgres)
    assert done.code == 0 and done.run["exchanges"][-1]["skipped_ms"] > 45000, done.text


def test_no_time_is_skipped_once_the_servers_clock_matters(brownout, postgres):
    done = brownout.run(POSTGRES, ["psql", "-X", "-c", "SELECT now() + interval '1s'", "-c", "\\! sleep 0.5", "-c", "SELECT 2"], env=postgres)
    before, after = done.run["exchanges"][-2:]
    assert after["skipped_ms"] == before["skipped_ms"] and "clock of the server" in done.text


def test_a_password_for_postgres_reaches_no_output(brownout, postgres):
    brownout.write("secret", PASSWORD)
    command = ["sh", "-c", 'cat secret; PGPASSWORD=$(cat secret) psql -X -U shop -d postgres -c "SELECT 2"']
    done = brownout.run(POSTGRES + "fault = { kind = 'delay', delay = '1s' }", command)
    assert done.code == 0 and says_nothing_of_the_password(done), done.text


REDIS = f"""
    upstream.cache.proxy = "tcp://127.0.0.1:16379"
    subject.setup = "{sys.executable} client.py 'db.flushall()'"
"""
OBSERVED = f"""
    reference = true
    subject.observe = "{sys.executable} client.py '[print(job) for job in db.lrange(0, 0, -1)]'"
"""
REDIS_CLIENT = f"""
    import os, sys, time, redis
    db = redis.Redis(os.environ["CACHE_HOST"], os.environ["CACHE_PORT"], password="{PASSWORD}", socket_timeout=20, socket_connect_timeout=20)
    def tried(work, waits=(0,)):
        for wait in waits:
            time.sleep(wait)
            try:
                return work() or True
            except redis.RedisError as error:
                print(type(error).__name__, "with {PASSWORD}")
    exec(sys.argv[1])
"""
PUSH = "sys.exit(not tried(lambda: db.rpush(0, 'job'), (0, 30)))"


def on_redis(brownout, text, work):
    brownout.write("client.py", REDIS_CLIENT)
    return brownout.run(REDIS + text, [sys.executable, "client.py", work])


@pytest.mark.parametrize(("fault", "error", "pushed"), [
    ("kind = 'reset'", "ConnectionError", 1),
    ("kind = 'reset', commit = true", "ConnectionError", 2),
    ("kind = 'close'", "ConnectionError", 1),
    ("kind = 'close', commit = '40s'", "ConnectionError", 2),
    ("kind = 'hang'", "TimeoutError", 1),
    ("kind = 'hang', commit = true", "TimeoutError", 2),
    ("kind = 'delay', delay = '10s'", "", 1),
    ("kind = 'delay', delay = '10s', commit = false", "", 1),
    ("kind = 'delay', delay = '25s'", "TimeoutError", 2),
])
def test_faults_before_and_after_redis_has_the_bytes(brownout, redis, fault, error, pushed):
    done = on_redis(brownout, OBSERVED + f"fault = {{ {fault}, when_sent = 'RPUSH', first = 1 }}", PUSH)
    call = done.run["calls"][0]
    assert (done.code, call["output"].partition(" ")[0], done.run["observed"]) == (pushed - 1, error, "b'job'\n" * pushed), done.text
    assert call["end_ms"] > 10000 and done.scenario["clock"] == "warp" and says_nothing_of_the_password(done)
    assert ("1 line too many" in done.text) == (pushed == 2)


def test_a_write_that_may_have_been_done_twice_is_no_pass(brownout, redis):
    lost_reply = "fault = { kind = 'reset', commit = true, when_sent = 'RPUSH', first = 1 }\n"
    assert on_redis(brownout, lost_reply, PUSH).check("no_duplicates")["status"] == "inconclusive"
    done = on_redis(brownout, lost_reply + OBSERVED.replace("reference = true", ""), PUSH)
    assert done.code == 1 and "was not compared" in done.check("same_result")["message"]
    silent = on_redis(brownout, lost_reply + "reference = true\nsubject.observe = 'true'", PUSH)
    assert silent.scenario["verdict"] == "inconclusive" and "printed nothing" in silent.text
    search = brownout("explore", brownout.write("s.toml", REDIS), "--depth", "1", "--", sys.executable, "client.py", PUSH)
    assert search.code == 1 and "the search is inconclusive" in search.text, search.text


@pytest.mark.parametrize(("kind", "error"), [("refuse", "ConnectionError"), ("blackhole", "TimeoutError")])
def test_redis_cannot_be_reached(brownout, redis, kind, error):
    done = on_redis(brownout, OBSERVED + f"fault = {{ kind = '{kind}', until = '25s' }}", PUSH)
    assert (done.code, done.run["calls"][0]["output"].split()[0], done.run["observed"]) == (0, error, "b'job'\n"), done.text


@pytest.mark.parametrize(("work", "text", "verdict"), [
    ("db.rpush(0, 'job')", "", "fail"),
    ("db.set('job', 1)", "", "inconclusive"),
    ("db.set('job', 1)", "upstream.cache.optional = true", "pass"),
])
def test_a_swallowed_error(brownout, redis, work, text, verdict):
    done = on_redis(brownout, f"fault = {{ kind = 'reset', when_sent = 'job' }}\n{text}", f"tried(lambda: {work})")
    assert done.check("honest")["status"] == done.scenario["verdict"] == verdict, done.text


def test_a_read_of_the_cache_makes_up_for_nothing(brownout, redis):
    done = on_redis(brownout, "fault = { kind = 'reset', when_sent = 'job' }", "tried(lambda: db.rpush(0, 'job')); db.get(1)")
    assert done.check("honest")["status"] == "inconclusive", done.text


@pytest.mark.parametrize(("again", "status"), [("-c BEGIN -c 'DELETE FROM t' -c COMMIT", "pass"), ("-c BEGIN -c COMMIT", "fail")])
def test_a_lost_commit_needs_its_writes_again(brownout, postgres, again, status):
    script = f"psql -Xc 'CREATE TABLE IF NOT EXISTS t ()'; psql -X -c BEGIN -c 'DELETE FROM t' -c COMMIT || psql -X {again}"
    done = brownout.run(POSTGRES + "fault = { kind = 'reset', when_sent = 'COMMIT', first = 1 }", ["sh", "-c", script], env=postgres)
    assert done.check("honest")["status"] == status, done.text


def test_a_server_that_was_left_behind_in_time_is_not_blamed_on_the_client(brownout, postgres):
    script = """sleep 60; psql -XAtc "SELECT to_timestamp($(date +%s)) <= now()" | grep t"""
    done = brownout.run(POSTGRES, ["sh", "-c", script], env=postgres)
    assert done.scenario["verdict"] == "inconclusive" and "--clock real" in done.check("outcome")["message"], done.text


def test_a_lock_in_redis_expires_in_real_time(brownout, redis):
    work = "db.set('lock', 1, px=600)\nfor _ in range(20):\n if db.set('lock', 2, nx=True, px=600): sys.exit(0)\n time.sleep(0.3)\nsys.exit(1)"
    assert on_redis(brownout, "", work).code == 0


def test_a_large_value_and_a_blocking_read(brownout, redis):
    work = "big = os.urandom(4 << 20) + b'the end'; db.set(1, big); assert db.get(1) == big and not db.blpop(0, 1)"
    done = on_redis(brownout, "fault = { kind = 'delay', delay = '1s', when_sent = 'the end' }", work)
    assert done.code == 0 and [one["method"] for one in done.run["exchanges"] if one["fault"]] == ["SET"], done.text


def test_an_audit_aims_at_bytes(brownout, redis):
    brownout.write("client.py", REDIS_CLIENT)
    done = brownout("audit", "--scenario", brownout.write("s.toml", REDIS + OBSERVED), "--filter", "RPUSH", "--", sys.executable, "client.py", PUSH)
    failing = {name for name, verdict in done.verdicts.items() if verdict != "pass"}
    doubling = {"RPUSH on cache commits and loses its reply", "RPUSH on cache is carried out but never answered"}
    assert failing == doubling | {f"{name} every time" for name in doubling} and "inconclusive" not in done.verdicts.values(), done.text


@contextlib.contextmanager
def other_server(pause):
    """Greets, and answers all that it reads up to a line's end or the stream's in two parts."""
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"hello\n")
            while line := self.rfile.readline():
                self.wfile.write(b"got ")
                time.sleep(pause)
                self.wfile.write(line.strip() + b"\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"upstream.other.proxy = 'tcp://127.0.0.1:{server.server_address[1]}'\n"
        server.shutdown()


TALK = """
    import socket
    server = socket.create_connection((os.environ["OTHER_HOST"], os.environ["OTHER_PORT"]), timeout=30)
    lines = server.makefile("rb")
    assert lines.readline() == b"hello\\n"
    server.sendall(b"one\\n")
    assert lines.readline() == b"got one\\n"
    time.sleep(100)
    server.sendall(b"two")
    server.shutdown(socket.SHUT_WR)
    assert lines.read() == b"got two\\n"
"""


def test_another_protocol_that_greets_and_half_closes(brownout):
    with other_server(0) as upstream:
        done = brownout.run(upstream, python(TALK), "--clock", "warp")
    assert done.code == 0 and [one["failed"] for one in done.run["exchanges"]] == [False, False], done.text


def test_a_server_that_pauses_unseen_is_not_blamed_on_the_client(brownout):
    with other_server(1.5) as upstream:
        done = brownout.run(upstream, python(TALK.replace("time.sleep(100)", "sys.exit()")))
    assert done.run["calls"][0]["outcome"] == "success" or (done.scenario["verdict"] == "inconclusive" and "--clock real" in done.text), done.text


def test_a_server_that_is_not_there(brownout, own_network):
    done = brownout.run("upstream.other.proxy = 'tcp://127.0.0.1:9'", python(TALK))
    assert done.code == 1 and "could not be reached" in done.text
