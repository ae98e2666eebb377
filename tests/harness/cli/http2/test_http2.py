"""HTTP/2 as curl, Node and Go meet it, and frame by frame."""

import socket
import subprocess
import urllib.request
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import pytest

CLIENTS = Path(__file__).with_name("clients")
TLS = "upstream.upstream = { tls = true, http2 = true }\n"
CURL = ["curl", "-fsS", "--max-time", "10", "{{upstream.url}}/item"]
NODE = ["node", CLIENTS / "get.mjs"]
STREAM = "route.upstream.item = { request = 'GET /item', events = ['a', 'b', 'c', 'd'] }\n"

# The fault; curl's exit codes, which depend on what it was doing when the connection ended; what Node and Go make of it.
FAULTS = [
    ("kind = 'status'", {22}, "503"),
    ("kind = 'rate_limit', limit = 1, per = '1s', optional = true", {0}, "200"),
    ("kind = 'delay', delay = '2s'", {0}, "200"),
    ("kind = 'drip', over = '2s'", {0}, "200"),
    ("kind = 'throttle', rate = '1 B/s'", {28}, "timeout"),
    ("kind = 'hang'", {28}, "timeout"),
    ("kind = 'hang', at = 'body'", {28}, "timeout"),
    ("kind = 'freeze'", {28}, "timeout"),
    ("kind = 'blackhole'", {28}, "timeout"),
    ("kind = 'reset'", {55, 56}, "broken"),
    ("kind = 'close'", {18, 52, 55, 56, 92}, "broken"),
    ("kind = 'refuse'", {7}, "broken"),
    ("kind = 'garbage'", {16, 52, 55, 56, 92}, "broken"),
    ("kind = 'truncate'", {18, 92}, "broken"),
    ("kind = 'reset_stream'", {92}, "broken"),
    ("kind = 'certificate'", {60}, "broken"),
    ("kind = 'malformed_json'", {0}, "bad json"),
    ("kind = 'wrong_json', drop = 'ok'", {0}, "200"),
    ("kind = 'soft_error'", {0}, "200"),
]


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "get"
    subprocess.run(["go", "build", "-o", program, CLIENTS / "get.go"], check=True)
    return [program]


def output(done):
    assert done.scenario["clock"] == "warp" and all("stream" in exchange for exchange in done.run["exchanges"]), done.text
    return done.run["calls"][0]["output"].strip()


@pytest.mark.parametrize("fault, codes, ending", FAULTS)
def test_real_clients_meet_each_fault(brownout, go, fault, codes, ending):
    text = f"{TLS}reference = false\nfault = {{ {fault} }}"
    done = brownout.run(text, CURL)
    output(done)
    assert int(done.run["calls"][0]["detail"].split()[1]) in codes
    assert output(brownout.run(text, go)) == ending
    # After bytes that are no frame, Node may stop reading, and so miss the end of the connection.
    assert output(brownout.run(text, [*NODE, "/item"])) in ({ending, "timeout"} if "garbage" in fault else {ending})


@pytest.mark.parametrize("how, ending", [("clean", "bad json"), ("reset", "broken"), ("hang", "timeout")])
def test_a_stream_of_events_is_cut(brownout, go, how, ending):
    text = f"{TLS}{STREAM}reference = false\nfault = {{ kind = 'stream_cut', how = '{how}' }}"
    assert "data: b" in (said := output(brownout.run(text, [*CURL, "-N"]))) and "data: c" not in said
    assert (output(brownout.run(text, [*NODE, "/item"])), output(brownout.run(text, go))) == (ending, ending)


@pytest.mark.parametrize("kind", ["refuse_stream", "goaway"])
def test_what_was_not_processed_is_repeated_at_no_cost(brownout, go, kind):
    text = f"{TLS}fault = {{ kind = '{kind}', first = 1 }}\nexpect.retry.attempts = 1"
    # Older releases of curl give up at a GOAWAY.
    for command in (go, ["sh", "-c", '"$@" || "$@"', "sh", *CURL]):
        done = brownout.run(text, command)
        assert done.code == 0 and [exchange["status"] for exchange in done.run["exchanges"]] == [None, 200], done.text
    assert output(brownout.run(text, [*NODE, "/item"])) == "refused"


