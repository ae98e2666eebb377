"""gRPC, as grpcio meets it."""

import base64
import json
import sys
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SHOP = f"upstream.upstream.proto = '{HERE / 'shop.proto'}'\n"
ITEM = "route.upstream.GetItem.json = { sku = '{{json.sku}}', displayName = 'teapot' }\n"
GET = "print(Shop(retryPolicy=retrying()).GetItem(['a7'], timeout=60))"


def client(source):
    start = f"import sys, time, uuid, grpc\nsys.path[0] = '{HERE / 'clients'}'\nfrom shop import Shop, retrying\n"
    return [sys.executable, "-B", "-c", start + textwrap.dedent(source)]


def said(brownout, text, source):
    """What it printed, and then the code of the call that failed."""
    body = textwrap.indent(textwrap.dedent(source), " ")
    done = brownout.run(SHOP + "reference = false\n" + text, client(f"try:\n{body}\nexcept grpc.RpcError as error:\n print(error.code().name)"))
    assert done.scenario["clock"] == "warp", done.text
    return [line for line in done.run["calls"][0]["output"].splitlines() if line[:1] in "[ABCDFINOPRU" and not line[1:5].isdigit()]


@pytest.mark.parametrize("tls", ["", "upstream.upstream.tls = true\n"])
def test_a_call_is_json_to_the_scenario_and_to_the_report(brownout, tls):
    done = brownout.run(SHOP + tls + ITEM, client(GET))
    (exchange,) = done.run["exchanges"]
    assert (done.code, done.run["calls"][0]["output"]) == (0, "['a7', 'teapot']\n"), done.text
    assert (exchange["route"], exchange["grpc"]["code"]) == ("upstream.GetItem", "OK")
    assert exchange["grpc"]["deadline_ms"] - exchange["start_ms"] == pytest.approx(60_000, rel=0.02)
    assert '\\"sku\\":\\"a7\\"' in json.dumps(exchange) and "teapot" in json.dumps(exchange)


def test_streams_in_each_direction(brownout):
    routes = """route.upstream.ListItems.events = [{ sku = 'a' }, { sku = '{{json.sku}}' }]
        route.upstream.Tally.json = { sku = '{{json.sku}}', display_name = '{{json.1.sku}}' }
        route.upstream.Chat.json.sku = 'got {{json.sku}}'"""
    assert said(brownout, routes, """
        import queue
        shop, turns = Shop(), queue.Queue()
        print(list(shop.ListItems(['z'])))
        print(shop.Tally(iter([['x'], ['y']])))
        replies = shop.Chat(iter(turns.get, None))
        for word in 'pq':
            turns.put([word])
            print(next(replies))
        turns.put(None)
        print(list(replies))
    """) == ["[['a'], ['z']]", "['x', 'y']", "['got p']", "['got q']", "[]"]


def test_match_code_and_an_unknown_method(brownout):
    routes = ITEM + "route.upstream.gone = { method = 'GetItem', match.json.sku = 'gone', code = 'NOT_FOUND' }"
    assert said(brownout, routes, "print(Shop().GetItem(['a']))\nShop().GetItem(['gone'])") == ["['a', 'teapot']", "NOT_FOUND"]
    assert said(brownout, "", "Shop().Nothing(['a'])") == ["UNIMPLEMENTED"]


def test_a_compressed_request(brownout):
    assert said(brownout, ITEM, "print(Shop().GetItem(['a' * 100], compression=grpc.Compression.Gzip)[1:])") == ["['teapot']"]


