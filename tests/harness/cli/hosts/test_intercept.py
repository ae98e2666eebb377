"""Programs with their hosts written into them."""

import contextlib
import socket
import sys
from pathlib import Path

import pytest
from conftest import BROWNOUT, PROGRAMS, python

pytestmark = pytest.mark.usefixtures("own_network")
URL = "https://api.shop.test/item"
HOST = "upstream.shop.host = 'api.shop.test'\n"
AGAIN = ["sh", "-c", '"$@" || { sleep 1; "$@"; }', "sh"]
CLIENTS = {
    "curl": ["curl", "-fsS", "--retry", "1", URL],
    "wget": [*AGAIN, "wget", "-qO-", URL],
    "urllib": [*AGAIN, sys.executable, "-c", f"import urllib.request; print(urllib.request.urlopen('{URL}').read())"],
    "fetch": [*AGAIN, "node", "-e", f"fetch('{URL}').then((reply) => process.exit(+!reply.ok))"],
    "https": [*AGAIN, "node", "-e", f"require('https').get('{URL}', (reply) => process.exit(+(reply.statusCode != 200)))"],
    "java": ["java", str(Path(__file__).with_name("clients") / "Fetch.java"), URL],
    "go": [str(PROGRAMS / "backoff_go"), URL],
    "cgo": [str(PROGRAMS / "backoff_cgo"), URL],
}


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_is_audited_with_no_file(brownout, name):
    proxies = dict.fromkeys(["https_proxy", "HTTPS_PROXY", "all_proxy"], "http://127.0.0.1:9")
    done = brownout("audit", "--intercept", "api.shop.test", "--filter", "503_once", "--", *CLIENTS[name], env=proxies)
    assert done.code == 0 and [exchange["status"] for exchange in done.run["exchanges"]] == [503, 200], done.text
    assert done.scenario["clock"] == "warp"


def test_git(brownout):
    refs = "route.shop.refs = { request = 'GET /r.git/info/refs', body = \"" + "a" * 40 + "\\trefs/heads/main\\n\" }\n"
    head = "route.shop.head = { request = 'GET /r.git/HEAD', body = \"ref: refs/heads/main\\n\" }\n"
    done = brownout.run(HOST + refs + head + "expect.output_contains = 'refs/heads/main'", ["git", "ls-remote", "https://api.shop.test/r.git"])
    assert done.code == 0, done.text


@pytest.mark.parametrize("clock", ["real", "warp"])
def test_any_port_and_scheme_and_the_closest_pattern(brownout, clock):
    text = HOST + "upstream.rest.host = ['*.shop.test', '192.0.2.7', '2001:db8::7']\nload = { calls = 2, concurrency = 2 }"
    urls = ["http://API.shop.test:81/", "https://a.b.shop.test:8443/", "https://192.0.2.7/", "http://[2001:db8::7]/", "{{shop.url}}"]
    done = brownout.run(text, ["curl", "-fsS", "--fail-early", *urls], "--clock", clock)
    assert done.code == 0, done.text
    for call in (1, 2):
        assert [e["upstream"] for e in done.run["exchanges"] if e["call"] == call] == ["shop", "rest", "rest", "rest", "shop"]


def test_a_star_gives_each_host_an_upstream(brownout):
    done = brownout("audit", "--intercept", "*", "--filter", "gets a 503", "--", "sh", "-c", "curl -fsS https://a.test/x && curl -fsS -d x http://b.test/y")
    assert done.results["coverage"]["aimed_at"] == ["GET a_test/x", "POST b_test/y"], done.text
    assert "--intercept '*'" in done.scenario["reproduce"]


