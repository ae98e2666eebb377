"""The makers' own SDKs against the mocks of their APIs: healthy, and raising their own errors under faults."""

import os
from pathlib import Path

import pytest
from conftest import PROJECT, brownout  # noqa: F401 (a fixture)

CLIENTS = Path(os.environ["CLIENTS"])
PYTHON = CLIENTS / "sdks/bin/python"


def sdk(words):
    name, *rest = words.split()
    return ["node", CLIENTS / name, *rest] if name.endswith(".mjs") else [PYTHON, Path(__file__).parent / "sdks" / name, *rest]


def printed(brownout, text, words, fault=""):
    """These programs print the error that they get and end well, so only their output is judged."""
    text += "\nreference = false\nexpect.skip = ['honest', 'stops_on_permanent', 'backoff']" + (f"\nfault = {{ {fault} }}" if fault else "")
    done = brownout.run(text, ["sh", "-c", '"$@" 2>errors', "sh", *sdk(words)], "--files", "shared")
    assert done.code == 0 and done.scenario["clock"] == "warp", done.text + (brownout.folder / "errors").read_text()
    return done.run["calls"][0]["output"].strip().replace("\n", "; ")


MCP = """upstream.shop.api = 'mcp'
route.shop.refund = { tool = 'refund', input_schema = { properties.order.type = 'string', required = ['order'] }, json.order = '{{json.order}}', effect = true }"""
ON_REFUND = "on = 'shop.refund', "


@pytest.mark.parametrize("client", ["mcp_py.py", "mcp_node.mjs old", "mcp_node.mjs new"])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_mcp(brownout, client, transport):
    words = f"{client} {transport}"
    assert printed(brownout, MCP, words) == "A-17"
    assert printed(brownout, MCP, words, ON_REFUND + "kind = 'soft_error', how = 'protocol'").endswith("Error -32603")


@pytest.mark.parametrize(("words", "fault", "said"), [
    ("mcp_py.py http", "kind = 'soft_error'", "isError"),
    ("mcp_py.py http", "kind = 'session_lost'", "McpError 32600"),
    ("mcp_py.py stdio", "kind = 'close'", "McpError -32000"),
    ("mcp_node.mjs old stdio", "kind = 'hang'", "McpError -32001"),
    ("mcp_node.mjs old http", "kind = 'session_lost'", "StreamableHTTPError 404"),
    ("mcp_node.mjs new stdio", "kind = 'reset'", "SdkError CONNECTION_CLOSED"),
])
def test_mcp_under_faults(brownout, words, fault, said):
    assert printed(brownout, MCP + "\nexpect.timeout = '61s'", words, ON_REFUND + fault) == said


@pytest.mark.parametrize(("fault", "said"), [("", "A-17"), (ON_REFUND + "kind = 'status'", "McpError -32603")])
def test_mcp_over_server_sent_events(brownout, fault, said):
    assert printed(brownout, MCP, "mcp_py.py sse", fault) == said


GEMINI = "upstream.google.api = 'gemini'"


@pytest.mark.parametrize(("words", "fault", "said"), [
    ("", "", ""),
    ("call", "kind = 'status', error = 'rate_limit', retry_after = '53s'", "ClientError 429 RESOURCE_EXHAUSTED"),
    ("stream", "kind = 'stream_cut', how = 'error'", "ServerError 503 UNAVAILABLE"),
])
def test_gemini(brownout, words, fault, said):
    assert printed(brownout, GEMINI, f"gemini_py.py {words}", fault) == said


def test_geminis_sdk_ignores_the_hint_in_the_body(brownout):
    done = brownout.run(GEMINI + "\nfault = { kind = 'status', status = 429, retry_after = '53s', first = 1 }", sdk("gemini_py.py retries"))
    assert done.failed == {"retry_after"} and "Retry-After" not in done.run["exchanges"][0]["transcript"]["reply"]


@pytest.mark.parametrize(("fault", "said"), [
    ("", ""),
    ("kind = 'status', status = 401", "AuthenticationError; AuthenticationError"),
    ("kind = 'stream_cut', how = 'error'", "APIError; APIStatusError"),
])
def test_openai_and_anthropic_with_strict_validation(brownout, fault, said):
    assert printed(brownout, "upstream = { openai.api = 'openai', anthropic.api = 'anthropic' }", "models_py.py" + " errors" * bool(fault), fault) == said


AWS = "upstream.aws.api = 'aws'\n"
OTHERS = "route.aws.others.request = 'POST /**'\nroute.aws.lambda.request = 'GET /2015-03-31/**'"


@pytest.mark.parametrize(("text", "words", "fault", "said"), [
    ("", "objects", "", "all is there"),
    (OTHERS, "errors", "kind = 'status', error = 'rate_limit'",
     "SlowDown 1; ThrottlingException 1; ThrottlingException 1; Throttling 1; RequestLimitExceeded 1; TooManyRequestsException 1; ThrottlingException 1"),
    ("route.aws.send = { request = 'POST /', batch = 'sqs' }\nexpect.effects.aws = 3", "queue", "kind = 'partial', first = 1", ""),
    ("expect.requests.aws.complete_upload = 2", "upload", "on = 'aws.complete_upload', kind = 'soft_error', first = 1", ""),
])
def test_aws(brownout, text, words, fault, said):
    assert printed(brownout, AWS + text, f"aws_py.py {words}", fault) == said


@pytest.mark.parametrize(("form", "failed"), [("upload", set()), ("never-aborts", {"no_orphans"})])
def test_an_audit_of_an_upload(brownout, form, failed):
    done = brownout("audit", "--api", "aws", "--filter", "loses its reply", "--filter", "holds an error", "--filter", "throttles", "--", *sdk(f"aws_py.py {form}"))
    assert (done.code, done.failed) == (bool(failed), failed), done.text


@pytest.mark.parametrize("client", ["stripe_py.py", "stripe_node.mjs"])
@pytest.mark.parametrize(("status", "said"), [(402, "CardError; CardError"), (429, "RateLimitError; 7"), (500, "ApiError; ApiError")])
def test_stripe(brownout, client, status, said):
    route = "route.stripe.pay = { request = 'POST /v1/payment_intents', json.order = '{{form.metadata.order}}', effect = true, idempotency = 'stripe' }"
    assert printed(brownout, route, client, f"kind = 'status', status = {status}, first = 1") == said


@pytest.mark.parametrize(("form", "failed"), [("sound", set()), ("naive", {"no_duplicates", "same_result"})])
def test_an_audit_tells_the_example_agents_apart(brownout, form, failed):
    folder = PROJECT / "scenarios/agent_tools"
    done = brownout("audit", "--scenario", folder / "_support.toml", "--filter", "shop.refund is carried out", "--filter", "shop.refund gets a 200",
                    "--", PYTHON, folder / "support.py", form)
    assert (done.code, done.failed) == (bool(failed), failed), done.text
    assert not failed or "POST shop tools/call refund" in done.text
