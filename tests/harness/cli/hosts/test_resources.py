"""An imported description behaves like a small real API."""

import json
import sys
from pathlib import Path

import pytest
from conftest import python

pytestmark = pytest.mark.usefixtures("own_network")
EVERY_RESOURCE = [sys.executable, str(Path(__file__).with_name("clients") / "every_resource.py")]
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def fields(**properties):
    return {"type": "object", "properties": properties}


def many(item):
    return {"type": "array", "items": item}


def answer(schema=None, status="200", query=(), sends=None, **media):
    content = {"content": {"application/json": {"schema": schema, **media}}} if schema else {}
    operation = {"responses": {status: content}, "parameters": [{"name": name, "in": "query", "schema": TEXT} for name in query]}
    return operation | ({"requestBody": {"content": {"application/json": {"schema": sends}}}} if sends else {})


def resource(path, parameter, item, listing, ending=""):
    return {
        path + ending: {"get": listing, "post": answer(item, "201", sends=item)},
        f"{path}/{{{parameter}}}{ending}": {"get": answer(item), "patch": answer(item), "delete": answer(status="204")},
    }


LABEL = fields(id=NUMBER, name=TEXT, colour=TEXT)
CUSTOMER = fields(id=TEXT, email=TEXT, balance=NUMBER, metadata=fields())
NOTE = fields(sid={"type": "string", "pattern": "^NT[0-9a-f]{32}$"}, friendly_name=TEXT)
POD = fields(apiVersion=TEXT, kind=TEXT, metadata=fields(name=TEXT, namespace=TEXT))
MACHINE = fields(id=NUMBER, name=TEXT, status={"example": "active"})
COMMENT = {"$ref": "#/components/schemas/comment"}
RELEASE = {"$ref": "#/components/schemas/release"}
# One resource in the manner of each of GitHub, Stripe, Twilio, Kubernetes and DigitalOcean.
PATHS = {
    **resource("/repos/{repo}/labels", "name", LABEL, answer(many(LABEL), query=["per_page", "page"])),
    **resource("/customers", "customer", CUSTOMER, answer(fields(object={"const": "list"}, data=many(CUSTOMER), has_more={"example": True}), query=["limit", "starting_after", "email"])),
    **resource("/Notes", "Sid", NOTE, answer(fields(notes=many(NOTE), next_page_uri=TEXT), query=["PageSize", "PageToken"]), ".json"),
    **resource("/namespaces/{namespace}/pods", "name", POD, answer(fields(items=many(POD), metadata=fields(**{"continue": TEXT})), query=["limit", "continue"])),
    **resource("/machines", "machine_id", fields(machine=MACHINE), answer(fields(machines=many(MACHINE), links=fields(pages=fields(next=TEXT)), meta=fields(total={"example": 40})), query=["per_page", "page"])),
    "/secrets": {"get": answer(fields(total_count=NUMBER, secrets=many(fields(name=TEXT))), query=["per_page", "page"])},
    "/secrets/{secret_name}": {"put": answer(status="201"), "get": answer(fields(name=TEXT)), "delete": answer(status="204")},
    "/issues/{number}/comments": {"post": answer(COMMENT, "201"), "get": answer(many(COMMENT))},
    "/issues/comments/{comment_id}": {"get": answer(COMMENT), "delete": answer(status="204")},
    "/repos/{repo}/releases": {"post": answer(RELEASE, "201", examples={"a": {"value": {"$ref": "#/components/examples/release"}}})},
    "/repos/{repo}/releases/{release_id}": {"get": answer(RELEASE), "delete": answer(status="204")},
    "/repos/{repo}/releases/tags/{tag}": {"get": answer(RELEASE)},
    "/events": {"get": answer(fields(), query=["page", "start"], example={"events": [1, 2], "total": 90, "next": "/events?page=2"})},
}
EXAMPLES = {"release": {"value": {"id": 9, "tag_name": "v1", "labels": [{"id": 3, "name": "bug"}]}}}
SCHEMAS = {"release": fields(id=NUMBER, tag_name=TEXT), "comment": {"example": {"id": 5, "body": "hello", "url": "https://shop.test/issues/comments/5", "likes_url": "https://shop.test/issues/comments/5/likes"}}}
CLIENT = """
    import json, urllib.error, urllib.request
    def send(method, path, body=None):
        data = body.encode() if isinstance(body, str) else body and json.dumps(body).encode()
        try:
            with urllib.request.urlopen(urllib.request.Request("https://shop.test" + path, data, method=method), timeout=9) as reply:
                return reply.status, json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            return error.code, None
        except OSError:
            return 599, None
    get = lambda path: send("GET", path)[1]
"""


