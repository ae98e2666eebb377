"""Models that misbehave, fallbacks that need no file, and budgets."""

import json
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from conftest import python

AGENT = [sys.executable, "-S", Path(__file__).parent / "agent.py"]


def problems(done):
    return {(problem["title"], problem["check"]) for problem in done.results["problems"]}


@pytest.mark.parametrize("form", ["", "continues forces-answer", "asks-again", "no-key stops-at-error"])
def test_sound_agents(brownout, form):
    done = brownout("audit", "--api", "openai", "--tag", "model", "--", *AGENT, *form.split())
    assert done.code == 0 and len(done.verdicts) >= 15, done.text


@pytest.mark.parametrize(("form", "scenarios", "title", "check"), [
    ("takes-cut", "#2 gets an answer that is cut by its length", "Takes an unfinished answer for a whole one", "honest"),
    ("takes-cut", "#2 gets an answer that is cut by a filter", "Takes an unfinished answer for a whole one", "honest"),
    ("asks-again takes-cut-at-last", "Every final answer", "Takes an unfinished answer for a whole one", "honest"),
    ("dies-later", "do not parse", "Gives up on a tool call that it cannot run", "outcome"),
    ("/other/refunds", "POST /refunds commits and loses its reply every time", "Refunds twice when it falls back", "no_duplicates"),
    ("trusts-calls", "do not parse", "Gives up on a tool call that it cannot run", "outcome"),
    ("trusts-calls", "gets a call of an unknown tool", "Gives up on a tool call that it cannot run", "outcome"),
    ("runs-bad-calls", "do not fit", "Runs a tool call that is broken", "same_result"),
    ("drops-errors", "POST /refunds gets a 503", "Breaks the conversation after a fault", "conversation"),
    ("key-from-call-id", "calls its tool again", "Refunds twice when the model calls a tool again", "no_duplicates"),
    ("no-key", "calls its tool again", "Refunds twice when the model calls a tool again", "no_duplicates"),
    ("quiet-at-limit", "never stops", "Claims success at its limit of turns", "honest"),
    ("no-turn-limit", "never stops", "Asks the model again without end", "finishes"),
    ("no-turn-limit asks-again", "Every answer is cut", "Asks the model again without end", "finishes"),
])
def test_each_defect_is_one_problem(brownout, form, scenarios, title, check):
    done = brownout("audit", "--api", "openai", "--filter", scenarios, "--", *AGENT, *form.split())
    assert problems(done) == {(title, check)}, done.text


@pytest.mark.parametrize(("form", "scenario", "verdict"), [
    ("meters", "upstream.chat #1 gets arguments that do not fit", "pass"),
    ("/other/refunds", "POST /refunds gets a 503 every time", "pass"),
    ("/errors", "POST /refunds gets a 503 every time", "inconclusive"),
])
def test_further_writes(brownout, form, scenario, verdict):
    done = brownout("audit", "--api", "mcp", "--api", "openai", "--filter", scenario, "--", *AGENT, form)
    assert done.verdicts == {scenario: verdict}, done.text


def test_explore_finds_the_second_refund(brownout):
    brownout.write("s.toml", """
        upstream.upstream.api = "openai"
        route.upstream.refund = { request = "POST /refunds", effect = true, idempotency = "key" }
    """)
    done = brownout("explore", "s.toml", "--max-runs", "400", "--", *AGENT, "key-from-call-id")
    assert problems(done) == {("Refunds twice when the model calls a tool again", "no_duplicates")}, done.text


SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
FUNCTION = {"name": "refund", "parameters": SCHEMA}
HI = {"role": "user", "content": "Hi"}
# For each: its API, its paths, its tools, the key of its conversation, and in that a prompt, a call and a result.
DIALECTS = {
    "chat": ("openai", "/v1/chat/completions", "", {"tools": [{"type": "function", "function": FUNCTION}]}, "messages", HI,
             {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "refund", "arguments": '{"order":"A-17"}'}}]}, {"role": "tool", "tool_call_id": "c"}),
    "responses": ("openai", "/openai/v1/responses", "", {"tools": [{"type": "function", **FUNCTION}]}, "input", HI,
                  {"type": "function_call", "call_id": "c", "name": "refund", "arguments": '{"order":"A-17"}'}, {"type": "function_call_output", "call_id": "c"}),
    "anthropic": ("anthropic", "/v1/messages", "", {"tools": [{"name": "refund", "input_schema": SCHEMA}]}, "messages", HI,
                  {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "refund", "input": {"order": "A-17"}}]},
                  {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c"}]}),
    "gemini": ("gemini", "/v1beta/models/m:generateContent", "/v1beta/models/m:streamGenerateContent?alt=sse", {"tools": [{"functionDeclarations": [FUNCTION]}]}, "contents",
               {"role": "user", "parts": [{"text": "Hi"}]}, {"role": "model", "parts": [{"functionCall": {"name": "refund", "args": {"order": "A-17"}}}]},
               {"role": "user", "parts": [{"functionResponse": {"name": "refund"}}]}),
    "bedrock": ("bedrock", "/model/m/converse", "/model/m/converse-stream", {"toolConfig": {"tools": [{"toolSpec": {"name": "refund", "inputSchema": {"json": SCHEMA}}}]}},
                "messages", {"role": "user", "content": [{"text": "Hi"}]},
                {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "refund", "input": {"order": "A-17"}}}]},
                {"role": "user", "content": [{"toolResult": {"toolUseId": "c"}}]}),
    "ollama": ("ollama", "/api/chat", "", {"tools": [{"type": "function", "function": FUNCTION}]}, "messages", HI,
               {"role": "assistant", "tool_calls": [{"function": {"name": "refund", "arguments": {"order": "A-17"}}}]}, {"role": "tool"}),
}
UPSTREAMS = "".join(f"upstream.{name}.api = '{api}'\n" for name, (api, *_) in DIALECTS.items())


def ask(served, dialect, items, streams=False, **more):
    """`items` has a letter for each: a prompt, a call, or a result."""
    _, path, stream_path, tools, key, *samples = DIALECTS[dialect]
    body = {"model": "m", "stream": streams, **tools, key: [samples["pcr".index(item)] for item in items], **more}
    try:
        return 200, urllib.request.urlopen(served["upstreams"][dialect] + (streams and stream_path or path), json.dumps(body).encode(), timeout=60).read().decode("latin-1")
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


@pytest.mark.parametrize(("how", "items", "has", "lacks"), [
    ("length", "pcr", ['"length"', "max_output_tokens", "max_tokens", "MAX_TOKENS", "max_tokens", '"length"'], "world"),
    ("content_filter", "pcr", ["content_filter", "content_filter", "refusal", "SAFETY", "content_filtered", None], "world"),
    ("bad_arguments", "p", ["refund"] * 6, ':"order"'),
    ("unknown_tool", "pcr", ["no_such_tool"] * 6, "Hello"),
    ("repeat_call", "pcr", ["A-17"] * 6, "Hello"),
    ("never_stops", "pcrcr", ["A-17"] * 6, "Hello"),
])
def test_every_provider_misbehaves_in_its_own_words(brownout, how, items, has, lacks):
    with brownout.serve(UPSTREAMS + f"fault = {{ kind = 'model', how = '{how}' }}", "--quiet") as served:
        for dialect, word in zip(DIALECTS, has, strict=True):
            for streams in (False, True):
                status, text = ask(served, dialect, items, streams)
                text = text.replace("\\", "")
                assert status == 200 and (word in text and lacks not in text if word else lacks in text), (dialect, streams, text)


def test_calls_and_results_must_pair_up(brownout):
    with brownout.serve(UPSTREAMS, "--quiet") as served:
        for dialect in DIALECTS:
            refused = 200 if dialect == "ollama" else 400
            assert [ask(served, dialect, items)[0] for items in ("pcr", "pcrp", "pcp", "pc", "pr", "pcrr")] == [200, 200, *[refused] * 4], dialect
            assert ask(served, dialect, "pcpr")[0] == (200 if dialect == "responses" else refused), dialect
        assert "Hello world" in ask(served, "ollama", "pr")[1]


