"""Audits gRPC's own libraries, and compares the card with the service config that each was given."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import PROJECT, brownout  # noqa: F401 (a fixture)

CLIENTS = Path(os.environ["CLIENTS"])
PROTO = PROJECT / "tests/harness/cli/http2/shop.proto"
COMMANDS = {
    "grpcio": [CLIENTS / "grpc/bin/python", "-B", Path(__file__).with_name("grpc") / "grpc_py.py"],
    "grpc-js": ["node", CLIENTS / "grpc_node.mjs", PROTO],
}
KEYS = ["max_attempts", "initial_backoff_ms", "backoff_multiplier", "max_backoff_ms", "retryable_status_codes", "deadline_ms"]
GIVEN = {
    "grpcio": [5, 500, 3, 6000, ["RESOURCE_EXHAUSTED", "UNAVAILABLE"], 45_000],
    # No wait reaches its maxBackoff.
    "grpc-js": [4, 800, 1.5, None, ["ABORTED", "UNAVAILABLE"], 20_000],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_service_config_is_read_back(brownout, name):
    done = brownout("audit", "--proto", PROTO, "--", *COMMANDS[name])
    assert done.code == 0, done.text
    cards = {route: policy["grpc"] for policy in done.results["policies"] for route in policy["routes"]}
    assert [cards["upstream.GetItem"][key] for key in KEYS] == GIVEN[name]
    assert cards["upstream.GetItem"]["max_attempts_exact"] and cards["upstream.Charge"]["max_attempts"] == 1
    assert f"  initialBackoff        {GIVEN[name][1] / 1000}s\n" in done.text


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize("defect, check, fix", [("no_deadline", "finishes", "give every call a deadline"), ("retries_write", "no_duplicates", "Shop/Charge")])
def test_a_twin_with_a_defect_is_caught(brownout, name, defect, check, fix):
    done = brownout("audit", "--proto", PROTO, "--filter", "Charge-hang-once", "--", *COMMANDS[name], defect)
    assert done.failed - {"same_result"} == {check} and fix in done.text, done.text


def test_a_channel_that_hedges_need_not_wait_after_an_error(brownout):
    done = brownout.run(f"upstream.upstream.proto = '{PROTO}'\nfault = {{ kind = 'status', first = 4 }}", [*COMMANDS["grpc-js"], "hedges"])
    assert (done.code, len(done.run["exchanges"])) == (0, 6), done.text


@pytest.mark.parametrize("options", [[], ["-import-path", PROTO.parent, "-proto", PROTO.name]])
def test_grpcurl_calls_a_mock_with_its_files_or_by_reflection(brownout, options):
    with brownout.serve(f"upstream.shop.proto = '{PROTO}'\nroute.shop.GetItem.json = {{ sku = '{{{{json.sku}}}}', cents = 250 }}") as served:
        address = served["upstreams"]["shop"].removeprefix("http://")
        said = subprocess.check_output([CLIENTS / "grpc/bin/grpcurl", "-plaintext", *options, "-d", '{"sku":"a7"}', address, "shop.v1.Shop/GetItem"])
    assert json.loads(said) == {"sku": "a7", "cents": "250"} and len(served["done"].run["exchanges"]) == 1


def test_a_descriptor_set_serves_as_well_as_its_files(brownout):
    grpcurl = CLIENTS / "grpc/bin/grpcurl"
    subprocess.run([grpcurl, "-import-path", PROTO.parent, "-proto", PROTO.name, "-protoset-out", brownout.folder / "shop.pb", "describe"], check=True)
    done = brownout.run("upstream.upstream.proto = 'shop.pb'\nroute.upstream.GetItem.json.sku = 'from a set'", COMMANDS["grpc-js"])
    assert done.code == 0 and "from a set" in done.run["calls"][0]["output"], done.text
