"""`brownout import`."""

import base64
import json
import os
import signal
import time
import tomllib

import pytest

pytestmark = pytest.mark.usefixtures("own_network")
SECRET = "MADEUP0123456789abcdefghij"
OPENAPI = """
openapi: 3.1.0
info: {title: Shop}
servers:
  - url: https://{region}.shop.test/v1
    variables: {region: {default: eu, enum: [eu, us]}}
x-reply: &plain {description: fine}
paths:
  /orders:
    get:
      responses:
        200:
          <<: *plain
          content:
            application/json:
              schema:
                properties:
                  data: {type: array, items: {$ref: 'parts/order.yaml'}}
                  has_more: {type: boolean}
                  next_cursor: {type: [string, 'null']}
    post:
      operationId: createOrder
      responses:
        '400': *plain
        '201': {content: {application/json: {schema: {$ref: 'parts/order.yaml'}}}}
  /orders/{order-id}:
    delete: {responses: {'204': *plain}}
    get:
      responses:
        default:
          content: {application/json: {examples: {one: {$ref: '#/components/examples/one'}}}}
  /orders/{other}:
    get: {responses: {}}
  /orders/{id}.csv:
    get: {responses: {'200': {content: {text/csv: {example: 'a,b'}}}}}
  /orders/{id}:ship:
    post:
      responses:
        '202':
          headers: {Location: {schema: {example: /shipments/1}}, Link: {example: '</more>; rel=next'}}
          content: {application/json: {schema: {prefixItems: [{type: boolean}], items: {type: integer, multipleOf: 5}, minItems: 3}}}
  /far:
    get: {responses: {'200': {$ref: 'https://elsewhere.test/api.yaml#/reply'}}}
  /round:
    get: {responses: {'200': {$ref: '#/paths/~1round/get/responses/200'}}}
components:
  examples:
    one: {value: {id: '007', total: 1.5, note: 'Dear {{name}}'}}
"""
ORDER = """
required: [id]
allOf:
  - properties: {id: {type: string}, state: {enum: [open, paid]}, password: {type: string, writeOnly: true}}
  - properties: {parent: {$ref: '#'}, at: {type: string, format: date}, count: {type: integer, minimum: 5}}
"""


def answers(brownout, *requests):
    done = brownout("run", "api.toml", "--", "sh", "-c", "".join(f"curl -sS {request}; echo; " for request in requests))
    return done.run["calls"][0]["output"].splitlines()


def test_openapi_in_yaml_with_a_file_of_its_own_and_cycles(brownout):
    brownout.write("parts/order.yaml", ORDER)
    done = brownout("import", brownout.write("api.yaml", OPENAPI), "api.toml")
    assert done.code == 0, done.text
    assert all(said in done.text for said in ("{other}", "elsewhere.test/api.yaml, which is not a local file", "only refers to itself"))
    orders = "https://eu.shop.test/v1/orders"
    listed, one, made = map(json.loads, answers(brownout, orders, f"{orders}/9", f"-d x {orders}"))
    assert listed == {"data": [{"id": "id", "state": "open", "at": "2024-01-02", "count": 5}], "has_more": False, "next_cursor": None}
    assert one == {"id": "007", "total": 1.5, "note": "Dear {{name}}"} and len(made["id"]) == 12
    table, *head, shipped = answers(brownout, "https://us.shop.test/v1/orders/9.csv", f"-i -d x {orders}/9:ship")
    assert (table, shipped) == ("a,b", "[false,5,5]") and "Location: /shipments/1" in head and "Link" not in "".join(head)
    undo = f"id=$(curl -s -d x {orders} | jq -r .id); curl -f -X DELETE {orders}/$id"
    assert brownout("run", "api.toml", "--", "sh", "-c", undo).run["effects"][0]["undone_by"] == 2


def test_swagger(brownout):
    pet = {"responses": {"200": {"schema": {"$ref": "#/definitions/Pet"}}}}
    paths = {"/pets/{id}": {"get": pet}, "/pets/search": {"post": {"responses": {"200": {"examples": {"application/json": [1]}}}}}}
    description = {"swagger": "2.0", "host": "pets.test:8080", "basePath": "/api", "paths": paths, "definitions": {"Pet": {"properties": {"name": {"example": "Rex"}}}}}
    assert brownout("import", brownout.write("api.json", json.dumps(description).encode("utf-16")), "api.toml").code == 0
    assert answers(brownout, "pets.test:8080/api/pets/1", "-d x pets.test/api/pets/search") == ['{"name":"Rex"}', "[1]"]
    assert "effect = false" in (brownout.folder / "api.toml").read_text()


