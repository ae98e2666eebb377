"""`brownout record`, against stand-ins that `brownout serve` plays."""

import base64
import contextlib
import json
import select
import socket
import socketserver
import sys
import threading
import time
import tomllib
import zipfile
from pathlib import Path

import pytest
from conftest import SHARED

pytestmark = pytest.mark.usefixtures("own_network")
SYNC = [sys.executable, str(Path(__file__).with_name("clients") / "sync.py")]
SECRET = "MADEUP0123456789abcdefghij"
TOKEN = {"SHOP_TOKEN": SECRET, "DB_PASSWORD": "madeupword"}
SHOP = "".join(
    f"route.shop.page{n} = {{ request = 'GET /v1/items', match.query.page = '{n}', json.items = [{{ id = 'item{n}a' }}, {{ id = 'item{n}b' }}] }}\n" for n in (1, 2, 3)
) + "route.books.add = { request = 'POST /entries', status = 201, json = { id = '{{id}}', state = 'entered' } }\n"


@contextlib.contextmanager
def stand_ins(brownout, text):
    with brownout.serve(text) as served:
        yield [word for name, url in served["upstreams"].items() for word in ("--to", f"{name}.test={url}")]


def routes_in(brownout):
    return [route for routes in tomllib.loads((brownout.folder / "r.toml").read_text())["route"].values() for route in routes.values()]


def test_from_nothing_to_a_verdict(brownout):
    with stand_ins(brownout, SHOP + "fault = { on = 'shop.page2', kind = 'status', first = 1 }") as to:
        done = brownout("record", "r.toml", *to, "--", *SYNC, env=TOKEN)
    assert done.code == 0 and "writes are real" in done.text.splitlines()[0], done.text
    *pages, entries = routes_in(brownout)
    assert [page["match"] for page in pages] == [{"query": {"page": page}} for page in "123"] and "replies" not in pages[1]
    assert (entries["request"], entries["effect"], len(entries["replies"])) == ("POST /entries", True, 6)
    some = ["--filter", "gets a 503", "--filter", "reply_lost"]
    assert brownout("audit", "--scenario", "r.toml", *some, env=TOKEN).code == 0
    assert "honest" in brownout("audit", "--scenario", "r.toml", *some, "--", *SYNC, "skips", env=TOKEN).failed


ODD = f"""
route.shop.login = {{ request = 'POST /oauth/token', json.access_token = '{SECRET}9', json.refresh = 'r3fr3sh0123456789', headers.Set-Cookie = 'sid={SECRET}8; Path=/' }}
route.shop.item = {{ request = 'GET /items/{{n}}', body = '{{"id":"{{{{path.n}}}}","owner":null}}' }}
route.shop.job = {{ request = 'GET /job', replies = [{{ json.state = 'running' }}, {{ json.state = 'done' }}] }}
route.shop.list = {{ request = 'GET /list', headers.Link = '<{{{{shop.url}}}}/list?page=2>; rel="next"', body = "it's\\nhere" }}
route.shop.blob = {{ request = 'GET /blob', file = 'blob' }}
route.shop.hook = {{ request = 'GET /hooks/{{key}}', json.echo = '{{{{path.key}}}} {{{{query.api_key}}}}' }}
route.shop.order = {{ request = 'POST /orders', json.id = 41 }}
route.shop.cancel = {{ request = 'DELETE /orders/41', status = 204 }}
route.shop.rpc = {{ request = 'POST /rpc', body = '{{"jsonrpc":"2.0","id":{{{{json.id}}}},"result":"{{{{json.method}}}}"}}' }}
upstream.shop.tls = true
"""
SCRIPT = """set -e; get() { path=$1; shift; curl -fsS "$@" "https://shop.test$path"; echo; }
get /oauth/token -d "client_secret=$SHOP_TOKEN" >/dev/null
get "/hooks/$SHOP_TOKEN?api_key=$SHOP_TOKEN" >/dev/null
get "/hooks/bob:$DB_PASSWORD" >/dev/null
get /items/101; get /items/102; get /job; get /job; get /blob | cksum
get /list -i | grep -i '^link\\|it\\|here'
get /orders -d x; get /orders/41 -X DELETE
for method in a b; do get /rpc --json "{\\"jsonrpc\\":\\"2.0\\",\\"id\\":$1,\\"method\\":\\"$method\\"}" | jq -c "[.id == $1, .result]"; done
"""