@pytest.mark.parametrize("fault, code", [
    ("kind = 'status'", "UNAVAILABLE"),
    ("kind = 'status', status = 429", "RESOURCE_EXHAUSTED"),
    ("kind = 'status', code = 'aborted'", "ABORTED"),
    ("kind = 'status', code = 9", "FAILED_PRECONDITION"),
    ("kind = 'soft_error'", "UNAVAILABLE"),
    ("kind = 'hang'", "DEADLINE_EXCEEDED"),
    ("kind = 'hang', at = 'body'", "DEADLINE_EXCEEDED"),
    ("kind = 'freeze'", "DEADLINE_EXCEEDED"),
    ("kind = 'reset'", "UNAVAILABLE"),
    ("kind = 'reset_stream'", "INTERNAL"),
    ("kind = 'truncate'", "INTERNAL"),
    ("kind = 'malformed_json'", "INTERNAL"),
])
def test_each_fault_has_its_code(brownout, fault, code):
    assert said(brownout, f"{ITEM}fault = {{ {fault} }}", "print(Shop().GetItem(['a'], timeout=30))") == [code]


@pytest.mark.parametrize("how, code", [("error", "UNAVAILABLE"), ("reset", "INTERNAL"), ("hang", "DEADLINE_EXCEEDED")])
def test_a_stream_is_cut_between_messages(brownout, how, code):
    text = f"route.upstream.ListItems.events = [{{ sku = 'a' }}, {{ sku = 'b' }}]\nfault = {{ kind = 'stream_cut', how = '{how}', delay = '1s' }}"
    assert said(brownout, text, "for item in Shop().ListItems(['z'], timeout=30): print(item)")[-2:] == ["['a']", code]


def by_hand(call, codes="UNAVAILABLE", wait="2 ** attempt"):
    return client(f"""
        shop, end, key = Shop(), time.monotonic() + 20, str(uuid.uuid4())
        for attempt in range(3):
            try:
                sys.exit(shop.{call} is None)
            except grpc.RpcError as error:
                if error.code().name not in '{codes}' or attempt == 2:
                    sys.exit(1)
            time.sleep({wait})
    """)


PUSHBACK = "fault = { kind = 'status', code = 'UNAVAILABLE', retry_after = '%s', first = 1 }\nexpect.outcome = 'any'"


@pytest.mark.parametrize("pushback, attempts, check", [("7s", 2, "retry_after"), ("never", 1, "stops_on_permanent")])
def test_a_channel_obeys_a_pushback_and_a_loop_does_not(brownout, pushback, attempts, check):
    done = brownout.run(SHOP + PUSHBACK % pushback, client(f"try: {GET}\nexcept grpc.RpcError: sys.exit(1)"))
    assert (done.code, len(done.run["exchanges"]), done.check(check)["status"]) == (0, attempts, "pass"), done.text
    assert brownout.run(SHOP + PUSHBACK % pushback, by_hand("GetItem(['a'], timeout=60)")).failed == {check}


@pytest.mark.parametrize("code, failed", [("INVALID_ARGUMENT", {"stops_on_permanent"}), ("FAILED_PRECONDITION", {"stops_on_permanent"}), ("ABORTED", set())])
def test_which_codes_are_permanent(brownout, code, failed):
    assert brownout.run(f"{SHOP}fault = {{ kind = 'status', code = '{code}', first = 1 }}", by_hand("GetItem(['a'], timeout=60)", code)).failed == failed


def test_one_deadline_over_all_attempts(brownout):
    text = SHOP + "fault = { kind = 'status', first = 2, delay = '3s' }\nexpect.deadline = '20s'"
    for command in (by_hand("GetItem(['a'], timeout=end - time.monotonic())"), client("Shop(retryPolicy=retrying()).GetItem(['a'], timeout=20)")):
        done = brownout.run(text, command)
        assert (done.code, done.check("deadline")["status"]) == (0, "pass"), done.text
    for timeout in ("20", "None"):
        assert brownout.run(text, by_hand(f"GetItem(['a'], timeout={timeout})")).failed == {"deadline"}


def test_a_deadline_is_judged_without_grpc_too(brownout):
    text = "fault.kind = 'status'\nexpect = { deadline = '10s', outcome = 'failure' }"
    curl = ["curl", "-fsS", "--retry", "6", "{{upstream.url}}"]
    assert brownout.run(text, curl).failed == {"deadline"}
    assert brownout.run(text, [*curl, "--retry-max-time", "5"]).check("deadline")["status"] == "pass"


