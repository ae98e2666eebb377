"""MCP servers and models that react, met by small clients of their own. tests/clients has the makers' SDKs."""

import http.client
import json
import random
import subprocess

import pytest
from conftest import python

POST = """
    import json, subprocess, urllib.request
    def post(url, body, headers={}, timeout=10):
        return urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json", **headers}), timeout=timeout)
"""
MCP = """
upstream.shop.api = "mcp"
route.shop.refund = { tool = "refund", json.order = "{{json.order}}", effect = true, idempotency = "key" }
route.shop.large = { tool = "refund", match.json.order = "large", status = 422, body = "too large" }
"""
RPC = POST + """
    sent, session = 0, {}
    def rpc(method, **params):
        global sent
        sent += 1
        reply = post(os.environ["SHOP_URL"], {"jsonrpc": "2.0", "id": sent, "method": method, "params": params}, session)
        session.update({name: value for name, value in reply.headers.items() if name == "Mcp-Session-Id"})
        answer = json.load(reply)
        assert answer["id"] == sent
        return answer
    rpc("initialize", protocolVersion="2025-11-25")
"""


@pytest.mark.parametrize(("key", "failed"), [("'idempotency_key': 'one'", set()), ("", {"no_duplicates", "same_result"})])
def test_a_refund_that_is_sent_again_after_a_timeout(brownout, key, failed):
    done = brownout.run(MCP + "fault = { on = 'shop.refund', kind = 'hang', commit = true, first = 1 }", python(RPC + f"""
    for _ in range(2):
        try:
            print(rpc("tools/call", name="refund", arguments={{"order": "A-17", {key}}})["result"]["structuredContent"])
            break
        except OSError:
            time.sleep(1)
    """))
    assert done.failed == failed and done.run["calls"][0]["output"] == "{'order': 'A-17'}\n", done.text
    assert key or "tools/call refund on shop took effect twice" in done.text


@pytest.mark.parametrize(("recovery", "failed"), [("session.clear(); rpc('initialize')", set()), ("time.sleep(1)", {"outcome", "stops_on_permanent"})])
def test_a_session_that_is_lost(brownout, recovery, failed):
    done = brownout.run(MCP + "fault = { kind = 'session_lost', first = 2 }", python(RPC + f"""
    for _ in range(3):
        try:
            rpc("tools/call", name="refund", arguments={{"order": "A-17"}})
            sys.exit()
        except OSError:
            {recovery}
    sys.exit(1)
    """))
    assert (done.failed, len(done.run["effects"])) == (failed, 0 if failed else 1), done.text


def test_what_a_server_says_of_tools(brownout):
    done = brownout.run(MCP, python(RPC + """
    assert [tool["name"] for tool in rpc("tools/list")["result"]["tools"]] == ["refund"]
    assert rpc("tools/call", name="refund", arguments={"order": "large"})["result"]["isError"]
    assert rpc("tools/call", name="unknown")["error"]["code"] == -32602
    assert rpc("prompts/list")["error"]["code"] == -32601
    assert rpc("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "2026-07-28"})["result"].keys() >= {"resultType", "ttlMs", "cacheScope"}
    """))
    assert done.code == 0 and done.run["effects"] == [] and "tools/call unknown matched no route" in done.text, done.text


CALL = json.dumps({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "refund", "arguments": {"order": "A-17"}}})


@pytest.mark.parametrize(("fault", "said"), [("kind = 'delay', delay = '1m'", "A-17"), ("kind = 'status', retry_after = '1m'", "-32603"), ("kind = 'close'", "exit 1")])
def test_stdio_needs_no_environment(brownout, fault, said):
    done = brownout.run(MCP + f"fault = {{ {fault} }}", ["sh", "-c", 'echo "$0" | env -i "$SHOP_COMMAND" || echo exit $?', CALL])
    assert said in done.run["calls"][0]["output"] and done.scenario["clock"] == "warp" and not done.scenario["warnings"] and done.run["exchanges"][0]["retry_at_ms"] is None, done.text


