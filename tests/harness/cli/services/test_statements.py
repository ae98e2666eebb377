"""Statements, transactions and errors of a real PostgreSQL and a real Redis."""

import socket
import subprocess
import sys

import pytest
from conftest import PROJECT, eventually, python

POSTGRES = "upstream.db.proxy = 'tcp://127.0.0.1:15432'\nsubject.env = { PGHOST = '{{db.host}}', PGPORT = '{{db.port}}', PGUSER = 'shop', PGDATABASE = 'postgres' }\n"
REDIS = "upstream.queue.proxy = 'tcp://127.0.0.1:16379'\n"
INSERT = "INSERT INTO orders VALUES ('a')"


def sql(text):
    return subprocess.check_output(["psql", "-XAtq", "-h", "127.0.0.1", "-p", "15432", "-U", "shop", "postgres", "-c", text], text=True).split()


@pytest.fixture(scope="module")
def postgres_server():
    server = subprocess.Popen(["env", "PGAUTH=trust", PROJECT / "scenarios/orders/with_postgres", "sh", "-c", "echo up; cat"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert server.stdout.readline() == b"up\n"
    sql("CREATE TABLE orders (name text); CREATE FUNCTION add_order() RETURNS void LANGUAGE sql AS $$INSERT INTO orders VALUES ('a')$$")
    yield
    server.communicate()


@pytest.fixture
def postgres(postgres_server):
    sql("DELETE FROM orders")


@pytest.fixture
def redis(tmp_path):
    server = subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", "16379", "--save", ""], stdout=subprocess.DEVNULL, cwd=tmp_path)
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", 16379)) == 0)
    yield lambda *words: subprocess.check_output(["redis-cli", "-p", "16379", *words], text=True).split()
    server.terminate()
    server.wait()


def on_postgres(brownout, fault, work, *words):
    client = """
        import psycopg2
        def connect(**options):
            link = psycopg2.connect("", **options)
            link.autocommit = True
            return link.cursor()
        def error_of(work, *values):
            try:
                work(*values)
            except psycopg2.Error as error:
                return error.pgcode or str(error)
    """
    brownout.write("work.py", work)
    return brownout.run(f"{POSTGRES}fault = {{ {fault} }}", [*python(client + "\n        exec(open('work.py').read())"), *words])


def on_redis(brownout, text, work):
    return brownout.run(REDIS + text, python(f"import redis\ndb = redis.Redis(os.environ['QUEUE_HOST'], os.environ['QUEUE_PORT'], socket_timeout=8)\n{work}"))


def printed(done):
    return done.run["calls"][0]["output"].split()


LOSE = "kind = 'reset', when_sent = 'lose', first = 1"


@pytest.mark.parametrize(("statements", "verdict"), [
    ([f"-- name: CreateOrder :exec\n{INSERT} -- lose"], "fail"),
    ([f"/* a; b */ WITH made AS ({INSERT} RETURNING *) SELECT * FROM made -- lose"], "fail"),
    (["START TRANSACTION", INSERT, "END -- lose"], "fail"),
    (["BEGIN", INSERT, "SELECT name FROM orders -- lose"], "fail"),
    ([f"{INSERT}, " + ", ".join(["('lose')"] * 12000)], "fail"),
    (["SELECT add_order() -- lose"], "inconclusive"),
    (["SELECT 1 -- lose"], "pass"),
])
def test_a_write_that_is_lost_and_never_made_good(brownout, postgres, statements, verdict):
    work = "db = connect()\nif any(error_of(db.execute, one) for one in sys.argv[1:]): connect()"
    done = on_postgres(brownout, LOSE, work, *statements)
    assert (done.scenario["verdict"], sql("SELECT * FROM orders")) == (verdict, []), done.text


@pytest.mark.parametrize(("resumes_at", "status", "rows"), [(0, "pass", ["a", "lose"]), (2, "fail", ["lose"])])
def test_a_transaction_has_to_be_sent_again_whole(brownout, postgres, resumes_at, status, rows):
    work = f"""
        for start in (0, {resumes_at}):
            db = connect()
            if not any(error_of(db.execute, one) for one in sys.argv[1 + start:]): break
    """
    done = on_postgres(brownout, LOSE, work, "BEGIN", INSERT, "INSERT INTO orders VALUES ('lose')", "COMMIT")
    assert (done.check("honest")["status"], sql("SELECT * FROM orders")) == (status, rows), done.text


def test_a_prepared_statement_is_struck_when_it_runs(brownout, postgres):
    work = f"""
        import ctypes
        pq = ctypes.CDLL("libpq.so.5")
        pq.PQconnectdb.restype = pq.PQexecPrepared.restype = ctypes.c_void_p
        for attempt in range(2):
            db = ctypes.c_void_p(pq.PQconnectdb(b""))
            pq.PQprepare(db, b"s%d" % attempt, b"{INSERT}", 0, None)
            if pq.PQresultStatus(ctypes.c_void_p(pq.PQexecPrepared(db, b"s%d" % attempt, 0, None, None, None, 0))) == 1: break
    """
    done = on_postgres(brownout, "kind = 'reset', when_sent = 'INSERT', commit = true, first = 1", work)
    assert [one["method"] for one in done.run["exchanges"] if one["fault"]] == ["INSERT"] and sql("SELECT * FROM orders") == ["a", "a"]
    assert done.check("no_duplicates")["status"] == "inconclusive", done.text


def test_copy_and_a_deep_expression_pass_through(brownout, postgres):
    work = """
        import io
        db = connect()
        db.copy_from(io.StringIO("row\\n" * 100000), "orders")
        error_of(db.execute, "SELECT " + "1+" * 30000 + "1")
        db.execute("SELECT count(*) FROM orders"); print(db.fetchone()[0])
    """
    done = on_postgres(brownout, "kind = 'delay', delay = '1s', when_sent = 'count'", work)
    assert done.code == 0 and printed(done) == ["100000"] and not any(one["failed"] for one in done.run["exchanges"]), done.text


@pytest.mark.parametrize(("fault", "errors", "rows"), [
    ("code = '40001', when_sent = 'COMMIT'", "None None None 40001 None", ["b"]),
    ("code = '40P01'", "None 40P01 25P02 None None", ["b"]),
    ("code = 25006", "None 25006 25P02 None None", ["b"]),
    ("code = '53200', when_sent = 'SELECT'", "None None 53200 None None", ["b"]),
])
def test_an_error_leaves_the_transaction_as_a_real_one_would(brownout, postgres, fault, errors, rows):
    work = "db = connect()\nprint(*(error_of(db.execute, one) for one in sys.argv[1:]))"
    done = on_postgres(brownout, f"kind = 'status', first = 1, {fault}", work,
                       "BEGIN", INSERT, "SELECT name FROM orders", "COMMIT", "INSERT INTO orders VALUES ('b')")
    assert (printed(done), sql("SELECT * FROM orders")) == (errors.split(), rows) and done.code == 1, done.text


def test_too_many_connections(brownout, postgres):
    done = on_postgres(brownout, "kind = 'status', code = '53300', first = 1", "print(error_of(connect)); connect()")
    assert done.code == 0 and "FATAL:  sorry, too many clients already" in done.run["calls"][0]["output"], done.text


@pytest.mark.parametrize(("prepare", "error", "seconds"), [
    ("db = connect()", "None", 600),
    ("db = connect(options='-c statement_timeout=5000')", "57014", 5),
    ("db = connect(); db.execute('SET statement_timeout = 120000')", "57014", 120),
    ("db = connect(); db.execute('SET statement_timeout = 3600000')", "None", 600),
    ("import threading; db = connect(); threading.Timer(7, db.connection.cancel).start()", "57014", 7),
])
def test_a_slow_query_ends_as_the_server_would_end_it(brownout, postgres, prepare, error, seconds):
    work = f"{prepare}\nprint(error_of(db.execute, 'SELECT name FROM orders'))\ndb.execute('SELECT name FROM orders')"
    done = on_postgres(brownout, "kind = 'delay', delay = '10m', when_sent = 'orders', first = 1", work)
    [slow] = [one for one in done.run["exchanges"] if one["fault"]]
    assert (done.code, printed(done), round((slow["end_ms"] - slow["start_ms"]) / 1000)) == (0, [error], seconds), done.text


def test_a_client_leaves_a_slow_query_with_more_behind_it(brownout, postgres):
    work = """
        db = connect(options='-c statement_timeout=9000')
        os.write(db.connection.fileno(), b"Q\\0\\0\\0\\x19SELECT * FROM orders\\0" * 2)
        time.sleep(1); os.close(db.connection.fileno()); time.sleep(20); os._exit(1)
    """
    done = on_postgres(brownout, "kind = 'delay', delay = '10m', when_sent = 'orders'", work)
    assert [one["ending"] for one in done.run["exchanges"] if one["fault"]] == ["client_left", "dropped"], done.text


def test_each_command_of_a_pipeline_is_an_exchange(brownout, redis):
    work = "jobs = db.pipeline(transaction=False)\nfor n in range(3000): jobs.rpush('jobs', n)\njobs.execute()"
    done = on_redis(brownout, "fault = { kind = 'reset', nth = 1500 }", work)
    assert done.run["exchanges"][1498]["ending"] == "replied" and done.run["exchanges"][1499]["fault"] and redis("llen", "jobs") == ["1499"]


@pytest.mark.parametrize(("work", "error"), [
    ("db.rpush('jobs', 1)", "ReadOnlyError"),
    ("db.rpush('jobs', 'x' * 500000)", "ReadOnlyError"),
    ("db.pipeline().get('a').rpush('jobs', 1).execute()", "ReadOnlyError"),
    ("[db.execute_command(*words.split()) for words in ('MULTI', 'RPUSH jobs 1')]", "ReadOnlyError"),
])
def test_redis_refuses_a_write(brownout, redis, work, error):
    script = f"db.get('a')\ntry: {work}\nexcept redis.RedisError as error: print(type(error).__name__)\ntry: db.execute_command('EXEC')\nexcept redis.RedisError: db.ping()"
    done = on_redis(brownout, "fault = { kind = 'status', code = 'READONLY', first = 1 }", script)
    assert (printed(done), redis("llen", "jobs"), done.failed) == ([error], ["0"], {"honest"}), done.text


def test_a_body_is_sent_as_it_stands(brownout, redis):
    done = on_redis(brownout, 'fault = { kind = "status", body = "+as it stands\\r\\n", first = 1 }', "print(db.get('a').decode(), db.get('a'))")
    assert printed(done) == ["as", "it", "stands", "None"], done.text


@pytest.mark.parametrize(("lost", "work"), [
    ("when_sent = 'EVAL'", "db.eval('return redis.call(\"rpush\", \"done\", 1)', 0)"),
    ("when_sent = 'BLPOP', commit = true", "db.blpop('jobs', 1); db.rpush('jobs', 'job'); db.blpop('jobs', 1)"),
])
def test_a_lost_script_or_job_is_no_pass(brownout, redis, lost, work):
    done = on_redis(brownout, f"fault = {{ kind = 'reset', first = 1, {lost} }}", f"try: {work}\nexcept redis.RedisError: db.blpop('jobs', 1)")
    assert done.scenario["verdict"] == "inconclusive" and redis("dbsize") == ["0"], done.text


def test_the_timeout_of_a_blocking_pop_counts_scenario_time(brownout, redis):
    done = on_redis(brownout, "", "for _ in range(20): assert db.brpop('jobs', 6) is None")
    assert done.code == 0 and done.run["exchanges"][-1]["skipped_ms"] > 100000, done.text


@pytest.mark.parametrize(("fault", "message"), [
    ("on = 'api', kind = 'status', code = '40001'", "api is no tcp:// upstream"),
    ("on = 'queue', kind = 'status', status = 503", "this fault needs HTTP"),
])
def test_an_error_of_the_wrong_protocol(brownout, fault, message):
    done = brownout.run(f"{REDIS}route.api.a.request = 'GET /'\nfault = {{ {fault} }}", [sys.executable])
    assert done.code == 2 and message in done.text
