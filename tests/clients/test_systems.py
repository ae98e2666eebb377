"""Servers that brownout has no code for, judged by their end state; and the example with Celery."""

import shutil

import pytest
from conftest import PROJECT

MARIADB = """
    reference = true
    [upstream.db]
    start = "mkdir $TMPDIR/data && exec /usr/sbin/mariadbd --no-defaults --user=$(id -un) --datadir=$TMPDIR/data --socket=$TMPDIR/socket --port={{port}} --skip-grant-tables --innodb-log-file-size=4M"
    proxy = "tcp://127.0.0.1:{{port}}"
    [subject]
    observe = "mariadb --no-defaults -h 127.0.0.1 -P $DB_PORT -Ne 'SELECT name FROM shop.orders; SELECT count(*) FROM shop.orders'"
"""
ORDERS = """
    import os, sys, time, pymysql
    form = sys.argv[1]
    def connect():
        return pymysql.connect(host=os.environ["DB_HOST"], port=int(os.environ["DB_PORT"]), read_timeout=10)
    first = connect().cursor()
    first.execute("CREATE DATABASE shop")
    first.execute("CREATE TABLE shop.orders (name varchar(9), serial int UNIQUE)")
    for attempt in range(3):
        time.sleep(attempt)
        try:
            link = connect()
            link.cursor().execute("/* shop */ INSERT IGNORE INTO shop.orders VALUES ('teapot', %s)", [None if form == "repeats" else 1])
            link.commit()
            break
        except pymysql.Error:
            if form == "swallows":
                connect().ping()
                break
"""
NATS = """
    reference = true
    [upstream.broker]
    start = "nats-server -a 127.0.0.1 -p {{port}} -js -sd $TMPDIR"
    proxy = "tcp://127.0.0.1:{{port}}"
    [subject]
    observe = "node orders.mjs count"
"""
PUBLISHER = """
    import { createRequire } from 'node:module';
    const { connect } = createRequire(process.env.CLIENTS + '/')('nats');
    const form = process.argv[2];
    const link = await connect({ servers: `${process.env.BROKER_HOST}:${process.env.BROKER_PORT}` });
    const streams = (await link.jetstreamManager()).streams;
    if (form === 'count') console.log('orders', (await streams.info('orders')).state.messages);
    else await streams.add({ name: 'orders', subjects: ['orders'] });
    for (let attempt = 0; form !== 'count' && attempt < (form === 'swallows' ? 1 : 3); attempt++) {
      const sent = link.jetstream().publish('orders', 'teapot', form === 'repeats' ? {} : { msgID: 'order-1' });
      if (await sent.catch(() => false)) break;
    }
    await link.close();
"""
LOST_WRITES = [
    ("sound", "false", "pass"), ("sound", "true", "pass"), ("swallows", "false", "fail"), ("repeats", "false", "pass"), ("repeats", "true", "fail"),
]


def lose(text, commit):
    return f"fault = {{ kind = 'reset', when_sent = \"{text}\", commit = {commit}, first = 1 }}\n"


@pytest.mark.parametrize(("form", "commit", "verdict"), LOST_WRITES)
def test_a_lost_write_to_mariadb(brownout, form, commit, verdict):
    done = brownout.run(lose("\\u0003COMMIT", commit) + MARIADB, ["/usr/bin/python3", brownout.write("orders.py", ORDERS), form])
    assert done.scenario["verdict"] == verdict, done.text


@pytest.mark.parametrize(("form", "commit", "verdict"), LOST_WRITES)
def test_a_lost_message_to_nats(brownout, form, commit, verdict):
    done = brownout.run(lose("teapot", commit) + NATS, ["node", brownout.write("orders.mjs", PUBLISHER), form])
    assert done.scenario["verdict"] == verdict, done.text


@pytest.fixture(scope="module")
def outbox(tmp_path_factory):
    return shutil.copytree(PROJECT / "scenarios/outbox", tmp_path_factory.mktemp("example") / "outbox", ignore=shutil.ignore_patterns(".data"))


@pytest.mark.parametrize(("defect", "problems"), [("", set()), ("unkeyed_resend", {"no_duplicates"})])
def test_a_celery_worker_dies(brownout, outbox, defect, problems):
    done = brownout("run", outbox / "worker_dies.toml", env={"DEFECT": defect})
    assert {one["check"] for one in done.results["problems"]} == problems and done.code == bool(problems), done.text
    assert done.scenario["clock"] == "warp" and done.run["exchanges"][-1]["skipped_ms"] > 240000