@pytest.fixture
def elsewhere(far_address):
    """A port at that address, and whether anything has come to it."""
    with socket.create_server(("", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())
        tcp.setblocking(False)
        udp.setblocking(False)

        def came():
            for take in (tcp.accept, lambda: udp.recv(9)):
                with contextlib.suppress(BlockingIOError):
                    return bool(take())
            return False

        yield tcp.getsockname()[1], came


@pytest.mark.parametrize(
    "way, named",
    [
        ("socket.create_connection(('192.0.2.1', port))", "192.0.2.1"),
        ("socket.socket(socket.AF_INET6).connect(('::ffff:192.0.2.1', port))", "192.0.2.1"),
        ("socket.create_connection(('listed.test', port))", "listed.test"),
        ("socket.create_connection(('other.test', port))", "other.test"),
        ("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('192.0.2.1', port))", "192.0.2.1"),
        ("socket.socket(type=socket.SOCK_DGRAM).sendmsg([b'x'], [], 0, ('192.0.2.1', port))", "192.0.2.1"),
        ("socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('192.0.2.1', port))", "192.0.2.1"),
    ],
)
def test_the_subject_is_sealed_in(brownout, elsewhere, way, named):
    port, came = elsewhere
    with brownout.in_place_of("/etc/hosts", "192.0.2.1 listed.test" * ("listed" in way)):
        done = brownout.run(HOST, python(f"import socket; port = {port}; os.system('curl -s {URL}'); {way}"))
    assert not came() and f"to {named}, port {port}" in done.scenario["warnings"][0], done.text


@pytest.mark.parametrize("allowed, host", [("db.test", "db.test"), ("*.test", "db.test"), ("192.0.2.1", "192.0.2.1"), ("no.test", "127.0.0.1")])
def test_allowed_hosts_and_loopback_are_reached(brownout, elsewhere, allowed, host):
    port, came = elsewhere
    with brownout.in_place_of("/etc/hosts", "192.0.2.1 db.test"):
        done = brownout.run(f"allow_hosts = '{allowed}'\n{HOST}", python(f"import socket; os.system('curl -s {URL}'); socket.create_connection(('{host}', {port}))"))
    assert done.code == 0 and came() and "talks to another server" in done.scenario["clock_note"], done.text


@pytest.mark.parametrize("address", ["127.0.0.1", "192.0.2.1"])
def test_a_host_that_this_machine_lists_is_taken_all_the_same(brownout, elsewhere, address):
    port, came = elsewhere
    with brownout.in_place_of("/etc/hosts", f"{address} api.shop.test"):
        done = brownout.run(HOST, ["curl", "-fsS", "-m", "5", f"http://api.shop.test:{port}"])
    assert done.code == 0 and not came(), done.text


@pytest.mark.parametrize("name", ["curl", "go"])
def test_search_domains_as_in_a_cluster(brownout, name):
    with brownout.in_place_of("/etc/resolv.conf", "nameserver 192.0.2.53\nsearch ns.svc.test svc.test\noptions ndots:5\n"):
        assert brownout.run(HOST, CLIENTS[name]).code == 0


def test_faults_of_connections_and_certificates(brownout):
    refused = brownout.run(HOST + "fault = { kind = 'refuse', until = '3s' }", ["curl", "-fsS", "--retry", "3", "--retry-connrefused", URL])
    assert refused.code == 0 and refused.run["exchanges"][0]["start_ms"] > 2999 and not refused.scenario["warnings"]
    expired = HOST + "fault = { kind = 'certificate', how = 'expired' }\nexpect.outcome = 'any'"
    assert [brownout.run(expired, ["curl", "-s", *more]).failed for more in ([URL], ["-k", URL], ["http://api.shop.test"])] == [set(), {"verifies_certificate"}, set()]


def test_it_refuses_to_run_where_it_cannot_intercept(brownout):
    # A process can have only one seccomp listener above it.
    brownout.write("inner.toml", HOST + "subject.command = 'touch ran'")
    done = brownout.run(HOST + "expect.outcome = 'any'", [BROWNOUT, "run", "inner.toml", "--out=inner", "--files=shared"], "--clock", "real", "--files", "shared")
    assert "cannot be sealed in here" in done.run["calls"][0]["output"] and not (brownout.folder / "ran").exists()


@pytest.mark.parametrize("text, said", [("upstream.a.host = 'https://a.test'", "no scheme"), ("allow_hosts = 'a*.test'", "*.example.com"), (HOST + HOST.replace("shop.h", "b.h"), "another upstream")])
def test_a_host_that_cannot_be(brownout, text, said):
    done = brownout.run(text, ["true"])
    assert done.code == 2 and said in done.text