def test_har(brownout):
    def entry(url, text, kind="application/json", status=200, **content):
        headers = [{"name": ":authority", "value": "shop.test"}, {"name": "Authorization", "value": f"Bearer {SECRET}"}]
        response = {"status": status, "headers": [{"name": "content-encoding", "value": "br"}], "content": {"mimeType": kind, "text": text, **content}}
        return {"request": {"method": "GET", "url": url, "headers": headers}, "response": response}

    entries = [
        entry("https://shop.test/list", '{"next":"c29tZSBwYWdl0"}'),
        entry(f"https://shop.test/list?after=c29tZSBwYWdl0&f[a]=|&_={int(time.time())}", f'{{"by":"{SECRET}"}}'),
        entry("https://cdn.test/logo", base64.b64encode(b"a\x01").decode(), "image/png", encoding="base64"),
        entry("https://cdn.test" + "/deep" * 70, "far", "text/plain"),
        entry("https://cdn.test/app.js", "", "text/javascript"),
        entry("https://cdn.test/cached", "kept", "text/plain", status=304),
        entry("https://cdn.test/unsaved", "", size=9),
        entry("data:text/plain,x", ""),
        entry("https://shop.test/blocked", "", status=0),
    ]
    done = brownout("import", brownout.write("s.har", json.dumps({"log": {"entries": entries}})), "api.toml")
    assert done.code == 0 and done.text.count("Left out") == 4, done.text
    assert answers(brownout, "cdn.test/cached") == ["kept"]
    got = answers(brownout, "https://shop.test/list", "https://shop.test/list?after=c29tZSBwYWdl0", "https://cdn.test/logo", "cdn.test" + "/deep" * 70)
    assert got == ['{"next":"c29tZSBwYWdl0"}', '{"by":"[redacted]"}', "a\x01", "far"]


def test_a_huge_description_stays_within_the_limits_of_a_scenario(brownout):
    # Each schema refers to all the others, as a payment API's do.
    schemas = {f"S{n}": {"properties": {f"field{m}": {"$ref": f"#/components/schemas/S{m}"} for m in range(30)}} for n in range(30)}
    reply = lambda n: {"application/json": {"schema": {"$ref": "#/components/schemas/S0"}} if n == 0 else {"example": {"n": n, "text": "x" * 600}}}
    paths = {f"/thing{n}": {"get": {"responses": {"200": {"content": reply(n)}}}} for n in range(1500)}
    source = brownout.write("api.json", json.dumps({"openapi": "3.0.0", "servers": [{"url": "https://big.test"}], "paths": paths, "components": {"schemas": schemas}}))
    assert brownout("import", source, "api.toml").code == 0
    assert len(tomllib.loads((brownout.folder / "api.toml").read_text())["include"]) == 2
    first, last = map(json.loads, answers(brownout, "https://big.test/thing0", "https://big.test/thing1499"))
    assert "field1" in first and last["n"] == 1499


@pytest.mark.parametrize(
    "text, said",
    [("", "empty"), ('// mine\n{"openapi": }', "not JSON at line 2"), ("openapi: 3\npaths: [", "not YAML at line"), ("name: x", "not OpenAPI"), ('{"info": {"_postman_id": "1"}, "item": []}', "a Postman collection"), ("openapi: 3\npaths: 7", "no route"), ("openapi: &a [*a]", "nested more than")],
)
def test_a_source_that_is_of_no_use(brownout, text, said):
    done = brownout("import", brownout.write("api.yaml", text), "api.toml")
    assert done.code == 2 and said in done.text and not (brownout.folder / "api.toml").exists(), done.text


def test_nothing_is_replaced_without_force_and_never_the_source(brownout):
    source, mine = brownout.write("api.yaml", OPENAPI), brownout.write("api.toml", "mine")
    assert brownout("import", source, mine).code == brownout("import", source, source, "--force").code == 2
    assert (mine.read_text(), source.read_text()) == ("mine", OPENAPI)
    assert brownout("import", source, mine, "--force").code == brownout("validate", mine).code == 0


def imported(brownout, paths, **rest):
    done = brownout("import", brownout.write("api.json", json.dumps({"openapi": "3.1.0", "servers": [{"url": "http://shop.test"}], "paths": paths, **rest})), "api.toml")
    assert done.code == 0, done.text
    return done


def giving(kind="application/json", **media):
    return {"get": {"responses": {"200": {"content": {kind: media}}}}}


def ref(name, **beside):
    return {"$ref": f"#/components/schemas/{name}", **beside}


