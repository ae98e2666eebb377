#!/usr/bin/env python3
"""peers.py BROWNOUT FOLDER [SERVER...]: measures `brownout serve` beside nginx, WireMock and mountebank, in turns.

The servers run on one core and the load on another, all on loopback. FOLDER holds the npm packages.
"""

import contextlib
import json
import os
import re
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

BROWNOUT, MODULES = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve() / "node_modules"
SERVER_CORE, LOAD_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
ROUNDS, BATCHES, REQUESTS, HUNG, DELAYED = 3, 5, 60_000, 10_000, 500
DELAYS_MS = {"fail": 0, "delay": 100, "hang": 600_000}

SCENARIO = """
route.api = { fail.request = "GET /fail", delay.request = "GET /delay", hang.request = "GET /hang" }
fault = [{ on = "api.hang", kind = "hang" }, { on = "api.delay", kind = "status", delay = "100ms" }, { kind = "status" }]
"""
STOP_AFTER = "n = 0 function response() n = n + 1 if n == %d then os.exit(0) end end"
LATENCIES = 'function done(_, latency) print("latency", latency.min, latency:percentile(99)) end'


def brownout(folder, port):
    (folder / "s.toml").write_text(f"upstream.api.port = {port}{SCENARIO}")
    return [BROWNOUT, "serve", "s.toml", "--quiet"]


def nginx(folder, port):
    temporary = "".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""daemon off; master_process off; pid nginx.pid; events {{ worker_connections 16000; }}
        http {{ {temporary} access_log off; keepalive_requests 1000000000; server {{ listen 127.0.0.1:{port}; return 503 unavailable; }}
            server {{ listen 127.0.0.2:{port} http2; return 503 unavailable; }} }}""")
    return [shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]


def wiremock(folder, port):
    stubs = [{"request": {"url": f"/{path}"}, "response": {"status": 503, "fixedDelayMilliseconds": ms}} for path, ms in DELAYS_MS.items()]
    (folder / "mappings").mkdir()
    (folder / "mappings/stubs.json").write_text(json.dumps({"mappings": stubs}))
    options = "--bind-address 127.0.0.1 --disable-request-logging --async-response-enabled true --jetty-accept-queue-size 4096"
    return ["java", "-jar", *MODULES.glob("wiremock/build/*.jar"), "--port", str(port), "--jetty-idle-timeout", "700000", *options.split()]


def mountebank(folder, port):
    reply = {"statusCode": 503, "headers": {"Connection": "keep-alive"}}
    stubs = [
        {"predicates": [{"equals": {"path": f"/{path}"}}], "responses": [{"is": reply, "behaviors": [{"wait": ms}] if ms else []}]}
        for path, ms in DELAYS_MS.items()
    ]
    imposter = {"protocol": "http", "host": "127.0.0.1", "port": port, "recordRequests": True, "stubs": stubs}
    (folder / "imposters.json").write_text(json.dumps({"imposters": [imposter]}))
    options = "start --host 127.0.0.1 --localOnly --nologfile --loglevel warn --noParse --configfile imposters.json"
    return ["node", MODULES / "mountebank/bin/mb", *options.split(), "--port", str(free_port())]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def ask(port, path):
    link = socket.create_connection(("127.0.0.1", port), timeout=60)
    link.sendall(f"GET {path} HTTP/1.1\r\nHost: bench\r\n\r\n".encode())
    return link


class Server:
    def __init__(self, command, folder, port):
        self.folder, self.port = folder, port
        os.sched_setaffinity(0, {SERVER_CORE})
        began = time.perf_counter()
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE if command[0] == BROWNOUT else subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.sched_setaffinity(0, {LOAD_CORE})
        while not self.answers():
            assert self.process.poll() is None and time.perf_counter() - began < 60, command
        self.start_ms = (time.perf_counter() - began) * 1000
        self.control = self.process.stdout and json.loads(self.process.stdout.readline())["control"]

    def answers(self):
        with contextlib.suppress(OSError), ask(self.port, "/fail") as link:
            return b"503" in link.recv(99)
        time.sleep(0.0002)
        return False

    def make_room(self):
        """So that brownout's history holds all that follows."""
        if self.control:
            urllib.request.urlopen(self.control + "/run", b"").close()

    def load_http2(self, streams):
        self.make_room()
        # This nginx speaks only one version on an address.
        url = f"http://127.0.0.{1 if self.control else 2}:{self.port}/fail"
        said = subprocess.check_output(["h2load", "-c32", f"-m{streams}", f"-n{REQUESTS}", url], text=True)
        assert f"{REQUESTS} 5xx" in said, said

    def load_http1(self):
        assert "Requests/sec" not in self.load("/fail", 32, 120, STOP_AFTER % REQUESTS), "it ran out of time"

    def load(self, path, connections, seconds, script):
        self.make_room()
        (self.folder / "script.lua").write_text(script)
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", "script.lua", f"http://127.0.0.1:{self.port}{path}"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def cpu_ns(self):
        return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat"))

    def memory_kib(self):
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])