def test_a_conversation_that_the_server_keeps(brownout):
    with brownout.serve(UPSTREAMS + "fault = { kind = 'model', how = 'bad_arguments', first = 1 }", "--quiet") as served:
        said = []
        more = {}
        for _ in range(3):
            reply = json.loads(ask(served, "responses", "p", **more)[1])
            said.append(reply["output"][0].get("arguments"))
            assert ask(served, "responses", "p", previous_response_id=reply["id"])[0] == (400 if said[-1] else 200)
            more = {"previous_response_id": reply["id"], "input": [{"type": "function_call_output", "call_id": reply["output"][0].get("call_id")}]}
    assert said == ['{"order":', '{"order":"order"}', None]


def test_several_tools_in_one_turn(brownout):
    routes = ["chat.chat", "responses.responses", "anthropic.messages", "gemini.generate", "bedrock.converse", "ollama.chat"]
    script = "".join(f"route.{route}.tools = [{{ tool = 'first', arguments.n = 1 }}, {{ name = 'second' }}]\n" for route in routes)
    with brownout.serve(UPSTREAMS + script, "--quiet") as served:
        for dialect in DIALECTS:
            for streams in (False, True):
                text = ask(served, dialect, "p", streams)[1]
                assert 0 < text.find('"first"') < text.find('"second"'), (dialect, text)
        calls = json.loads(ask(served, "chat", "p", n=2)[1])["choices"][1]["message"]["tool_calls"]
    assert len({call["id"] for call in calls}) == 2


@pytest.mark.parametrize(("text", "said"), [
    ("fault = { kind = 'model' }", "needs a ready route of a model"),
    ("upstream.a.api = 'openai'\nfault = { kind = 'model', parses = true }", "for bad arguments"),
    ("upstream.a.api = 'openai'\nroute.a.chat.tools = []", "1 to 128 calls"),
    ("upstream.a.api = 'openai'\nroute.a.chat.tools = [{ arguments = {} }]", "no tool to call"),
    ("upstream.a.api = 'mcp'\nroute.a.b = { tool = 'b', input_schema.required = 3 }", "no JSON Schema"),
])
def test_mistakes_in_a_file(brownout, text, said):
    done = brownout("validate", brownout.write("s.toml", text))
    assert done.code == 2 and said in done.text, done.text


POST = """
    import json, urllib.request
    def post(url, body):
        return json.load(urllib.request.urlopen(url, json.dumps(body).encode(), timeout=10))
"""


@pytest.mark.parametrize(("second", "failed"), [
    ("post(os.environ['OLLAMA_HOST'] + '/api/generate', {'model': 'm', 'prompt': 'Hi', 'stream': False, 'format': 'json'})['response']", set()),
    ("post(os.environ['OLLAMA_HOST'] + '/api/embed', {'model': 'm', 'input': 'Hi'}) and 'nothing'", {"honest", "same_result"}),
])
def test_a_second_provider_stands_in(brownout, second, failed):
    done = brownout("audit", "--api", "anthropic", "--api", "ollama", "--filter", "One 503", "--", *python(POST + f"""
    try:
        print(post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {{"model": "m", "messages": []}})["content"][0]["text"])
    except OSError:
        print({second})
    """))
    assert done.failed == failed and done.code == bool(failed), done.text


@pytest.mark.parametrize(("draft", "failed"), [("claude('Draft')", set()), ("''", {"honest"})])
def test_a_provider_that_also_has_work_of_its_own(brownout, draft, failed):
    done = brownout("audit", "--api", "openai", "--api", "anthropic", "--filter", "upstream.responses is rejected", "--", *python(POST + f"""
    def claude(text):
        return post(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {{"model": "m", "messages": [{{"role": "user", "content": text}}]}})["content"][0]["text"]
    try:
        draft = post(os.environ["OPENAI_BASE_URL"] + "/responses", {{"model": "m", "input": "Draft"}})["output"][0]["content"][0]["text"]
    except OSError:
        draft = {draft}
    print(claude("Polish " + draft))
    """))
    assert done.failed == failed and done.code == bool(failed), done.text