def test_stdio_under_serve(brownout):
    with brownout.serve(MCP) as served:
        answer = subprocess.run([served["commands"]["shop"]], input=CALL, capture_output=True, text=True, env={}, timeout=60, check=True).stdout
    assert json.loads(answer)["result"]["structuredContent"] == {"order": "A-17"}


AGENT = POST + """
    tools = [{"type": "function", "function": {"name": name, "parameters": {"properties": {"order": {"type": "integer", "minimum": 7}}}}} for name in ("look", "refund")]
    def converse():
        messages = [{"role": "user", "content": "hi"}]
        while True:
            messages.append(json.load(post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"model": "m", "messages": messages, "tools": tools}))["choices"][0]["message"])
            if not messages[-1].get("tool_calls"):
                return messages[-1]["content"]
            call = messages[-1]["tool_calls"][0]["function"]
            post(f"{url}/{call['name']}", json.loads(call["arguments"])).read()
            messages.append({"role": "tool", "tool_call_id": messages[-1]["tool_calls"][0]["id"], "content": "ok"})
"""


def test_an_audit_reaches_the_tools_of_an_agent_that_starts_over(brownout):
    source = AGENT + "    for _ in range(2):\n        try:\n            print(converse())\n            break\n        except OSError:\n            time.sleep(1)\n    else:\n        sys.exit(1)"
    done = brownout("audit", "--api", "openai", "--filter", "upstream.chat #3 gets a 503", "--", *python(source))
    assert "no_duplicates" in done.failed and done.results["coverage"]["guessed_writes"] == ["POST /look", "POST /refund"], done.text


@pytest.mark.parametrize(("by", "paths"), [("conversation", ["/refund", "/refund"]), ("attempt", ["/refund"])])
def test_a_scripts_turn(brownout, by, paths):
    done = brownout.run(f"""
        upstream.upstream.api = "openai"
        route.upstream.chat = {{ replies_by = "{by}", replies = [{{ tool = "refund" }}, {{ text = "done" }}] }}
        route.upstream.refund.request = "POST /refund"
    """, python(AGENT + "    assert converse() == converse() == 'done'"))
    assert done.code == 0 and [one["path"] for one in done.run["exchanges"] if one["route"] == "upstream.refund"] == paths, done.text


@pytest.mark.parametrize(("wait", "failed"), [("54", set()), ("1", {"retry_after"})])
def test_geminis_hint_and_a_call_that_is_no_write(brownout, wait, failed):
    call = ["curl", "-fsS", "-d", '{"contents":[]}', "{{upstream.url}}/v1beta/models/m:generateContent"]
    retried = ["sh", "-c", f'"$@" || {{ sleep {wait}; "$@"; }}', "sh", *call]
    assert brownout.run("upstream.upstream.api = 'gemini'\nfault = { kind = 'status', status = 429, retry_after = '53s', first = 1 }", retried).failed == failed
    assert brownout.run("fault = { kind = 'reset', commit = true, first = 1 }", retried).run["effects"] == []


def test_inherited_variables_lead_no_sdk_elsewhere(brownout):
    names = ["OPENAI_API_BASE", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE", "GOOGLE_GENAI_USE_VERTEXAI", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE"]
    text = "upstream = { a.api = 'openai', b.api = 'anthropic', c.api = 'gemini', d.api = 'aws' }"
    command = ["sh", "-c", "curl -fsS -d '{}' $ANTHROPIC_BASE_URL/messages && ! env | grep gateway.test"]
    done = brownout.run(text, command, env=dict.fromkeys(names, "https://gateway.test"))
    assert done.code == 0 and done.run["exchanges"][0]["route"] == "b.messages", done.text