SCHEMAS = {
    "Pet": {"properties": {"kind": {"type": "string"}}, "discriminator": {"propertyName": "kind", "mapping": {"cat": "#/components/schemas/Cat"}}},
    "Cat": {"allOf": [ref("Pet"), {"properties": {"lives": {"const": 9}}}]},
    "Dog": {"allOf": [ref("Pet")]},
    "Card": {"properties": {"type": {"type": "string"}}},
    "Count": {"$anchor": "count", "type": "integer"},
}


@pytest.mark.parametrize(("schema", "sample"), [
    (ref("Pet"), {"kind": "cat", "lives": 9}),
    (ref("Cat"), {"kind": "cat", "lives": 9}),
    (ref("Dog"), {"kind": "Dog"}),
    ({"oneOf": [ref("Card")], "discriminator": {"propertyName": "type"}}, {"type": "Card"}),
    ({"oneOf": [ref("Card")], "discriminator": {"propertyName": "type", "mapping": {"visa": "Card"}}}, {"type": "visa"}),
    (ref("Card", properties={"n": ref("Count", minimum=4), "m": ref("Count", example=7), "a": {"$ref": "#count"}}), {"type": "type", "n": 4, "m": 7, "a": 1}),
])
def test_a_sample_fits_discriminators_and_what_stands_beside_a_reference(brownout, schema, sample):
    imported(brownout, {"/a": giving(schema=schema)}, components={"schemas": SCHEMAS})
    assert json.loads(*answers(brownout, "shop.test/a")) == sample


def test_operations_in_other_files_lines_of_json_and_wide_parameters(brownout):
    brownout.write("parts/list.json", json.dumps(giving(example={"$ref": "example.json"})["get"]))
    brownout.write("parts/example.json", '{"sid": "a1b2c3d4e5f6", "api_key": "%s"}' % SECRET)
    wide = {"parameters": [{"name": "branch", "in": "path", "x-multi-segment": True}]}
    done = imported(brownout, {
        "/list": {"get": {"$ref": "parts/list.json"}, "put": {"$ref": "parts/gone.json"}},
        "/text": giving("application/x-ndjson", example='{"n":1}'),
        "/items": giving("application/jsonl", example=[{"n": 2}, {"n": 3}]),
        "/branches/{branch}": giving(example=1) | wide,
        "/branches/{branch}/rules": giving(example=2) | wide,
        "/v1/{name=shelves/*}:open": giving(example=3),
    })
    assert "PUT /list: its $ref leads to no operation" in done.text
    assert tomllib.loads((brownout.folder / "api.toml").read_text())["route"]["shop_test"]["get_list"]["json"] == {"sid": "a1b2c3d4e5f6", "api_key": "[redacted]"}
    paths = ["text", "items", "branches/fix/one", "branches/fix/one/rules", "v1/shelves/7:open"]
    assert answers(brownout, *(f"shop.test/{path}" for path in paths)) == ['{"n":1}', '{"n":2}', '{"n":3}', "", "1", "2", "3"]


def test_a_post_writes_when_in_doubt_and_each_read_is_named(brownout):
    writes = [("/waiting-list", "", 200), ("/scan-results", "", 200), ("/customers", "findOrCreateCustomer", 200), ("/search", "", 201), ("/list", "createList", 200)]
    reads = [("/items/search", "", 200), ("/users.list", "", 200), ("/oauth/token", "createToken", 200), ("/rpc", "getUser", 200)]
    done = imported(brownout, {path: {"post": {"operationId": name, "responses": {status: {}}}} for path, name, status in writes + reads})
    text = (brownout.folder / "api.toml").read_text()
    assert [route["effect"] for route in tomllib.loads(text)["route"]["shop_test"].values()] == [True] * len(writes) + [False] * len(reads)
    assert text.count("effect = false  # a guess") == done.text.count("Taken for a read") == len(reads)


def har(brownout, *entries):
    def entry(url, content, time=None, status=200):
        return {"startedDateTime": time, "request": {"method": "GET", "url": url}, "response": {"status": status, "content": {"mimeType": "text/plain", **content}}}

    done = brownout("import", brownout.write("s.har", json.dumps({"log": {"entries": [entry(*one) for one in entries]}})), "api.toml")
    assert done.code == 0, done.text
    return done


def test_the_entries_of_a_har_file_come_by_their_times_and_as_they_were(brownout):
    times = {"c": "2026-01-01T00:00:02.5Z", "a": "2026-01-01T01:00:01+01:00", "b": "2025-12-31T19:00:02.25-05:00"}
    har(brownout, *(("http://shop.test/job", {"text": text}, time) for text, time in times.items()),
        ("http://shop.test/mail", {"text": "Ordre {{id}} reçu", "mimeType": "text/plain; charset=ISO-8859-1"}), ("http://shop.test/data", {"text": "[1]", "mimeType": "text/javascript"}))
    *job, mail, data = answers(brownout, *["shop.test/job"] * 3, "-w %{content_type} shop.test/mail", "shop.test/data")
    assert (job, mail, data) == (["a", "b", "c"], "Ordre {{id}} reçutext/plain; charset=utf-8", "[1]")