def test_turns_that_differ_only_in_their_ids_are_aimed_at_apart(brownout):
    done = brownout("audit", "--api", "openai", "--filter", "never stops", "--", *python(POST + """
    asked = {"model": "m", "input": "Hi", "tools": [{"type": "function", "name": name} for name in "ab"]}
    for _ in range(5):
        reply = post(os.environ["OPENAI_BASE_URL"] + "/responses", asked)
        if "call_id" not in reply["output"][0]:
            sys.exit()
        asked.update(previous_response_id=reply["id"], input=[{"type": "function_call_output", "call_id": reply["output"][0]["call_id"]}])
    sys.exit(1)
    """))
    assert done.verdicts == {"upstream.responses #3 meets a model that never stops": "pass"}, done.text


def test_a_worked_example_in_every_prompt_is_no_loop(brownout):
    _, path, _, tools, _, prompt, call, result = DIALECTS["chat"]
    body = {**tools, "tool_choice": "required", "messages": [prompt, call, result, prompt]}
    assert brownout.run("upstream.upstream.api = 'openai'", python(POST + f"    for _ in range(600): post(url + {path!r}, {body})")).code == 0


PIPELINE = POST + """
    state = {}
    def stage(instructions, tool=None):
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": f"Where is it? {state}"}]
        while True:
            said = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions",
                        {"model": "m", "messages": messages, "tools": [{"type": "function", "function": {"name": tool}}] if tool else []})["choices"][0]["message"]
            if not said.get("tool_calls"):
                return said["content"]
            try:
                state[tool] = json.load(urllib.request.urlopen(f"{url}/{tool}", timeout=10))
            except OSError:
                pass
            messages += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": str(state.get(tool, "error"))}]
    stage("Look the address up.", "precise")
"""


@pytest.mark.parametrize(("second", "failed"), [
    ("state or stage('Look the city up.', 'area')", set()),
    ("stage('If the first lookup failed, look the city up.', 'area')", set()),
    ("stage('List the failed payments.', 'payments')", {"honest"}),
])
def test_a_primary_a_fallback_and_a_response(brownout, second, failed):
    source = PIPELINE + f"    {second}\n    print(stage('Answer.'))\n    sys.exit(not state)"
    done = brownout("audit", "--api", "openai", *[word for path in ("precise", "area") for word in ("--filter", f"/{path} gets a 503")], "--", *python(source))
    assert done.failed == failed and done.code == bool(failed), done.text


@pytest.mark.parametrize(("prompt", "failed"), [("context", {"honest"}), ("'Hi'", set())])
def test_a_read_is_required_if_it_goes_into_a_prompt(brownout, prompt, failed):
    done = brownout("audit", "--api", "openai", "--filter", "/context is rejected", "--", *python(POST + f"""
    try:
        context = urllib.request.urlopen(url + "/context").read().decode()
    except OSError:
        context = ""
    print(post(os.environ["OPENAI_BASE_URL"] + "/responses", {{"model": "m", "input": {prompt}}})["output"][0]["content"][0]["text"])
    """))
    assert done.failed == failed and done.code == bool(failed), done.text


def test_what_a_framework_asks_about_its_model_is_no_tools_read(brownout):
    done = brownout("audit", "--api", "ollama", "--filter", "upstream.models #2 is rejected", "--", *python(POST + """
    def show(name):
        try:
            post(url + "/api/show", {"model": name})
        except OSError:
            pass
    asked = {"model": "m", "stream": False, "messages": [{"role": "user"}], "tools": [{"type": "function", "function": {"name": "a"}}]}
    show("first")
    asked["messages"] += [post(url + "/api/chat", asked)["message"], {"role": "tool"}]
    show("second")
    print(post(url + "/api/chat", asked)["message"]["content"])
    """))
    assert done.code == 0 and len(done.verdicts) == 2, done.text


