"""every_resource.py DESCRIPTION URL: takes each resource of an OpenAPI description through create, read, page and delete.

It knows only the description, as any client does. It prints what went wrong, and then how many resources it tried.
"""

import http.client
import json
import re
import sys
import urllib.parse

with open(sys.argv[1], "rb") as file:
    DESCRIPTION = json.load(file)
CONNECTION = http.client.HTTPConnection(urllib.parse.urlsplit(sys.argv[2]).netloc)
PAGE_SIZES = ("per_page", "limit", "PageSize", "page_size")


def resolved(part):
    while "$ref" in part:
        reference, part = part["$ref"], DESCRIPTION
        for step in urllib.parse.unquote(reference).split("/")[1:]:
            part = part[int(step) if isinstance(part, list) else step.replace("~1", "/").replace("~0", "~")]
    return part


def properties(schema):
    schema = resolved(schema)
    found = dict(schema.get("properties", {}))
    for part in [*schema.get("allOf", []), *schema.get("oneOf", [])[:1], *schema.get("anyOf", [])[:1]]:
        found |= properties(part)
    return found


def schema_of(message):
    return next(iter(resolved(message).get("content", {}).values()), {}).get("schema", {})


def send(method, target, body=None):
    CONNECTION.request(method, target, body and json.dumps(body), {"Content-Type": "application/json"})
    reply = CONNECTION.getresponse()
    text = reply.read()
    return reply.status, json.loads(text) if text and "json" in reply.getheader("Content-Type", "") else None, reply


def bare(name):
    return re.sub(r"[^a-z]", "", name.lower())


def id_in(thing, parameter):
    """By the parameter's name, or its last word, as issue_number is `number`."""
    words = {"username": "login", "repo": "name"}.get(parameter, parameter).split("_")
    endings = ["_".join(words[start:]) for start in range(len(words) if words[-1] in ("id", "name", "number", "slug", "sha") else 1)]
    names = [*endings, "id", "uuid", "sid", "name", "ip"]
    inner = [value for name, value in thing.items() if isinstance(value, dict) and name not in ("links", "meta") and "url" not in thing]
    for owner in [thing, *([thing["metadata"]] if "kind" in thing and "metadata" in thing else inner[:1])]:
        fields = {bare(name): value for name, value in owner.items() if type(value) in (str, int)}
        if found := [fields[bare(name)] for name in names if bare(name) in fields]:
            return str(found[0])
    return None


def following(target, body, reply, last_id):
    """The next page, in whichever way the reply leads to it."""
    envelope = body if isinstance(body, dict) else {}
    link = envelope.get("next_page_uri") or envelope.get("links", {}).get("pages", {}).get("next")
    first = target.partition("&")[0]
    if token := envelope.get("metadata", {}).get("continue"):
        return f"{first}&continue={urllib.parse.quote(token)}"
    if envelope.get("has_more") and envelope.get("object") == "list":
        return f"{first}&starting_after={last_id}"
    link = link or re.match(r"<([^>]*)>|", reply.getheader("Link", ""))[1]
    return link and urllib.parse.urlsplit(link)._replace(scheme="", netloc="").geturl()


def listed(path, operation, parameter):
    names = [resolved(one)["name"] for one in operation.get("parameters", [])]
    size = next((name for name in PAGE_SIZES if name in names), None)
    target, ids = f"{path}?{size}=2" if size else path, []
    for _ in range(50):
        status, body, reply = send("GET", target)
        assert status == 200, f"a page got {status}"
        items = body if isinstance(body, list) else max((value for value in body.values() if isinstance(value, list)), key=len)
        assert not size or len(items) <= 2, "a page is too long"
        ids += [id_in(item, parameter) if isinstance(item, dict) else str(item) for item in items]
        if not (target := following(target, body, reply, ids[-1] if ids else "")):
            return ids
    raise AssertionError("the pages never end")


def create(collection, item, paths, parameter, number):
    """Gives the id. None if neither side names one, as when a POST adds many things at once."""
    name = f"made{number}" if not parameter.endswith("_id") else str(7000 + number)
    if "post" not in collection:
        status, _, _ = send("PUT", paths[1].replace("{}", name), {"note": name})
        assert status < 300, f"a PUT got {status}"
        return name
    fields = properties(schema_of(collection["post"].get("requestBody", {})))
    sent = {"metadata": {"name": name}} if "apiVersion" in fields else {key: name for key in fields if key == "name" or (key == parameter and key.endswith(("_id", "_name")))}
    status, body, _ = send("POST", paths[0], sent or {"note": name})
    assert status < 300, f"a POST got {status}"
    return id_in(body, parameter) if body and isinstance(body, dict) else sent.get("name")


def try_resource(collection, item, paths, parameter):
    ids = [create(collection, item, paths, parameter, number) for number in range(3)]
    if None in ids:
        return False
    assert len(set(ids)) == 3, f"the ids are {ids}"
    targets = [paths[1].replace("{}", urllib.parse.quote(one)) for one in ids]
    for one, target in zip(ids, targets) if "get" in item else []:
        status, body, _ = send("GET", target)
        assert status < 300 and (not body or id_in(body, parameter) in (one, None)), f"reading {one} gave {status}, {body and id_in(body, parameter)}"
    lists = "get" in collection and "array" in [resolved(part).get("type") for part in parts_of_reply(collection["get"])]
    if lists:
        seen = listed(paths[0], collection["get"], parameter)
        assert [seen.count(one) for one in ids] == [1, 1, 1], f"{ids} are listed as {seen}"
    if "delete" in item:
        assert send("DELETE", targets[1])[0] < 300, "it cannot be deleted"
        assert send("DELETE", paths[1].replace("{}", "424242"))[0] < 300, "what was there before cannot be deleted"
        assert send("DELETE", targets[1])[0] == 404 and ("get" not in item or send("GET", targets[1])[0] == 404), "it is still there"
        assert not lists or listed(paths[0], collection["get"], parameter) == [one for one in seen if one != ids[1]], "it is still listed"
    return True


def parts_of_reply(operation):
    schema = schema_of(operation["responses"].get("200", {}))
    return [resolved(schema), *properties(schema).values()]


def shape(path):
    return re.sub(r"\{[^}]*\}", "{}", path.removesuffix(".json"))


def main():
    by_shape = {shape(path): path for path in DESCRIPTION["paths"]}
    tried, wrong = 0, 0
    for number, (path, item) in enumerate(DESCRIPTION["paths"].items()):
        parent = by_shape.get(shape(path)[:-3], "")
        collection = DESCRIPTION["paths"].get(parent, {})
        if not shape(path).endswith("/{}") or not ("post" in collection or "put" in item):
            continue
        start, _, rest = path.rpartition("{")
        parameter, _, ending = rest.partition("}")
        paths = [re.sub(r"\{\w[^}]*\}", f"p{number}", text) for text in (parent, start + "{}" + ending)]
        try:
            tried += try_resource(collection, item, paths, parameter)
        except AssertionError as error:
            wrong += 1
            print(f"{path}: {error}")
    print(f"{tried} resources")
    return wrong > 0


sys.exit(main())