def test_a_recording_answers_as_its_hosts_did_and_holds_no_credential(brownout):
    brownout.write("blob", bytes(range(256)) * 9 + b"{{name}}")
    brownout.write("client.sh", SCRIPT)
    with stand_ins(brownout, ODD) as to:
        done = brownout("record", "r.toml", *to, "--", "sh", "-c", "sh client.sh 1 >first", env={**TOKEN, "SSL_CERT_FILE": "served/ca.pem"})
    assert done.code == 0, done.text
    written = [brownout.folder / "r.toml", *(brownout.folder / "r_replies").iterdir()]
    assert len(written) == 2 and not any(secret.encode() in file.read_bytes() for file in written for secret in [*TOKEN.values(), "r3fr3sh"])
    routes = {route["request"]: route for route in routes_in(brownout)}
    assert routes["GET /items/{id}"]["match"] == {"path": {"id": "102"}} and routes["POST /oauth/token"]["effect"] is False
    assert routes["DELETE /orders/{id}"]["undoes"] == "shop_test.post_orders"

    again = brownout("run", "r.toml", *SHARED, "--", "sh", "-c", "sh client.sh 7 >second", env=TOKEN)
    first = (brownout.folder / "first").read_text()
    assert (brownout.folder / "second").read_text() == first and "<https://shop.test/list?page=2>" in first, again.text
    assert again.run["effects"][0]["undone_by"]


ONE_PATH = """
route.shop.viewer = { request = 'POST /query', match.body_contains = 'viewer', json.data = 'viewer' }
route.shop.viewers = { request = 'POST /query', match.body_contains = ['viewer', 'viewers'], json.data = 'viewers' }
route.shop.star = { request = 'POST /query', json.data = 'starred' }
route.shop.table = { request = 'POST /', json.did = '{{header.X-Amz-Target}}' }
route.shop.rpc = { request = 'POST /rpc', json.result = '{{json.method}}' }
route.shop.start = { request = 'POST /jobs', json.id = 7 }
route.shop.verb = { request = 'POST /jobs/{what}', json.did = '{{path.what}}' }
"""
ASKS = [
    """/query --json '{"query":"{ viewer { id } }"}'""",
    """/query --json '{"query":"{ viewers { id } }"}'""",
    """/query --json '{"query":"mutation { addStar(at: '$$') { id } }"}'""",
    "/ -d x -H 'X-Amz-Target: Db_1.GetItem'",
    "/ -d x -H 'X-Amz-Target: Db_1.PutItem'",
    """/rpc --json '{"jsonrpc":"2.0","method":"users.get"}'""",
    """/rpc --json '{"jsonrpc":"2.0","method":"users.add"}'""",
    "/jobs -d x",
    "/jobs/7:pause -d x",
    "/jobs/7:cancel -d x",
]