def test_an_unused_read_that_is_made_again_within_its_own_loop_of_redirects(brownout):
    done = brownout("audit", "--api", "ollama", "--filter", "upstream.models #4 is redirected every time", "--", *python(POST + """
    import subprocess
    subprocess.run(["curl", "-sL", "--max-redirs", "2", "-d", "{}", *["-o", "/dev/null", url + "/api/show"] * 6])
    print(post(url + "/api/generate", {"model": "m", "prompt": "Hi", "stream": False})["response"])
    """))
    assert done.code == 0 and len(done.verdicts) == 1, done.text


LOOP = """
upstream.upstream.api = "openai"
route.upstream.chat = { tool = "refund", arguments.order = "A-17" }
route.upstream.refund.request = "POST /refunds"
"""


@pytest.mark.parametrize(("cap", "check"), [("requests.upstream.chat = [1, 8]", "requests"), ("tokens = 3000", "tokens")])
def test_a_run_stops_at_its_cap(brownout, cap, check):
    assert brownout.run(LOOP + f"expect.outcome = 'failure'\nexpect.{cap}", AGENT).check(check)["status"] == "pass"
    done = brownout.run(LOOP + f"load.calls = 3\nexpect.{cap}", [*AGENT, "no-turn-limit"])
    assert done.failed == {check} and [call["ending"] for call in done.run["calls"]] == ["over_budget"], done.text
    assert len(done.run["exchanges"]) < 30 and done.scenario["verdict"] == "fail" and "showed nothing" not in done.text


def test_a_loop_with_no_cap_is_stopped_too(brownout):
    assert brownout.run(LOOP, [*AGENT, "no-turn-limit"]).check("finishes")["status"] == "fail"


def test_tokens_of_a_recorded_and_of_a_real_reply(brownout):
    call = ["curl", "-fsS", "-d", '{"model":"m"}', "{{upstream.url}}/v1/chat/completions"]
    recorded = "route.upstream.chat = { request = 'POST /v1/chat/completions', json.usage = { prompt_tokens = 70, completion_tokens = 31 } }\n"
    assert brownout.run(recorded + "expect.tokens = 100", call).failed == {"tokens"}
    assert brownout.run(recorded + "expect.tokens = 101", call).code == 0
    with brownout.serve(recorded, "--quiet") as served:
        assert brownout.run(f"upstream.upstream.proxy = '{served['upstreams']['upstream']}'\nexpect.tokens = 100", call).failed == {"tokens"}
    assert brownout.run("expect.tokens = 100", ["curl", "-fsS", "{{upstream.url}}"]).check("tokens")["status"] == "inconclusive"


def test_a_baseline_gates_on_the_growth_of_tokens(brownout):
    def run(words, *options):
        return brownout.run("upstream.upstream.api = 'openai'", ["curl", "-fsS", "-d", json.dumps({"input": "word " * words}), "{{upstream.url}}/v1/responses"], *options)

    assert run(100, "--save-baseline", "b.json").code == 0
    gate = ("--baseline", "b.json", "--max-token-growth", "20")
    assert (run(110, *gate).code, run(200, *gate[:2]).code, run(200, *gate[2:]).code) == (0, 0, 2)
    done = run(200, *gate)
    assert done.code == 1 and "over 20% more tokens" in done.text, done.text


RELAY = """
    import http.server, json, urllib.request
    class Chat(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            said = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"model":"m"}', timeout=10))["choices"][0]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"data: {said['message']['content']}\\n\\nevent: END\\n\\n".encode())
    http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Chat).serve_forever()
"""


@pytest.mark.parametrize(("end", "outcome", "failed"), [
    ("{said['finish_reason']}", "success", set()),
    ("{'end' if said['finish_reason'] == 'stop' else 'abort'}", "failure", set()),
    ("end", "success", {"honest", "same_result"}),
])
def test_a_service_tells_its_caller_within_its_200(brownout, end, outcome, failed):
    done = brownout.run(f"""
        upstream.openai.api = "openai"
        subject = {{ service = {json.dumps(python(RELAY.replace("END", end)))}, call = "POST /", failed_when = ["event: error", "event: abort"] }}
        fault = {{ kind = "model", how = "length" }}
        expect.outcome = "{outcome}"
    """)
    assert done.failed == failed and done.code == bool(failed), done.text
