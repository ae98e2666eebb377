"""HTTP/2 and gRPC for programs that have their hosts written into them."""

import tomllib

import pytest
from test_grpc import GET, HERE, ITEM, SHOP, client

pytestmark = pytest.mark.usefixtures("own_network")
CURL = ["curl", "-fsS", "-w", " %{http_version}", "https://api.shop.test/items/7"]


@pytest.mark.parametrize("options, version", [([], "1.1"), (["--http2"], "2")])
def test_an_audit_offers_http2_when_asked_to(brownout, options, version):
    done = brownout("audit", "--intercept", "api.shop.test", *options, "--filter", "503_once", "--", *CURL, "--retry", "1")
    assert done.code == 0 and done.run["calls"][0]["output"].endswith(version), done.text


@pytest.mark.parametrize("port", [443, 50051])
@pytest.mark.parametrize("proto", [SHOP, ""])
def test_a_grpc_client_reaches_its_host(brownout, port, proto):
    text = f"{proto}upstream.upstream.host = 'api.shop.test'\nfault = {{ kind = 'status', first = 1 }}"
    done = brownout.run(text, client(GET), env={"TARGET": f"api.shop.test:{port}"})
    assert (done.code, len(done.run["exchanges"])) == (0, 2), done.text


@pytest.mark.parametrize("http2", ["true", "false"])
def test_a_recording_keeps_the_version_of_its_host(brownout, http2):
    with brownout.serve(f"upstream.shop = {{ tls = true, http2 = {http2} }}") as real:
        done = brownout("record", "r.toml", "--http2", "--to", f"api.shop.test={real['upstreams']['shop']}", "--", *CURL, env={"SSL_CERT_FILE": real["ca"]})
    assert done.code == 0, done.text
    assert ("stream" in brownout("run", "r.toml").run["exchanges"][0]) == (http2 == "true")


def test_calls_of_grpc_are_recorded_as_json_and_played_back(brownout):
    command = client(GET + "\nprint(list(Shop().ListItems(['z'], timeout=9)), Shop().Charge(['o1'], timeout=9) != [])")
    target = {"TARGET": "api.shop.test:443"}
    with brownout.serve(SHOP + ITEM + "route.upstream.ListItems.events = [{ sku = 'a' }, { sku = 'b' }]") as real:
        done = brownout("record", "r.toml", "--proto", HERE / "shop.proto", "--to", f"api.shop.test={real['upstreams']['upstream']}", "--", *command, env=target)
    assert done.code == 0, done.text
    (routes,) = tomllib.loads((brownout.folder / "r.toml").read_text())["route"].values()
    assert [route.get("effect", False) for route in routes.values()] == [False, False, True] and "teapot" in str(routes)
    played = brownout("run", "r.toml", env=target)
    assert (played.code, played.run["calls"][0]["output"]) == (0, "['a7', 'teapot']\n[['a'], ['b']] True\n"), played.text