def test_each_thing_that_one_path_takes_has_a_route_of_its_own(brownout):
    def asking(asks, into):
        return ["--", "sh", "-c", "".join(f"(curl -sS http://shop.test{ask}; echo) >>{into}; " for ask in asks)]

    with stand_ins(brownout, ONE_PATH) as to:
        done = brownout("record", "r.toml", *to, *asking(ASKS, "first"))
    assert done.code == 0, done.text
    routes = tomllib.loads((brownout.folder / "r.toml").read_text())["route"]["shop_test"]
    assert {name for name, route in routes.items() if route.get("effect")} == {"add_star", "db_1_put_item", "users_add", "post_jobs", "post_jobs_pause"}
    assert routes["post_jobs_cancel"]["undoes"] == "shop_test.post_jobs"
    another_order = [6, 5, 4, 3, 2, 1, 0, 7, 9, 8]
    brownout("run", "r.toml", *SHARED, *asking([ASKS[n] for n in another_order], "second"))
    first, second = ((brownout.folder / name).read_text().splitlines() for name in ("first", "second"))
    # The run itself, and the two of its reference.
    assert second == [first[n] for n in another_order] * 3 and len(set(first)) == len(ASKS)


def test_a_client_finds_its_cookies_a_length_and_a_token_that_it_can_read(brownout):
    jwt = f"eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjF9.{SECRET}"
    hook = "MadeUpMadeUpMadeUpMadeUp"
    real = f"""
        route.shop.login = {{ request = 'POST /login', json.access_token = '{jwt}', headers.Set-Cookie = ['a={SECRET}1', 'b={SECRET}2'] }}
        route.shop.size = {{ request = 'HEAD /file', headers.Content-Length = 5000 }}
        route.shop.hook = {{ request = 'POST /notify/{{key}}' }}
    """
    script = "curl -s -c jar -d x shop.test/login >token; curl -sI shop.test/file >head; curl -fs -d x shop.test/notify/$HOOK"
    with stand_ins(brownout, real) as to:
        assert brownout("record", "r.toml", *to, "--", "sh", "-c", script, env={"HOOK": hook}).code == 0
    read = lambda name: (brownout.folder / name).read_text()
    assert "Content-Length: 5000" in read("head") and SECRET not in read("r.toml") and hook not in read("r.toml")
    (brownout.folder / "jar").unlink()
    assert brownout("run", "r.toml", *SHARED, env={"HOOK": hook}).code == 0
    claims = json.loads(base64.urlsafe_b64decode(json.loads(read("token"))["access_token"].split(".")[1] + "=="))
    assert read("head").count("Content-Length") == read("head").count(": 5000") == 1
    assert read("jar").count("redacted") == 2 and claims["exp"] > time.time()


def test_nothing_is_replaced_or_run_without_force(brownout):
    mine = brownout.write("r.toml", "mine")
    command = ["--", "sh", "-c", "touch ran; curl -s https://shop.test/x; false"]
    assert brownout("record", "r.toml", *command).code == 2 and not (brownout.folder / "ran").exists()
    unreachable = brownout("record", "r.toml", "--force", "--to", "shop.test=http://127.0.0.1:9", *command)
    assert unreachable.code == 2 and "got no reply" in unreachable.text and mine.read_text() == "mine"
    with stand_ins(brownout, "upstream.shop = {}") as to:
        failed = brownout("record", "r.toml", "--force", *to, *command)
    assert failed.code == 1 and "exit 1" in failed.text and routes_in(brownout)[0]["request"] == "GET /x"