LOST = "fault = { kind = 'hang', commit = true, first = 1 }"


@pytest.mark.parametrize("call, failed", [
    ("Charge(['o1'], timeout=5)", {"no_duplicates"}),
    ("Charge(['o1'], timeout=5, metadata=[('idempotency-key', key)])", set()),
    ("CreateOrder(['a', key], timeout=5)", set()),
    ("CreateOrder(['a', str(uuid.uuid4())], timeout=5)", {"no_duplicates"}),
    ("CreateOrder(['a'], timeout=5, metadata=[('idempotency-key', key)])", set()),
    ("GetItem(['a'], timeout=5)", set()),
])
def test_a_write_that_is_retried_after_its_deadline(brownout, call, failed):
    done = brownout.run(SHOP + LOST, by_hand(call, "DEADLINE_EXCEEDED"))
    assert done.failed - {"same_result", "stable_key"} == failed and done.code == len(failed), done.text


def test_a_request_id_is_the_key_of_a_described_method_too(brownout):
    text = f"{SHOP}{LOST}\nroute.upstream.CreateOrder = {{ effect = true, idempotency = '%s' }}"
    command = by_hand("CreateOrder(['a', key], timeout=5)", "DEADLINE_EXCEEDED")
    assert (brownout.run(text % "key", command).code, brownout.run(text % "none", command).failed) == (0, {"no_duplicates", "same_result"})


def test_a_request_id_is_not_taken_for_a_retry_in_a_loop(brownout):
    command = client("for _ in range(3): Shop(retryPolicy=retrying()).CreateOrder(['a', str(uuid.uuid4())], timeout=60)")
    done = brownout.run(SHOP + "fault = { kind = 'status', commit = true, nth = 2 }", command)
    assert (done.code, len(done.run["exchanges"]), len(done.run["effects"])) == (0, 4, 3), done.text


@pytest.mark.parametrize("kind, command", [("refuse_stream", by_hand("Charge(['o1'], timeout=5)", wait="0")), ("goaway", client("Shop().Charge(['o1'], timeout=5)"))])
def test_a_repeat_of_what_was_not_processed_is_neither_an_attempt_nor_a_duplicate(brownout, kind, command):
    done = brownout.run(f"{SHOP}fault = {{ kind = '{kind}', first = 1 }}\nexpect.retry.attempts = 1", command)
    assert (done.code, len(done.run["exchanges"]), len(done.run["effects"])) == (0, 2, 1), done.text


SAGA = SHOP + """route.upstream.Charge = { effect = true, ref = '{{json.orderRef}}', idempotency = 'ref' }
route.upstream.Void = { undoes = 'upstream.Charge', target = '{{json.id}}' }
expect.outcome = 'any'
"""


def saga(undo):
    return client(f"""
        shop = Shop()
        receipt = shop.Charge(['o1'], timeout=5)
        try:
            shop.GetItem(['a'], timeout=5)
        except grpc.RpcError:
            {undo}
            sys.exit(1)
    """)


def test_the_ledger_reads_messages(brownout):
    text = SAGA + "fault = { on = 'upstream.GetItem', kind = 'status', code = 'INVALID_ARGUMENT' }"
    assert brownout.run(text, saga("shop.Void(receipt, timeout=5)")).check("no_orphans")["status"] == "pass"
    assert brownout.run(text, saga("pass")).failed == {"no_orphans"}


def test_explore_finds_a_lost_reply_and_an_undo_on_a_dead_connection(brownout):
    brownout.write("s.toml", SAGA)
    done = brownout("explore", "s.toml", "--depth", "1", "--", *saga("shop.Void(receipt, timeout=5)"))
    assert done.failed == {"no_orphans", "undo_retried"}, done.text
    assert "Shop/Charge was committed, its reply was lost" in done.text and "meets a connection that goes dead: the undo" in done.text


