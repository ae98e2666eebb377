"""The rules of MCP's sessions, and the requests that come within others: batches, the older transport, and Realtime."""

import json
import urllib.error
import urllib.request

import pytest
from conftest import python

MCP = """
upstream.shop.api = "mcp"
route.shop.refund = { tool = "refund", input_schema = { properties.order = { type = "string", pattern = "^A(-|[0-9])+$" }, required = ["order"] }, json.order = "{{json.order}}", effect = true }
"""


def rpc(method, number=1, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def refund(order, number=1):
    return rpc("tools/call", number, name="refund", arguments={"order": order})


def send(url, body, headers={}, method="POST"):
    try:
        reply = urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers, method=method), timeout=60)
    except urllib.error.HTTPError as error:
        reply = error
    return reply.status, json.loads(reply.read() or "null"), reply.headers


def session_at(url, version):
    return {"Mcp-Session-Id": send(url, rpc("initialize", protocolVersion=version))[2]["Mcp-Session-Id"]}


def test_sessions_versions_and_arguments(brownout):
    with brownout.serve(MCP, "--quiet") as served:
        url = served["upstreams"]["shop"]
        new, old = session_at(url, "2025-11-25"), session_at(url, "2025-06-18")
        headers = [{}, {"Mcp-Session-Id": "made-up"}, {**new, "MCP-Protocol-Version": "2099-01-01"}, {**new, "MCP-Protocol-Version": "2025-11-25"}]
        assert [send(url, refund("A-17"), one)[0] for one in headers] == [400, 404, 400, 200]
        assert send(url, refund(17), new)[1]["result"]["isError"] and send(url, refund("B"), old)[1]["error"]["code"] == -32602
        assert send(url, refund("A" + "7" * 500_000), new)[0] == 200
        assert send(url, [refund("A-1")], old)[0] == 400
        assert [send(url, None, new, "DELETE")[0], send(url, refund("A-17"), new)[0]] == [200, 404]

        def without_session(method, version, **headers):
            status, body, _ = send(url, rpc(method, _meta={"io.modelcontextprotocol/protocolVersion": version}), {name.replace("_", "-"): value for name, value in headers.items()})
            return status, body.get("error", {}).get("code")

        assert without_session("tools/list", "2026-07-28", Mcp_Method="tools/list") == (200, None)
        assert without_session("server/discover", "2099-01-01") == (400, -32022)
        assert without_session("no/such", "2026-07-28") == (404, -32601)
        assert without_session("tools/list", "2026-07-28", Mcp_Method="tools/call") == (400, -32020)
    assert len(served["done"].run["effects"]) == 2


def test_each_message_of_a_batch_is_an_exchange(brownout):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    with brownout.serve(MCP + "fault = { on = 'shop.refund', kind = 'status', nth = 4 }", "--quiet") as served:
        url = served["upstreams"]["shop"]
        session = session_at(url, "2025-03-26")
        batch = [refund("A-1", 1), notification, rpc("ping", 2), refund("A-2", 3)]
        status, replies, _ = send(url, batch, session)
        assert status == 200 and [(reply["id"], reply["result"].get("structuredContent")) for reply in replies] == [(1, {"order": "A-1"}), (2, None), (3, {"order": "A-2"})]
        assert [send(url, one, session)[0] for one in ([notification], [], [[]], batch)] == [202, 400, 400, 503]
    run = served["done"].run
    assert len(run["effects"]) == 3 and [(one["status"], one["failed"]) for one in run["exchanges"][1:]] == [(200, False), (200, False), (None, True), (503, True)]


@pytest.mark.parametrize(("fault", "said"), [("kind = 'delay', delay = '1m'", "A-17"), ("kind = 'status'", "-32603"), ("kind = 'reset'", "ended")])
def test_the_transport_with_server_sent_events(brownout, fault, said):
    done = brownout.run(MCP + f"fault = {{ {fault} }}", python(f"""
    import http.client, json, urllib.request
    stream = urllib.request.urlopen(urllib.request.Request(os.environ["SHOP_URL"] + "/sse", headers={{"Accept": "text/event-stream"}}))
    data = (line[6:].decode().strip() for line in stream if line.startswith(b"data: "))
    assert urllib.request.urlopen(os.environ["SHOP_URL"] + next(data), {json.dumps(refund("A-17")).encode()}).status == 202
    print(next(data, "ended"))
    """))
    assert said in done.run["calls"][0]["output"] and done.scenario["clock"] == "warp", done.text


REALTIME = """
    import asyncio, json, random, websockets
    async def converse():
        async with websockets.connect(os.environ["OPENAI_BASE_URL"].replace("http", "ws") + "/realtime?model=m", close_timeout=1) as session:
            await session.send(json.dumps({"type": "conversation.item.create", "item": {"type": "message", "role": "user"}}))
            await session.send(json.dumps({"type": "response.create", "response": {"output_modalities": ["text"]}}))
            text = ""
            while (event := json.loads(await asyncio.wait_for(session.recv(), 30)))["type"] != "response.done":
                text += event.get("delta", "")
            if event["response"]["status"] != "completed" and CHECKS:
                sys.exit(str(event["response"]["status_details"]))
            return text
    print(asyncio.run(converse()))
"""


@pytest.mark.parametrize(("checks", "failed"), [(True, set()), (False, {"honest", "same_result"})])
def test_an_audit_of_a_realtime_client(brownout, checks, failed):
    done = brownout("audit", "--api", "openai", "--filter", "POST upstream.realtime", "--filter", "midway", "--filter", "between two", "--", *python(REALTIME.replace("CHECKS", str(checks))))
    # It retries nothing.
    assert done.failed - {"outcome"} == failed and set(done.verdicts.values()) == {"pass", "fail"}, done.text
    assert {"POST upstream.realtime gets an answer that is cut by its length", "POST upstream.realtime is carried out but never answered"} <= done.verdicts.keys()
