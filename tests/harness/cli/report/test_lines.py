"""The line of the user's own code that made a problem's request."""

import json
import os
import subprocess
import sys

import pytest

# The read goes through, and the write is repeated after its reply was lost.
LOST = """route.shop.price.request = 'GET /price'
    route.shop.order = { request = 'POST /orders', effect = true }
    fault = { on = 'shop.order', kind = 'reset', first = 1, commit = true }
"""
TLS = "upstream.shop.tls = true\n"


def doubled(done):
    return next(problem for problem in done.results["problems"] if problem["check"] == "no_duplicates")


def lines_of(problem):
    return [(location["file"], location["line"]) for location in problem["locations"]]


def marked(path, word):
    return [(path.name, number) for number, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(word)]


def assert_named(done, source):
    """A source marks its line with HERE, and others of the same stack with VIA."""
    problem = doubled(done)
    primary = [(os.path.basename(one["file"]), one["line"]) for one in problem["locations"] if one.get("primary")]
    assert primary == marked(source, "HERE"), problem
    assert sorted((os.path.basename(file), line) for file, line in lines_of(problem)) == sorted(primary + marked(source, "VIA"))
    assert f"{source.name}:{primary[0][1]}: Orders twice when a reply is lost" in done.text


PYTHON = {
    "urllib": """
        import os, urllib.request
        def send(path, body=None):
            for _ in range(3):
                try:
                    return urllib.request.urlopen(os.environ["SHOP_URL"] + path, body).read()  # VIA
                except OSError:
                    pass
        send("/price")
        send("/orders", b"teapot")  # HERE
    """,
    "a pool": """
        from concurrent.futures import ThreadPoolExecutor
        import os, urllib.request
        pool, url = ThreadPoolExecutor(1), os.environ["SHOP_URL"]
        pool.submit(urllib.request.urlopen, url + "/price").result()
        while pool.submit(urllib.request.urlopen, url + "/orders", b"teapot").exception():  # HERE
            pass
    """,
    "asyncio": """
        import asyncio, contextlib, os
        async def send(request):
            reader, writer = await asyncio.open_connection(os.environ["SHOP_HOST"], os.environ["SHOP_PORT"], ssl="https" in os.environ["SHOP_URL"])
            writer.write(request + b" HTTP/1.0\\r\\n\\r\\n")  # VIA
            with contextlib.suppress(OSError):
                return await reader.read(1)
        async def order():
            while not await send(b"POST /orders"):  # HERE
                pass
        async def main():
            await asyncio.gather(send(b"GET /price"), order())  # VIA
        asyncio.run(main())  # VIA
    """,
}


@pytest.mark.parametrize("tls", ["", TLS])
@pytest.mark.parametrize("way", PYTHON)
def test_python(brownout, way, tls):
    source = brownout.write("order.py", PYTHON[way])
    assert_named(brownout.run(tls + LOST, [sys.executable, "-S", "order.py"]), source)


def test_grpc_in_python(brownout):
    source = brownout.write("order.py", """
        import os, grpc
        order = grpc.insecure_channel(os.environ["UPSTREAM_URL"].split("//")[1]).unary_unary("/shop.Shop/CreateOrder")
        try:
            order(b"")  # HERE
        except grpc.RpcError:
            order(b"")
    """)
    done = brownout.run("fault = { kind = 'status', first = 1, commit = true }\nroute.upstream.CreateOrder = "
                        "{ request = 'POST /shop.Shop/CreateOrder', effect = true }", [sys.executable, "order.py"])
    assert lines_of(doubled(done)) == marked(source, "HERE")


NODE = {
    "fetch": """
        const send = (path, method) => fetch(process.env.SHOP_URL + path, { method }); // VIA
        await send("/price", "GET");
        await send("/orders", "POST").catch( // HERE
          () => send("/orders", "POST"));
    """,
    "a library that sends after awaits of its own": """
        import { send } from "client";
        await send("/price", "GET");
        await send("/orders", "POST"); // HERE
    """,
}
LIBRARY = """
    const client = await import(new URL(process.env.SHOP_URL).protocol.slice(0, -1));
    export async function send(path, method) {
      await new Promise((resolve) => setTimeout(resolve, 5));
      return new Promise((resolve) => setImmediate(() => client.request(process.env.SHOP_URL + path, { method }, (reply) => resolve(reply.resume()))
        .on("error", () => resolve(send(path, method))).end()));
    }
"""


@pytest.mark.parametrize("tls", ["", TLS])
@pytest.mark.parametrize("way", NODE)
def test_node(brownout, way, tls):
    brownout.write("node_modules/client/package.json", '{"type": "module", "main": "index.js"}')
    brownout.write("node_modules/client/index.js", LIBRARY)
    source = brownout.write("order.mjs", NODE[way])
    assert_named(brownout.run(tls + LOST, ["node", "order.mjs"]), source)