@pytest.fixture
def shop(brownout):
    description = {"openapi": "3.1.0", "servers": [{"url": "https://shop.test"}], "paths": PATHS, "components": {"schemas": SCHEMAS, "examples": EXAMPLES}}
    assert brownout("import", brownout.write("api.json", json.dumps(description)), "api.toml").code == 0
    return lambda source, text="": brownout.run("include = 'api.toml'\nreference = true\n" + text, python(CLIENT + source))


def test_every_resource_is_created_read_paged_and_deleted(brownout, shop):
    done = brownout("run", "api.toml", "--", *EVERY_RESOURCE, "api.json", "{{shop_test.url}}")
    assert (done.code, done.run["calls"][0]["output"]) == (0, "7 resources\n"), done.text


@pytest.mark.parametrize("source", [
    """
    made = send("POST", "/customers", "email=ann%40shop.test&balance=5&metadata[order]=7&password=unsaid")[1]
    assert get("/customers/" + made["id"]) == made == {"id": made["id"], "email": "ann@shop.test", "balance": 5, "metadata": {"order": "7"}}
    assert get("/customers?email=ann@shop.test")["data"] == [made] and get("/customers?email=bob@shop.test")["data"] == []
    assert send("PATCH", "/customers/" + made["id"], {"balance": 6})[1] == get("/customers")["data"][-1] == made | {"balance": 6}
    """,
    """
    assert send("POST", "/Notes.json", "FriendlyName=tea")[1]["friendly_name"] == "tea"
    assert send("POST", "/machines", {"name": "web", "status": {"odd": 1}})[1] == {"machine": {"id": 1, "name": "web", "status": "active"}}
    assert get("/machines/web")["machine"]["id"] == 1
    """,
    """
    pod = {"metadata": {"name": "web"}}
    assert [send("POST", f"/namespaces/{space}/pods", pod)[0] for space in "aab"] == [201, 409, 201]
    assert get("/namespaces/b/pods/web")["metadata"] == {"name": "web", "namespace": "b"}
    assert [send(method, "/namespaces/a/pods/web")[0] for method in ("DELETE", "GET", "PATCH")] == [204, 404, 404]
    assert send("POST", "/namespaces/a/pods", pod)[0] == 201 and get("/namespaces/c/pods/old")["metadata"]["name"] == "old"
    """,
    """
    first, second = (send("POST", "/issues/3/comments", {"body": body})[1] for body in "ab")
    assert (second["url"], second["likes_url"]) == ("https://shop.test/issues/comments/6", "https://shop.test/issues/comments/6/likes")
    assert get("/issues/comments/6") == second and send("DELETE", "/issues/comments/5")[0] == 204 and get("/issues/3/comments") == [second]
    """,
    """
    assert get("/events") == get("/events?start=1700000000") == {"events": [1, 2], "total": 2, "next": None} and get("/events?page=2")["events"] == []
    ids = [send("POST", "/customers", {"balance": n})[1]["id"] for n in range(3)]
    assert send("DELETE", "/customers/" + ids[0])[0] == 204
    assert [one["id"] for one in get("/customers?starting_after=" + ids[0])["data"]] == ids[1:] and get("/customers?starting_after=odd")["data"] == []
    """,
    """
    send("POST", "/repos/a/labels", {"name": "bug"})
    assert send("PATCH", "/repos/a/labels/bug", {"name": "defect"})[1] == get("/repos/a/labels/defect") and not get("/repos/a/labels/bug")
    assert send("PATCH", "/repos/a/labels/defect", {"new_name": "flaw"})[1]["name"] == "flaw" and not get("/repos/a/labels/defect")
    """,
    """
    assert send("POST", "/repos/a/releases", {"tag_name": "v9", "labels": ["new"]})[1] == {"id": 9, "tag_name": "v9", "labels": [{"id": 3, "name": "new"}]}
    assert get("/repos/a/releases/tags/v9")["id"] == 9 and send("DELETE", "/repos/a/releases/9")[0] == 204 and not get("/repos/a/releases/tags/v9")
    """,
], ids=["fields", "spellings", "names", "links", "pages", "renaming", "lookups"])
def test_what_a_client_sees(shop, source):
    done = shop(source)
    assert done.code == 0, done.text


