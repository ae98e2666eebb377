"""Faults as real clients meet them on real sockets, in the clear and over TLS."""

import pytest
from conftest import CURL, python

TLS = "upstream.upstream.tls = true\n"
CURL_EXITS = [
    ("kind = 'status'", 22),
    ("kind = 'rate_limit', limit = 1, per = '1s', optional = true", 0),
    ("kind = 'delay', delay = '2s'", 0),
    ("kind = 'drip', over = '2s'", 0),
    ("kind = 'hang'", 28),
    ("kind = 'hang', at = 'body'", 28),
    ("kind = 'reset'", 56),
    ("kind = 'close'", 52),
    ("kind = 'refuse'", 7),
    ("kind = 'blackhole'", 28),
    ("kind = 'garbage'", 1),
    ("kind = 'truncate'", 18),
    ("kind = 'malformed_json'", 0),
]


@pytest.mark.parametrize("tls", ["", TLS])
@pytest.mark.parametrize("fault, code", CURL_EXITS)
def test_curl_meets_each_fault(brownout, tls, fault, code):
    done = brownout.run(f"{tls}fault = {{ {fault} }}", [*CURL, "--max-time", "10"], "--clock", "warp")
    assert done.run["calls"][0]["detail"] == f"exit {code}", done.text


def test_a_reset_is_an_rst_and_a_refusal_is_econnrefused(brownout):
    done = brownout.run(
        "fault = [{ kind = 'refuse', until = '30s' }, { kind = 'reset', first = 1 }, { kind = 'close' }]",
        python("""
            import socket
            for _ in range(3):
                try:
                    with socket.create_connection(("127.0.0.1", int(url.rsplit(":")[-1]))) as link:
                        link.sendall(b"GET / HTTP/1.1\\r\\n\\r\\n")
                        print(link.recv(9))
                except OSError as error:
                    print(type(error).__name__)
                time.sleep(30)
        """),
    )
    assert done.run["calls"][0]["output"].split() == ["ConnectionRefusedError", "ConnectionResetError", "b''"]


def test_a_hang_notices_the_client_leaving(brownout):
    done = brownout.run("fault.kind = 'hang'", ["sh", "-c", "curl -s -m 2 $UPSTREAM_URL; sleep 20"])
    exchange = done.run["exchanges"][0]
    assert exchange["ending"] == "client_left"
    assert exchange["end_ms"] - exchange["start_ms"] == pytest.approx(2000, abs=done.scenario["allowance_ms"])


def test_a_client_that_is_stopped_at_its_limit_did_not_leave(brownout):
    assert brownout.run("time_limit = '20s'\nfault.kind = 'hang'", CURL).run["exchanges"][0]["ending"] == "open"


def test_keep_alive_chunks_head_and_continue(brownout):
    brownout.write("big", b"x" * 3_000_000)
    script = """set -e; u=$UPSTREAM_URL
        curl -fsS $u/a $u/b; curl -fsSI $u/head; curl -fsS -H 'Transfer-Encoding: chunked' --data-binary @big $u/chunks
        curl -fsSv -H 'Expect: 100-continue' -T big $u/put 2>&1 | grep '< HTTP/1.1 100'; wget -qO- $u/wget"""
    done = brownout.run("", ["sh", "-c", script])
    seen = [(e["method"], e["connection"], e["body_bytes"], e["status"]) for e in done.run["exchanges"]]
    assert done.code == 0, done.text
    assert seen[:5] == [("GET", 1, 0, 200), ("GET", 1, 0, 200), ("HEAD", 2, 0, 200), ("POST", 3, 3e6, 200), ("PUT", 4, 3e6, 200)]
    assert done.run["exchanges"][3]["body_digest"] == done.run["exchanges"][4]["body_digest"]


TLS_CLIENTS = {
    "curl": CURL,
    "python": python("import urllib.request; urllib.request.urlopen(url).read()"),
    "node": ["node", "-e", "fetch(process.env.UPSTREAM_URL).then((reply) => reply.text())"],
}


@pytest.mark.parametrize("client", TLS_CLIENTS)
def test_clients_trust_the_authority_and_refuse_bad_certificates(brownout, client):
    brownout.write("good.toml", TLS)
    for how in ("expired", "wrong_name", "untrusted"):
        brownout.write(f"{how}.toml", f"{TLS}fault = {{ kind = 'certificate', how = '{how}' }}\nexpect.outcome = 'failure'")
    done = brownout("run", ".", "--clock", "warp", "--", *TLS_CLIENTS[client])
    assert done.code == 0, done.text
    assert [len(scenario["runs"][0]["exchanges"]) for scenario in done.results["scenarios"]] == [0, 1, 0, 0]


def test_a_client_that_accepts_any_certificate_fails(brownout):
    assert brownout.run(TLS + "fault.kind = 'certificate'", [*CURL, "--insecure"]).failed == {"verifies_certificate"}


def test_the_roots_stay_trusted_and_no_key_is_handed_out(brownout):
    roots = brownout.write("roots.pem", "the roots of the user\n")
    done = brownout.run(TLS, ["sh", "-c", "cat $SSL_CERT_FILE"], env={"SSL_CERT_FILE": str(roots)})
    output = done.run["calls"][0]["output"]
    assert "BEGIN CERTIFICATE" in output and "the roots of the user" in output and "PRIVATE" not in output


def test_a_workflow_speaks_tls_on_both_clocks(brownout):
    toml = "upstream.api.tls = true\nroute.api.a.request = 'GET /a'\nfault = { kind = 'truncate', first = 1 }\n"
    for clock in ("virtual", "real"):
        done = brownout.run(toml + "step = { call = 'api.a', retry.base = '100ms' }", (), "--clock", clock)
        assert (done.code, len(done.run["exchanges"])) == (0, 2), done.text