@pytest.mark.parametrize("fault, failed", [("kind = 'refuse_stream'", set()), ("kind = 'goaway'", set()), ("kind = 'reset_stream', commit = true", {"no_duplicates"})])
def test_a_write_may_be_repeated_only_if_it_was_not_processed(brownout, fault, failed):
    post = "curl -fsS -d x $UPSTREAM_URL/pay"
    assert brownout.run(f"{TLS}fault = {{ {fault}, first = 1 }}", ["sh", "-c", f"{post} || {{ sleep 1; {post}; }}"]).failed - {"same_result"} == failed


def test_a_refused_stream_is_not_to_be_repeated_for_ever(brownout):
    script = """const session = require('http2').connect(process.env.UPSTREAM_URL);
        const get = () => session.request({ ':path': '/' }).on('error', get).on('response', () => process.exit(0)); get()"""
    assert brownout.run("fault = { kind = 'refuse_stream', first = 60 }", ["node", "-e", script]).failed == {"backoff"}
    assert brownout.run("fault = { kind = 'refuse_stream', first = 5 }", ["node", "-e", script]).code == 0


THREE = "route.upstream = { a.request = 'GET /a', b.request = 'GET /b', c.request = 'GET /c' }\nreference = false\n"


@pytest.mark.parametrize("kind, endings", [
    ("hang", "200, timeout, 200"),
    ("reset_stream", "200, broken, 200"),
    ("truncate", "200, broken, 200"),
    ("refuse_stream", "200, refused, 200"),
    ("goaway", "200, refused, refused"),
    ("freeze", "200, timeout, timeout"),
])
def test_what_a_fault_does_to_its_neighbours(brownout, kind, endings):
    assert output(brownout.run(f"{THREE}fault = {{ on = 'upstream.b', kind = '{kind}' }}", [*NODE, "/a", "/b", "/c"])) == endings


def test_a_frozen_connection_answers_no_ping_and_a_new_one_works(brownout):
    script = """const connect = () => require('http2').connect(process.env.UPSTREAM_URL), session = connect();
        session.request({ ':path': '/' });
        setTimeout(() => session.ping(() => console.log('pong')), 1000);
        setTimeout(() => connect().request({ ':path': '/' }).on('response', (head) => (console.log(head[':status']), process.exit(0))), 900000)"""
    for kind, said in (("freeze", ["200"]), ("hang", ["pong", "200"])):
        assert output(brownout.run(f"fault = {{ kind = '{kind}', first = 1 }}", ["node", "-e", script])).split() == said


@pytest.mark.parametrize("upstream, options, version", [
    ("tls = true", [], "1.1"),
    ("tls = true, http2 = true", [], "2"),
    ("tls = true, http2 = true", ["--http1.1"], "1.1"),
    ("", ["--http2"], "1.1"),
    ("", ["--http2-prior-knowledge"], "2"),
])
def test_the_version_that_is_agreed_on(brownout, upstream, options, version):
    done = brownout.run(f"upstream.upstream = {{ {upstream} }}", [*CURL, *options, "-o", "/dev/null", "-w", "%{http_version}"])
    assert (done.code, done.run["calls"][0]["output"]) == (0, version)


@pytest.mark.parametrize("kind", ["refuse_stream", "reset_stream", "goaway", "freeze"])
def test_over_http1_those_faults_still_strike(brownout, kind):
    done = brownout.run(f"fault.kind = '{kind}'", CURL)
    assert done.run["calls"][0]["outcome"] == "failure" and done.run["exchanges"][0]["fault"] == kind


def test_long_bodies_pass_flow_control_both_ways(brownout):
    brownout.write("big", bytes(range(256)) * 40_000)
    text = f"{TLS}route.upstream.echo = {{ request = 'PUT /big', file = 'big' }}"
    done = brownout.run(text, ["sh", "-c", "curl -fsS -T big $UPSTREAM_URL/big | cmp - big"])
    assert done.code == 0 and done.run["exchanges"][0]["stream"] == 1, done.text