LOOKS_FIRST = """
    for attempt in range(4):
        time.sleep(attempt)
        if (attempt and {look}) or send("POST", "{path}", {{"name": "bug", "email": "ann@shop.test"}})[0] == 201:
            sys.exit(0)
    sys.exit(1)
"""


@pytest.mark.parametrize("commit", ["true", "false"])
@pytest.mark.parametrize(("path", "look"), [("/repos/a/labels", "get('/repos/a/labels/bug')"), ("/repos/a/releases", "get('/repos/a/releases/tags/bug')"), ("/customers", "get('/customers?email=ann@shop.test')['data']")])
def test_a_client_that_looks_before_it_repeats_is_told_the_truth(shop, path, look, commit):
    done = shop(LOOKS_FIRST.format(path=path, look=look), f"fault = {{ kind = 'reset', commit = {commit}, first = 1 }}")
    assert (done.code, len(done.run["effects"])) == (0, 1), done.text


@pytest.mark.parametrize(("request_", "good", "failed"), [
    ("'POST', '/customers', {'balance': 1}", "< 300", "no_duplicates"),
    ("'POST', '/repos/a/labels', {'name': 'bug'}", "< 300", "own_write"),
    ("'POST', '/repos/a/labels', {'name': 'bug'}", "in (201, 409)", None),
    ("'DELETE', '/secrets/old'", "< 300", "own_write"),
    ("'DELETE', '/secrets/old'", "in (204, 404)", None),
    ("'PATCH', '/customers/c1', {'balance': 1}", "< 300", None),
    ("'PUT', '/secrets/new', {'value': 1}", "< 300", None),
])
def test_a_write_that_is_repeated_after_its_reply_was_lost(shop, request_, good, failed):
    source = f"""
    while (status := send({request_})[0]) >= 500:
        time.sleep(1)
    sys.exit(not status {good})
    """
    done = shop(source, "fault = { kind = 'reset', commit = true, first = 1 }")
    assert failed in done.failed if failed else done.code == 0, done.text


@pytest.mark.parametrize(("first", "looks_again", "failed"), [("pass", True, set()), ("pass", False, {"no_duplicates", "same_result"}), ("assert not get('/customers/free')", True, set())])
def test_an_audit_reaches_the_write_of_a_client_that_looks_first(brownout, shop, first, looks_again, failed):
    source = f"""
    assert get("/namespaces/a/pods/old")
    {first}
    missing = send("GET", "/repos/a/releases/tags/v9")[0] == 404
    while missing and send("POST", "/repos/a/releases", {{"tag_name": "v9"}})[0] != 201:
        time.sleep(1)
        missing = not ({looks_again} and get("/repos/a/releases/tags/v9"))
    """
    done = brownout("audit", "--scenario", "api.toml", "--filter", "write_reply_lost", "--", *python(CLIENT + source))
    assert (len(done.verdicts), done.failed) == (1, failed), done.text


def test_broken_json_comes_with_the_status_of_its_route(shop):
    source = """
    print(urllib.request.urlopen("https://shop.test/customers", b"{}").status)
    """
    assert shop(source, "fault = { kind = 'malformed_json' }").run["calls"][0]["output"] == "201\n"


@pytest.mark.parametrize(("space", "failed"), [("a", set()), ("b", {"no_orphans"})])
def test_an_undo_goes_by_the_whole_path(shop, space, failed):
    source = f"""
    send("POST", "/namespaces/a/pods", {{"metadata": {{"name": "web"}}}})
    if send("POST", "/Notes.json", "FriendlyName=tea")[0] != 201:
        sys.exit(send("DELETE", "/namespaces/{space}/pods/web")[0])
    """
    done = shop(source, "expect.outcome = 'failure'\nfault = { on = 'shop_test.post_notes', kind = 'status', status = 422 }")
    assert done.failed == failed, done.text


@pytest.mark.parametrize(("text", "said"), [
    ("request = 'GET /a', resource.id = 'name'", "has no `action`"),
    ("request = 'GET /a', resource.action = 'read'", "which item is meant"),
    ("request = 'GET /{a+}/b/**'", "only one part of a path"),
])
def test_keys_that_cannot_work(brownout, text, said):
    done = brownout("validate", brownout.write("s.toml", f"route.a.b = {{ {text} }}"))
    assert done.code == 2 and said in done.text, done.text