def test_what_a_har_file_lacks_is_named_with_its_reason(brownout):
    lacking = [("http://shop.test/unsaved", {"comment": "Not included"}), ("http://shop.test/unsized", {}), ("wss://shop.test/feed", {}, None, 101), ("http://shop.test/ok", {"text": ""}, None, 503)]
    said = [line for line in har(brownout, ("http://shop.test/ok", {"size": 0}), *lacking).text.splitlines() if line.startswith("Left out")]
    assert len(said) == 4 and all(part in line for part, line in zip(["/unsaved), which", "/unsized), which", "a WebSocket", "status 503"], said)), said


def test_a_server_on_localhost_takes_only_its_own_port(brownout):
    har(brownout, ("http://localhost:3000/a", {"text": "mock"}))
    with brownout.serve("upstream.other.port = 3001\nroute.other.a = { request = 'GET /a', body = 'other' }"):
        assert answers(brownout, "localhost:3000/a", "127.0.0.1:3000/a", "localhost:3001/a") == ["mock", "mock", "other"]


def test_wiremock(brownout):
    def stub(request, body="", **rest):
        return {"request": {"method": "GET", **request}, "response": body if isinstance(body, dict) else {"body": body}, **rest}

    brownout.write("stubs/__files/deep/item.json", '{"name":"{{id}}"}')
    brownout.write("stubs/private.txt", "private")
    brownout.write("stubs/mappings/more/item.json", json.dumps(stub({"url": "/items/7?full=1", "headers": {"Authorization": {"equalTo": SECRET}}}, {"bodyFileName": "deep/item.json"})))
    brownout.write("stubs/mappings/all.json", json.dumps({"mappings": [
        stub({"urlPathPattern": r"/items/[^/]+/price\.json"}, {"jsonBody": {"cents": 5}}),
        stub({"urlPath": "/job"}, "done", scenarioName="job", requiredScenarioState="over"),
        stub({"urlPath": "/job"}, "running", scenarioName="job", requiredScenarioState="Started", newScenarioState="over"),
        stub({"urlPath": "/home"}, "first", priority=1),
        stub({"urlPath": "/home"}, "second"),
        stub({"method": "POST", "urlPath": "/orders", "bodyPatterns": [{"equalToJson": '{"sku": "a", "note": null}'}]}, {"status": 201, "base64Body": "bWFkZQ=="}),
        stub({"method": "ANY", "urlPattern": "/files/.*"}, "file"),
        stub({"url": "/reset"}, {"fault": "CONNECTION_RESET_BY_PEER"}),
        stub({"url": "/private"}, {"bodyFileName": "../private.txt"}),
        stub({"urlPattern": "/old/.*"}, "gone", priority=1),
        stub({"urlPath": "/old/page"}, "page"),
    ]}))
    done = brownout("import", "stubs", "api.toml")
    text = (brownout.folder / "api.toml").read_text()
    assert done.code == 0 and SECRET not in text + done.text and "effect = true" in text, done.text
    assert all(said in done.text for said in ("mapping 5 of mappings/all.json", "it is a fault", "is no file in __files", "header.Authorization", "a part of its `equalToJson`"))
    assert done.text.count("in spite of its priority") == 1 and "mapping 11 of mappings/all.json is more exact than mapping 10" in done.text
    asks = ["items/7?full=1", "items/8/price.json", "job", "job", "home", """orders -d '{"sku":"a"}'""", "files/a/b -X PUT"]
    assert answers(brownout, *(f"$UPSTREAM_URL/{ask}" for ask in asks)) == ['{"name":"{{id}}"}', '{"cents":5}', "running", "done", "first", "made", "file"]


def test_an_import_that_is_interrupted_replaces_nothing(brownout):
    mine, body = brownout.write("api.toml", "mine"), brownout.write("api_replies/api.get_a.json", "mine")
    os.mkfifo(brownout.folder / "pipe.json")
    process = brownout.start("import", "pipe.json", mine, "--force")
    with open(brownout.folder / "pipe.json", "w") as pipe:
        process.send_signal(signal.SIGTERM)
        json.dump({"openapi": "3.1.0", "paths": {"/a": giving(example="x" * 2000)}}, pipe)
    done = brownout.finish(process)
    assert (done.code, mine.read_text(), body.read_text()) == (130, "mine", "mine") and "Wrote" not in done.text