def test_a_credential_in_a_message_reaches_no_output(brownout):
    secret = "MADEUP0123456789abcdefghij"
    made = f"('{secret[:9]}' + '{secret[9:]}')"
    done = brownout.run(SHOP + LOST, by_hand(f"Charge(['o1', {made}], timeout=5, metadata=[('auth-token-bin', {made}.encode())])", "DEADLINE_EXCEEDED"))
    written = done.text + "".join(file.read_text() for file in done.report.rglob("*") if file.is_file())
    assert done.code == 1 and secret not in written and base64.b64encode(secret.encode()).decode()[:30] not in written


def test_without_a_proto_calls_get_empty_messages_and_still_meet_faults(brownout):
    done = brownout.run("fault = { kind = 'status', first = 2 }", client(GET))
    assert (done.code, [exchange["grpc"]["previous_attempts"] for exchange in done.run["exchanges"]]) == (0, [0, 1, 2]), done.text


@pytest.mark.parametrize("proto", [SHOP, ""])
def test_a_proxy_passes_calls_and_streams_on(brownout, proto):
    source = "shop = Shop(retryPolicy=retrying())\nprint(shop.GetItem(['a'], timeout=60), list(shop.Chat(iter([['p'], ['q']]), timeout=60)))"
    with brownout.serve(SHOP + ITEM + "route.upstream.Chat.json.sku = '{{json.sku}}'") as real:
        done = brownout.run(f"{proto}upstream.upstream.proxy = '{real['upstreams']['upstream']}'\nfault = {{ kind = 'status', first = 1 }}", client(source))
    assert (done.code, done.run["calls"][0]["output"]) == (0, "['a', 'teapot'] [['p'], ['q']]\n"), done.text


@pytest.mark.parametrize("proto", [SHOP, ""])
def test_a_channel_that_checks_health_is_told_that_the_mock_serves(brownout, proto):
    done = brownout.run(proto + "fault = { kind = 'status', first = 1 }", client("""
        shop = Shop({'healthCheckConfig': {'serviceName': ''}, 'loadBalancingConfig': [{'round_robin': {}}]}, retryPolicy=retrying())
        shop.GetItem(['a'], timeout=60)
        time.sleep(60)
        assert shop.channel.unary_unary('/grpc.health.v1.Health/Check')(b'', timeout=9) == bytes([8, 1])
    """))
    assert done.code == 0 and not [exchange for exchange in done.run["exchanges"] if "Watch" in exchange["path"]], done.text


def test_a_conversation_is_cut_after_so_many_replies(brownout):
    text = "route.upstream.Chat.json.sku = '{{json.sku}}'\nfault = { kind = 'stream_cut', how = 'error', after = 2 }"
    assert said(brownout, text, "for item in Shop().Chat(iter('abcd'), timeout=9): print(item)") == ["['a']", "['b']", "UNAVAILABLE"]
    assert said(brownout, "", "print(list(Shop().Chat(iter([]), timeout=9)))") == ["[]"]


@pytest.mark.parametrize("again, failed", [("abcd", set()), ("cd", {"same_request"})])
def test_a_stream_is_sent_again_whole(brownout, again, failed):
    done = brownout.run(SHOP + "fault = { kind = 'status', first = 1 }", by_hand(f"Tally(iter('{again}' if attempt else 'abcd'), timeout=9)"))
    assert done.failed - {"honest"} == failed, done.text


def test_a_channel_with_next_to_no_backoff_is_caught(brownout):
    command = client("Shop(retryPolicy=retrying(5, '0.001s', 1)).GetItem(['a'], timeout=60)")
    assert brownout.run(SHOP + "fault = { kind = 'status', first = 4 }", command).failed == {"backoff"}


PROTO = 'syntax = "proto3";\nmessage A { string b = 1; }\nservice S { rpc Get(A) returns (A); }\n'


