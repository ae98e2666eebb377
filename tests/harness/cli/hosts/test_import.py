"""`brownout import`."""

import base64
import json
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
    assert "effect" not in (brownout.folder / "api.toml").read_text()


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
    [("", "empty"), ('// mine\n{"openapi": }', "not JSON at line 2"), ("openapi: 3\npaths: [", "not YAML at line"), ("name: x", "not OpenAPI"), ("openapi: 3\npaths: 7", "no route"), ("openapi: &a [*a]", "nested more than")],
)
def test_a_source_that_is_of_no_use(brownout, text, said):
    done = brownout("import", brownout.write("api.yaml", text), "api.toml")
    assert done.code == 2 and said in done.text and not (brownout.folder / "api.toml").exists(), done.text


def test_nothing_is_replaced_without_force_and_never_the_source(brownout):
    source, mine = brownout.write("api.yaml", OPENAPI), brownout.write("api.toml", "mine")
    assert brownout("import", source, mine).code == brownout("import", source, source, "--force").code == 2
    assert (mine.read_text(), source.read_text()) == ("mine", OPENAPI)
    assert brownout("import", source, mine, "--force").code == brownout("validate", mine).code == 0