@contextlib.contextmanager
def started(peer):
    with tempfile.TemporaryDirectory() as name:
        port = free_port()
        server = Server(peer(Path(name), port), Path(name), port)
        try:
            yield server
        finally:
            server.process.kill()
            server.process.wait()


def cpu_us(server, load):
    """The best of several batches, since a JIT compiler is at work during the first ones."""
    costs = []
    for _ in range(BATCHES):
        before = server.cpu_ns()
        load()
        costs.append((server.cpu_ns() - before) / REQUESTS / 1000)
    return min(costs)


def overshoot_ms(server):
    server.load("/delay", DELAYED, 4, "")  # warms it up
    least, p99 = re.search(r"latency\s+(\S+)\s+(\S+)", server.load("/delay", DELAYED, 4, LATENCIES)).groups()
    return {"least overshoot, ms": float(least) / 1000 - 100, "p99 overshoot, ms": float(p99) / 1000 - 100}


def hung_kib(server):
    before = server.memory_kib()
    with contextlib.ExitStack() as links:
        for number in range(HUNG):
            links.enter_context(ask(server.port, "/hang"))
            if number % 200 == 0:  # lets it catch up, so that its accept queue does not overflow
                assert server.answers()
        time.sleep(1)
        return (server.memory_kib() - before) / HUNG


def start_ms(peer):
    """The best of several starts, since the first may read the program from the disk."""
    times = []
    for _ in range(BATCHES):
        with started(peer) as server:
            times.append(server.start_ms)
    return min(times)


def one_round(peer):
    figures = {"start to first reply, ms": start_ms(peer)}
    with started(peer) as server:
        figures["CPU for a 503, us"] = cpu_us(server, server.load_http1)
        if peer in (brownout, nginx):
            figures["CPU for a 503 over HTTP/2, us"] = cpu_us(server, lambda: server.load_http2(1))
            figures["the same with ten streams at once, us"] = cpu_us(server, lambda: server.load_http2(10))
        if peer is nginx:  # it cannot delay a reply
            return figures
        figures |= overshoot_ms(server)
    with started(peer) as server:
        return figures | {"memory for a hung connection, KiB": hung_kib(server)}


resource.setrlimit(resource.RLIMIT_NOFILE, (HUNG + 1000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
PEERS = [peer for peer in (brownout, nginx, wiremock, mountebank) if peer.__name__ in sys.argv[3:] or not sys.argv[3:]]
rounds = [[one_round(peer) for peer in PEERS] for _ in range(ROUNDS)]
print("| |", " | ".join(peer.__name__ for peer in PEERS), "|")
for figure in rounds[0][0]:
    medians = [f"{statistics.median(r[i][figure] for r in rounds):.2f}" if figure in rounds[0][i] else "" for i in range(len(PEERS))]
    print(f"| {figure} |", " | ".join(medians), "|")