@pytest.mark.parametrize("text, place, cause", [
    (PROTO.replace("= 1;", "= 1"), "s.proto:2:", 'Expected ";"'),
    (PROTO.replace("returns (A)", "returns (B)"), "s.proto:3:", '"B" is not defined'),
    (PROTO.replace("string b", "Gone b") + 'import "gone.proto";', "s.proto:4:", "gone.proto"),
    (PROTO.replace('syntax = "proto3"', '// mine\nedition = "2023"'), "s.proto:2:", 'edition = "2023"'),
    (PROTO.split("service")[0], "s.toml:1:", "no service"),
    (PROTO + "message C {" * 300, "s.", "nested"),
    (b"\xff\x00\x01", "s.", "s.proto"),
])
def test_a_bad_proto_gets_its_place_and_cause(brownout, text, place, cause):
    brownout.write("s.proto", text)
    done = brownout("validate", brownout.write("s.toml", "upstream.a.proto = 's.proto'"))
    assert done.code == 2 and place in done.text and cause in done.text, done.text


@pytest.mark.parametrize("text, cause", [
    ("route.upstream.GetItem.json.colour = 'red'", "colour"),
    ("route.upstream.GetItem.json.cents = 'many'", "no shop.v1.Item"),
    ("route.upstream.GetItem.events = [{ sku = 'a' }]", "no stream"),
    ("route.upstream.ListItems.events = [{ sku = 'a' }, { sku = 1 }]", "no shop.v1.Item"),
    ("route.upstream.GetItem.match.json.skew = 'a'", "has no field skew"),
    ("route.upstream.GetItem.match.json.size = 1", '"size":"BIG"'),
    ("route.upstream.GetItem.match.json.size = 'HUGE'", "spelled in this way"),
    ("route.upstream.Charge = { effect = true, ref = '{{json.order}}' }", "has no field order"),
    ("route.upstream.GetItems.json = {}", "GetItem"),
    ("fault = { kind = 'status', code = 'UNAVAILIBLE' }", "UNAVAILABLE"),
    ("fault = { kind = 'goaway', commit = true }", "not processed"),
])
def test_what_does_not_fit_is_an_error_before_any_run(brownout, text, cause):
    done = brownout("validate", brownout.write("s.toml", SHOP + text))
    assert done.code == 2 and "s.toml:2:" in done.text and cause in done.text, done.text


def test_a_missing_import_that_gives_only_options_is_not_needed(brownout):
    brownout.write("a.proto", 'syntax = "proto3"; import "gogo.proto"; option (gogo.all) = true; message A { string b = 1 [(gogo.nullable) = false, json_name = "c"]; }')
    brownout.write("s.proto", 'syntax = "proto3"; import "a.proto"; import "google/api/annotations.proto"; service S { rpc Get(A) returns (A) { option (google.api.http) = { get: "/a" }; } }')
    text = "upstream.a.proto = 's.proto'\nroute.a.Get.json.@ = 'x'"
    assert [brownout("validate", brownout.write("s.toml", text.replace("@", name))).code for name in "cd"] == [0, 2]


def test_imports_are_found_from_the_root_of_their_tree(brownout):
    brownout.write("api/shop/v1/s.proto", PROTO.replace("message A { string b = 1; }", 'import "shop/v1/a.proto"; import "money.proto"; message B { Money m = 1; }'))
    brownout.write("api/shop/v1/a.proto", "\ufeff" + PROTO.split("service")[0].replace("\n", "\r\n"))
    brownout.write("vendor/money.proto", 'syntax = "proto3"; message Money {}')
    text = "upstream.a.proto = 'api/shop/v1/s.proto'\nsubject.command = 'true'\n"
    assert "proto_path" in brownout("validate", brownout.write("s.toml", text)).text
    assert brownout("validate", brownout.write("s.toml", text + "upstream.a.proto_path = 'vendor'")).code == 0
