"""`serve` and its control URL, and `proxy` in front of a real nginx."""

import hashlib
import http.client
import json
import os
import random
import shutil
import socket
import subprocess
import types
import urllib.error
import urllib.request

import pytest
from conftest import BLIP, RETRYING_CURL, SANITIZED, eventually, peak_memory


def ask(url, body=None, method=None, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, body and body.encode(), headers, method=method)) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_it_shows_each_exchange_and_judges_when_it_stops(brownout):
    with brownout.serve("fault.kind = 'status'") as served:
        assert [ask(served["upstreams"]["upstream"] + "/a?token=s3cret-1")[0] for _ in range(40)] == [503] * 40
    log = (brownout.folder / "served.log").read_text()
    assert (served["done"].code, served["done"].failed, served["done"].check("outcome")["status"]) == (1, {"backoff"}, "skip")
    assert log.count("GET /a") == 40 and "s3cret" not in log


def test_the_control_url_starts_afresh(brownout):
    with brownout.serve(BLIP) as served:
        url, control = served["upstreams"]["upstream"], served["control"]
        bodies = {'{"faults": [{"kind": "status", "status": 500}]}': 500, "[[fault]]\nkind = 'status'\nstatus = 502": 502, '{"faults": []}': 200, " ": 503}
        for body, status in bodies.items():
            assert (ask(control + "/run", body)[0], ask(url)[0]) == (200, status)
            scenario = json.loads(ask(control + "/results")[1])["scenarios"][0]
            assert (scenario["verdict"], len(scenario["runs"][0]["exchanges"])) == ("pass", 1)
        status, text = ask(control + "/run", '{"faults": [{"kind": "rest"}]}')
        assert status == 400 and "reset" in text
        assert ask(control + "/run", "subject.command = 'touch made'")[0] == 400
        assert [ask(url)[0], ask(url)[0]] == [503, 200]


def test_a_new_run_keeps_idle_connections_and_counts_those_that_it_uses(brownout):
    with brownout.serve("expect.max_connections = 1\nfault = { kind = 'hang', first = 1 }") as served:
        held, pooled, new, newer = (http.client.HTTPConnection(served["upstreams"]["upstream"][7:], timeout=60) for _ in range(4))

        def status_on(link):
            link.request("GET", "/")
            with link.getresponse() as reply:
                return reply.read() and reply.status

        def check():
            return next(one["status"] for one in json.loads(ask(served["control"] + "/results")[1])["scenarios"][0]["checks"] if one["id"] == "connections")

        held.request("GET", "/")
        assert status_on(pooled) == 200
        ask(served["control"] + "/run", '{"faults": [{"kind": "status"}]}')
        assert held.sock.recv(9) == b""
        assert (status_on(new), check()) == (503, "pass")
        new.close()
        assert (status_on(pooled), status_on(newer), check()) == (503, 503, "fail")


def test_the_control_url_needs_its_secret_and_is_not_for_pages(brownout):
    with brownout.serve("") as served:
        control = served["control"]
        assert control.startswith("http://127.0.0.1:") and ask(control + "/results")[0] == 200
        assert ask(control.rsplit("/", 1)[0] + "/results")[0] == ask(control[:-1] + "/results")[0] == 403
        for header in ({"Origin": "https://example.com"}, {"Sec-Fetch-Site": "cross-site"}, {"Host": "example.com"}):
            assert ask(control + "/run", " ", **header)[0] == 403
    assert all(control.rsplit("/", 1)[1] not in file.read_text() for file in served["done"].report.iterdir())