def test_names_of_things_and_archives_are_kept_and_credentials_are_not(brownout):
    with zipfile.ZipFile(brownout.folder / "source.zip", "w") as archive:
        archive.writestr("db.py", 'connect(password="change123me")')
    brownout.write("packed", b"\x81\xa5token\xba" + SECRET.encode())
    real = """
        route.shop.list = { request = 'GET /bucket', body = '<ListBucketResult><Contents><Key>a1b2c3d4e5f6</Key></Contents></ListBucketResult>' }
        route.shop.note = { request = 'POST /notes', json = { sid = 'n0t3a1b2c3d4', session = 's3ss10nAAAA1', file.key = '2026/9f8e7d6c5b.csv' } }
        route.shop.one = { request = 'GET /notes/{sid}' }
        route.shop.zip = { request = 'GET /zip', file = 'source.zip' }
        route.shop.packed = { request = 'GET /packed', file = 'packed' }
        route.shop.mail = { request = 'GET /mail', verbatim = true, body = '{{id}}', headers.X-Form = '{{name}}' }
        route.shop.rpc = { request = 'POST /rpc', verbatim = true, json = { jsonrpc = '2.0', id = 1, result = '{{call}}' } }
    """
    script = """for path in bucket 'notes -d x' notes/n0t3a1b2c3d4 'zip -o got.zip' 'packed -o got' 'mail -w %header{x-form}'; do curl -s shop.test/$path; echo; done
        curl -s shop.test/rpc --json '{"jsonrpc":"2.0","id":'$1',"method":"get"}' | jq -c '[.id, .result]'"""
    brownout.write("client.sh", script)
    with stand_ins(brownout, real) as to:
        done = brownout("record", "r.toml", *to, "--", "sh", "client.sh", "1", env=TOKEN)
    changed = [line for line in done.text.splitlines() if line.startswith("Changed")]
    assert done.code == 0 and len(changed) == 2 and "/notes" in changed[0] and "keeps its length" in changed[1], done.text
    listing, note, _, _, _, mail, rpc = brownout("run", "r.toml", *SHARED, "--", "sh", "client.sh", "2").run["calls"][0]["output"].splitlines()
    assert "a1b2c3d4e5f6" in (brownout.folder / "r.toml").read_text() and listing.startswith("<ListBucketResult>") and note
    assert next(route["json"] for route in routes_in(brownout) if route["request"] == "POST /notes") == {"sid": "n0t3a1b2c3d4", "session": "[redacted]", "file": {"key": "2026/9f8e7d6c5b.csv"}}
    assert (brownout.folder / "got.zip").read_bytes() == (brownout.folder / "source.zip").read_bytes()
    assert ((brownout.folder / "got").read_bytes(), mail, rpc) == (b"\x81\xa5token\xba" + b"x" * len(SECRET), "{{id}}{{name}}", '[2,"{{call}}"]')


@contextlib.contextmanager
def company_proxy(server):
    """The only way to `server`, for whoever knows its password. Gives its port, and the lines that it was sent."""
    asked = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            head = self.request.recv(65536)
            asked.append(head.split(b" HTTP")[0].decode())
            if base64.b64encode(b"ann:m@de/up") not in head:
                return self.request.sendall(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
            with socket.create_connection(("127.0.0.1", int(server.rpartition(":")[2]))) as far:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n") if head.startswith(b"CONNECT") else far.sendall(head)
                while data := (ready := select.select([far, self.request], [], [])[0][0]).recv(65536):
                    (far if ready is self.request else self.request).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield proxy.server_address[1], asked
        finally:
            proxy.shutdown()


@pytest.mark.parametrize(("scheme", "user", "no_proxy", "line", "said"), [
    ("http", "ann:m%40de%2Fup@", "other.test", "GET http://api.shop.test/a", "Wrote"),
    ("https", "ann:m%40de%2Fup@", "", "CONNECT api.shop.test:443", "Wrote"),
    ("http", "", "", "GET http://api.shop.test/a", "(407)"),
    ("https", "", "", "CONNECT api.shop.test:443", "opened no tunnel: it answered 407"),
    ("http", "ann:m%40de%2Fup@", "a.test, .shop.test", None, "got no reply"),
])
def test_it_goes_through_the_proxy_of_the_user(brownout, scheme, user, no_proxy, line, said):
    with brownout.serve("upstream.shop.host = 'api.shop.test'") as real, company_proxy(real["upstreams"]["shop"]) as (port, asked):
        env = {f"{scheme}_proxy": f"{user}127.0.0.1:{port}", "no_proxy": no_proxy, "SSL_CERT_FILE": "served/ca.pem"}
        done = brownout("record", "r.toml", "--", "curl", "-fsS", f"{scheme}://api.shop.test/a", env=env)
    assert asked == [line] * bool(line) and said in done.text and "m%40de" not in done.text, done.text