def test_a_users_own_route_goes_before_a_ready_one(brownout):
    text = "upstream.a.api = 'openai'\nroute.a.mine = { request = 'GET /v1/models', body = 'mine' }\nroute.a.count_tokens = { request = 'GET /count' }"
    done = brownout.run(text, ["curl", "-fsS", "{{a.url}}/v1/models", "{{a.url}}/count"])
    assert done.run["calls"][0]["output"].startswith('mine{"ok":true'), done.text


SCHEMA = {"type": "object", "$defs": {"a": {"$ref": "#/$defs/a"}}, "required": ["b"],
          "properties": {"a": {"$ref": "#/$defs/a"}, "b": {"type": "string", "pattern": "^(a|[^b-]{2,}\\d)+$"}, "c": {"type": "array", "minItems": 2, "uniqueItems": True}}}
REQUESTS = [
    ("openai", "/v1/chat/completions", {"messages": [{"role": "assistant", "tool_calls": [{"function": {"name": "a"}}]}], "tools": [{"type": "function", "function": {"name": "b", "parameters": SCHEMA}}]}),
    ("openai", "/v1/responses", {"input": [{"type": "function_call"}], "previous_response_id": "t9", "text": {"format": {"schema": SCHEMA}}, "stream": True}),
    ("anthropic", "/v1/messages", {"messages": [{"content": [{"type": "tool_use"}]}], "tools": [{"name": "a", "input_schema": SCHEMA}], "tool_choice": {"type": "any"}}),
    ("gemini", "/v1beta/models/m:streamGenerateContent", {"contents": [{"parts": [{}]}], "tools": [{"functionDeclarations": [{"name": "a", "parameters": SCHEMA}]}]}),
    ("gemini", "/v1beta/models/m:batchEmbedContents", {"requests": [{"content": {}, "outputDimensionality": 2}]}),
    ("bedrock", "/model/m/converse-stream", {"messages": [{"content": [{"toolUse": {"input": {}}}]}, {"content": [{"toolResult": {}}]}], "toolConfig": {"tools": [{"toolSpec": {"name": "a", "inputSchema": {"json": SCHEMA}}}]}}),
    ("ollama", "/api/chat", {"messages": [{"role": "assistant", "tool_calls": [{"function": {"name": "b"}}]}], "tools": [{"type": "function", "function": {"name": "b", "parameters": SCHEMA}}]}),
    ("mcp", "/", json.loads(CALL)),
    ("mcp", "/", [json.loads(CALL), {"jsonrpc": "2.0", "id": 1, "method": "initialize"}]),
    ("aws", "/", {"Entries": [{"Id": "1", "MessageBody": "a"}]}),
]


def mangled(value, chance):
    if chance.random() < 0.08:
        return chance.choice([None, True, -1e300, 2**63, "", "(((" * 99, [], [[]], {}])
    if isinstance(value, dict):
        return {key: mangled(inner, chance) for key, inner in value.items()}
    return [mangled(inner, chance) for inner in value] if isinstance(value, list) else value


def test_requests_of_any_shape_get_an_answer(brownout):
    chance = random.Random(1)
    text = "".join(f"upstream.{api}.api = '{api}'\n" for api in {api for api, *_ in REQUESTS})
    text += "route.aws.send = { request = 'POST /', batch = 'sqs' }\nfault = [{ kind = 'soft_error', every = 5 }, { kind = 'partial', every = 2 }"
    text += "".join(f", {{ kind = 'model', how = '{how}', probability = 0.2 }}" for how in ("length", "bad_arguments", "repeat_call", "never_stops")) + "]"
    with brownout.serve(text, "--quiet") as served:
        for api, path, body in REQUESTS:
            connection = http.client.HTTPConnection(served["upstreams"][api].removeprefix("http://"), timeout=60)
            for _ in range(60):
                connection.request("POST", path, json.dumps(mangled(body, chance)))
                reply = connection.getresponse()
                assert reply.status in (200, 202, 400, 404) and (reply.read() or reply.status == 202)