@pytest.mark.skipif(SANITIZED, reason="ASan keeps freed memory")
def test_memory_is_bounded(brownout):
    with brownout.serve("fault.kind = 'status'", "--quiet") as served:
        with socket.create_connection(("127.0.0.1", int(served["upstreams"]["upstream"].rsplit(":")[-1]))) as link:
            peaks = []
            for _ in range(3):
                for _ in range(1100):
                    link.sendall(b"GET /a HTTP/1.1\r\n\r\n" * 100)
                    replies = b""
                    while replies.count(b"}") < 100:
                        replies += link.recv(1 << 20)
                peaks.append(peak_memory(served["process"].pid))
        assert peaks[2] - peaks[0] < 2 << 20
        ask(served["control"] + "/run", " ")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    """Serves its folder, and takes uploads into it, at .http and .https."""
    folder = tmp_path_factory.mktemp("nginx")
    generator = random.Random(1)
    (folder / "big").write_bytes(b"".join(generator.randbytes(1_000_000) for _ in range(100)))
    (folder / "item").write_text('{"name":"from nginx"}')
    (folder / "events.sse").write_text("data: one\r\n\r\ndata: two\r\n\r\ndata: three\r\n\r\n")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", "key.pem", "-out", "cert.pem"], cwd=folder, check=True, capture_output=True)
    plain, secure = free_port(), free_port()
    temporary = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""daemon off; master_process off; pid nginx.pid; events {{}}
        http {{ {temporary} access_log access.log; types {{ text/event-stream sse; }}
          server {{ listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            root .; client_max_body_size 0; dav_methods PUT;
            location /bookings {{ return 201 '{{"id":"real-$request_id"}}'; }} }} }}""")
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    with subprocess.Popen([program, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as server:
        eventually((folder / "nginx.pid").exists)
        yield types.SimpleNamespace(folder=folder, http=f"http://127.0.0.1:{plain}", https=f"https://127.0.0.1:{secure}")
        server.terminate()


def digest(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_100_mb_pass_unchanged_in_flat_memory(brownout, nginx, scheme, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.folder / "cert.pem"))
    with brownout.serve(f"upstream.real = {{ proxy = '{getattr(nginx, scheme)}', tls = {json.dumps(scheme == 'https')} }}") as served:
        curl, url = ["curl", "-fsS", *(["--cacert", served["ca"]] if scheme == "https" else [])], served["upstreams"]["real"]
        subprocess.run([*curl, url + "/item"], check=True)
        before = peak_memory(served["process"].pid)
        subprocess.run([*curl, "--limit-rate", "100M", url + "/big", "-o", brownout.folder / "big"], check=True)
        after_download = peak_memory(served["process"].pid)
        subprocess.run([*curl, "-T", nginx.folder / "big", f"{url}/{scheme}.up"], check=True)
        assert SANITIZED or (after_download - before < 8 << 20 and peak_memory(served["process"].pid) - before < 60 << 20)
    copies = [brownout.folder / "big", nginx.folder / f"{scheme}.up"]
    assert [digest(copy) for copy in copies] == [digest(nginx.folder / "big")] * 2
    for copy in copies:
        copy.unlink()


def test_a_real_server_that_is_not_trusted_gets_nothing(brownout, nginx):
    done = brownout.run(f"upstream.upstream.proxy = '{nginx.https}'", ["curl", "-f", "{{upstream.url}}/private"])
    assert done.run["exchanges"][0]["status"] == 502 and "bad certificate" in done.text
    assert "/private" not in (nginx.folder / "access.log").read_text()


@pytest.mark.parametrize(
    "fault, path, output",
    [
        ("kind = 'status', first = 1", "item", '{"name":"from nginx"}'),
        ("kind = 'drip', over = '1s'", "item", '{"name":"from nginx"}'),
        ("kind = 'delay', delay = '5s'", "item", '{"name":"from nginx"}'),
        ("kind = 'truncate'", "item", '{"name":"f'),
        ("kind = 'wrong_json', null = 'name'", "item", '{"name":null}'),
        ("kind = 'stream_cut', after = 2", "events.sse", "data: one\r\n\r\ndata: two\r\n\r\n"),
    ],
)
def test_faults_in_between(brownout, nginx, fault, path, output):
    done = brownout.run(f"upstream.upstream.proxy = '{nginx.http}'\nfault = {{ {fault} }}", ["curl", "-fs", "--retry", "1", "{{upstream.url}}/" + path])
    assert done.run["calls"][0]["output"] == output


@pytest.mark.parametrize("commit, passed_on", [("false", 1), ("true", 2), ("'1s'", 2)])
def test_commit_decides_what_is_passed_on_and_the_ledger_follows_the_real_replies(brownout, nginx, commit, passed_on):
    path = "/bookings/" + commit.strip("'")
    toml = f"upstream.upstream.proxy = '{nginx.http}'\nfault = {{ kind = 'status', first = 1, commit = {commit} }}"
    done = brownout.run(toml, ["curl", "-f", "--retry", "1", "-H", "Idempotency-Key: k", "-d", "x", "{{upstream.url}}" + path])
    eventually(lambda: (nginx.folder / "access.log").read_text().count(path) == passed_on)
    # This server knows no keys, which shows in the ids that it gives.
    assert [effect["id"][:5] for effect in done.run["effects"]] == ["real-"] * passed_on
    assert done.failed == ({"no_duplicates"} if passed_on == 2 else set())


def test_nothing_is_forwarded_anywhere_else(brownout, nginx):
    with socket.create_server(("127.0.0.1", 0)) as other:
        elsewhere = f"http://127.0.0.1:{other.getsockname()[1]}/item"
        done = brownout.run(f"upstream.upstream.proxy = '{nginx.http}'", ["curl", "-s", "--request-target", elsewhere, "{{upstream.url}}"])
        other.setblocking(False)
        pytest.raises(BlockingIOError, other.accept)
    assert "from nginx" in done.run["calls"][0]["output"]


def test_an_audit_through_a_proxy(brownout, nginx):
    done = brownout("audit", "--proxy", nginx.http, "--filter", "503_once", "--", *RETRYING_CURL)
    assert done.code == 0 and "from nginx" in done.run["calls"][0]["output"]
