"""Each limit of docs/reference.md, passed under a cap on memory."""

import resource

import pytest
from conftest import CURL, SANITIZED, python

CONNECT = """
import socket
def connect():
    return socket.create_connection(("127.0.0.1", int(url.rsplit(":")[-1])))
"""


def capped(mebibytes):
    """ASan reserves more addresses than any cap allows."""
    return {} if SANITIZED else {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20,) * 2)}


TOO_LARGE = {
    "size": ("include = '/dev/zero'", "over the limit of 1 MiB"),
    "nesting": ("a = " + "[" * 500_000, "nested more than 32"),
    "line": ("tags = [" + "{}," * 300_000 + "]", "more than 10000 values"),
    "cycle": ("include = 's.toml'", "including itself"),
    "deep includes": ("include = '_0.toml'", "100 files, 16 deep"),
    "many includes": (f"include = {[f'_leaf{n}.toml' for n in range(101)]}", "100 files, 16 deep"),
    "reply": ("route.a.b = { request = 'GET /', file = '/dev/zero' }", "over the limit of 128 MiB"),
    "repeat": ("repeat = 10_001", "from 1 to 10000"),
    "calls": ("load.calls = 100_001", "from 1 to 100000"),
    "concurrency": ("load.concurrency = 1001", "from 1 to 1000"),
    "duration": ("time_limit = '366 days'", "at most 365 days"),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_file_past_a_limit_is_refused(brownout, case):
    for number in range(101):
        brownout.write(f"_{number}.toml", f"include = '_{number + 1}.toml'")
        brownout.write(f"_leaf{number}.toml", "")
    text, said = TOO_LARGE[case]
    done = brownout("validate", brownout.write("s.toml", text), **capped(512))
    assert done.code == 2 and said in done.text and len(done.text) < 2000


@pytest.mark.parametrize(
    "request_text, bytes_read",
    [('b"GET / HTTP/1.1\\r\\n\\r\\n"', 1), ('b"PUT / HTTP/1.1\\r\\nContent-Length: 9000000\\r\\n\\r\\n" + bytes(8_000_000)', 0)],
    ids=["never reads", "never finishes"],
)
def test_connections_cannot_make_it_hold_too_much(brownout, request_text, bytes_read):
    """Waiting for one byte of each reply keeps the subject alive until all are held, however slow the machine."""
    brownout.write("large.bin", bytes(16 << 20) + b"{{id}}")
    subject = python(CONNECT + f"""
links = [connect() for _ in range(200)]
for link in links:
    try:
        link.sendall({request_text})
        link.recv({bytes_read})
    except OSError:
        pass
time.sleep(1)""")
    done = brownout.run("route.a.b = { request = '* /', file = 'large.bin' }", subject, **capped(1024))
    assert done.scenario["verdict"] != "pass" and done.code == 1 and "held over 512 MiB" in done.text


def test_a_subject_that_forks_and_never_reads_its_input(brownout):
    script = "curl -s $UPSTREAM_URL; for n in $(seq 300); do (sleep 999 &); done"
    assert brownout.run(f"subject.stdin = '{'x' * 900_000}'", ["sh", "-c", script], **capped(512)).code == 0


def test_output_is_bounded_but_searched_whole(brownout):
    done = brownout.run(
        "subject.degraded_when = 'from cache'\nexpect = { outcome = 'degraded', output_contains = 'from cache' }",
        ["sh", "-c", "curl -s $UPSTREAM_URL; yes | head -c 20000000; echo from cache; yes | head -c 20000000; echo the end"],
    )
    output = done.run["calls"][0]["output"]
    assert done.code == 0 and len(output) < 100_000 and output.endswith("the end\n")


def test_a_history_that_was_cut_short_never_passes(brownout):
    flood = python("""
        import socket, threading
        link = socket.create_connection(("127.0.0.1", int(url.rsplit(":")[-1])))
        requests = b"GET /" + b"x" * 2000 + b"?" + b"y" * 2000 + b" HTTP/1.1\\r\\n\\r\\n"
        threading.Thread(target=link.sendall, args=[requests * 34000 + b"GET / HTTP/1.0\\r\\n\\r\\n"]).start()
        while link.recv(1 << 20):
            pass
    """)
    done = brownout.run("", flood, "--clock", "real", **capped(1024))
    assert done.code == 1 and "more than a history can hold" in done.text


@pytest.mark.skipif(SANITIZED, reason="UBSan needs descriptors of its own")
def test_no_descriptors_left_is_our_own_failure(brownout):
    done = brownout.run("load = { calls = 40, concurrency = 40 }", CURL, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
    assert done.code == 3 and "Too many open files" in done.text