@pytest.mark.parametrize("flags", [[], ["-trimpath", "-ldflags=-s -w"]])
def test_go(brownout, flags):
    brownout.write("go.mod", "module shop.test/orders\n\ngo 1.19\n")
    source = brownout.write("cmd/order.go", """
        package main
        import ("net/http"; "os")
        func order() error {
            _, err := http.Post(os.Getenv("SHOP_URL")+"/orders", "", nil) // HERE
            return err
        }
        func main() {
            http.Get(os.Getenv("SHOP_URL") + "/price")
            for order() != nil { // VIA
            }
        }
    """)
    subprocess.run(["go", "build", *flags, "-o", "order", "./cmd"], cwd=brownout.folder, check=True, env={**os.environ, "CGO_ENABLED": "0"})
    done = brownout.run(TLS + LOST, ["sh", "-c", "./order; exit $?"])
    assert_named(done, source)
    assert doubled(done)["locations"][0]["file"] == "cmd/order.go" and "SIGQUIT" not in json.dumps(done.results)


def test_the_jvm(brownout):
    brownout.write("other/Order.java", "package other;\n" + "\n" * 20 + "class Order {}")
    source = brownout.write("src/shop/Order.java", """
        package shop;
        import java.net.http.*;
        public class Order {
          static void send() throws Exception {
            var request = HttpRequest.newBuilder(java.net.URI.create(System.getenv("SHOP_URL") + "/orders")).POST(HttpRequest.BodyPublishers.ofString("a"));
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build().send(request.build(), HttpResponse.BodyHandlers.discarding()); // HERE
          }
          public static void main(String[] words) throws Exception {
            try { send(); } // VIA
            catch (java.io.IOException error) { send(); }
          }
        }
    """)
    subprocess.run(["javac", "-d", "classes", source], cwd=brownout.folder, check=True)
    assert_named(brownout.run(LOST, ["java", "-cp", "classes", "shop.Order"]), source)


@pytest.mark.parametrize("command", ["curl -s --retry 1 --retry-all-errors -d a $SHOP_URL/orders", "{python} -I order.py",
                                     "{python} .venv/bin/order.py", "{python} -c \"$(cat order.py)\""])
def test_no_line_is_named_where_none_of_the_users_can_be_had(brownout, command):
    for name in "order.py", ".venv/bin/order.py":
        brownout.write(name, PYTHON["urllib"])
    brownout.write(".venv/pyvenv.cfg", "")
    done = brownout.run(LOST, ["sh", "-c", command.format(python=sys.executable)])
    assert doubled(done)["locations"] == [] and " 1. Orders twice" in done.text, done.text


def test_no_run_that_is_judged_has_a_hook(brownout):
    source = brownout.write("order.py", PYTHON["urllib"] + "    print(type(__import__('socket').socket.send).__name__)")
    done = brownout.run(LOST, [sys.executable, "order.py"])
    assert done.run["calls"][0]["output"] == "method_descriptor\n"
    assert_named(done, source)


def test_the_lines_around_it_lose_their_credentials(brownout):
    brownout.write("order.py", PYTHON["urllib"].replace('send("/price")', 'send("/price"); password = "MADEUP-one"; partner = "MADEUPx9Qr7Tz4Wm2"'))
    done = brownout.run(LOST, [sys.executable, "order.py"], env={"GITHUB_ACTIONS": "true"})
    assert 'password = "[redacted]"' in done.text
    assert "MADEUP" not in done.text + "".join(file.read_text() for file in done.report.iterdir())


def test_annotations_and_sarif_are_at_the_line_also_after_merging(brownout):
    brownout.write("my app/order.py", PYTHON["urllib"])
    brownout.run(LOST, [sys.executable, "my app/order.py"], "--out", "first")
    done = brownout("report", "first", env={"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(brownout.folder)})
    assert "::error file=my app/order.py,line=10,title=Orders twice when a reply is lost::no_duplicates: POST /orders" in done.text
    (result,) = json.loads((done.report / "results.sarif").read_text())["runs"][0]["results"]
    assert [one["physicalLocation"] for one in result["locations"]] == [
        {"artifactLocation": {"uri": "my%20app/order.py"}, "region": {"startLine": 10}}]
    assert (result["ruleId"], result["level"]) == ("no_duplicates", "error")


def test_a_finding_of_a_search_has_its_line(brownout):
    source = brownout.write("order.py", PYTHON["urllib"])
    brownout.write("s.toml", LOST.rpartition("fault")[0])
    assert_named(brownout("explore", "s.toml", "--depth", "1", "--", sys.executable, "-S", "order.py"), source)