class Frames:
    """A client that heeds no limit of the server's."""

    def __init__(self, served):
        self.link = socket.create_connection(("127.0.0.1", int(served["upstreams"]["upstream"].rsplit(":")[-1])), timeout=60)
        self.session = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="latin-1"))
        self.session.initiate_connection()

    def get(self, *headers):
        head = [(":method", "GET"), (":scheme", "http"), (":authority", "a"), (":path", "/"), *headers]
        self.session.send_headers(self.session.get_next_available_stream_id(), head, end_stream=True)

    def next(self, kind):
        self.link.sendall(self.session.data_to_send())
        while piece := self.link.recv(65536):
            for event in self.session.receive_data(piece):
                if isinstance(event, kind):
                    return event
        return None


def test_a_head_over_the_limit_gets_431_and_the_connection_lives(brownout):
    with brownout.serve("") as served:
        client = Frames(served)
        client.get(*[(f"x-{number}", "y" * 1000) for number in range(70)])
        assert (":status", "431") in client.next(h2.events.ResponseReceived).headers
        client.get(*[(f"x-{number}", "y" * 1000) for number in range(60)])
        assert (":status", "200") in client.next(h2.events.ResponseReceived).headers
    assert "64 KiB" in served["done"].text + (brownout.folder / "served.log").read_text()


def test_a_connection_outlives_a_run_of_serve(brownout):
    with brownout.serve("") as served:
        client = Frames(served)
        for status in (502, 504):
            urllib.request.urlopen(served["control"] + "/run", f"fault = {{ kind = 'status', status = {status} }}".encode()).close()
            client.get()
            assert (":status", str(status)) in client.next(h2.events.ResponseReceived).headers
    assert len(served["done"].run["exchanges"]) == 1


def test_a_stream_over_the_limit_is_refused(brownout):
    with brownout.serve("fault.kind = 'hang'") as served:
        client = Frames(served)
        for _ in range(1001):
            client.get()
        reset = client.next(h2.events.StreamReset)
        assert (reset.stream_id, reset.error_code.name) == (2001, "REFUSED_STREAM")
    assert len(served["done"].run["exchanges"]) == 1000


def test_frames_that_are_nonsense_end_only_their_connection(brownout):
    with brownout.serve("") as served:
        client = Frames(served)
        client.link.sendall(client.session.data_to_send() + b"\0\0\1\1\4\0\0\0\2x")
        assert client.next(h2.events.ConnectionTerminated).error_code.name == "PROTOCOL_ERROR"
        other = Frames(served)
        other.get()
        assert (":status", "200") in other.next(h2.events.ResponseReceived).headers


def test_an_idle_connection_is_told_to_go_away(brownout):
    with brownout.serve("upstream.upstream.idle_timeout = '50ms'") as served:
        assert Frames(served).next(h2.events.ConnectionTerminated).error_code == 0


@pytest.mark.parametrize("real", ["", "tls = true", "tls = true, http2 = true"])
def test_a_proxy_takes_http2_whatever_its_server_speaks(brownout, real):
    with brownout.serve(f"upstream.real = {{ {real} }}\nroute.real.item = {{ request = 'POST /item', json.got = '{{{{form.a}}}}' }}") as served:
        text = f"upstream.upstream = {{ tls = true, http2 = true, proxy = '{served['upstreams']['real']}' }}\nfault = {{ kind = 'refuse_stream', first = 1 }}"
        done = brownout.run(text, [*CURL, "-d", "a=7"], env={"SSL_CERT_FILE": served.get("ca", "")})
    assert (done.code, done.run["calls"][0]["output"].strip()) == (0, '{"got":"7"}'), done.text
    assert ("stream" in served["done"].run["exchanges"][0]) == ("http2" in real)


def test_an_audit_adds_the_faults_of_http2_only_for_a_client_that_speaks_it(brownout):
    def faults(*options):
        done = brownout("audit", "--tag", "http2", "--tag", "permanent", "--", *CURL, *options)
        return {exchange["fault"] for scenario in done.results["scenarios"] for exchange in scenario["runs"][0]["exchanges"]} - {None, "status"}

    assert (faults(), faults("--http2-prior-knowledge")) == (set(), {"refuse_stream", "reset_stream", "goaway", "freeze"})
