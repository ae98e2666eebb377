"""WebSockets, mocked, proxied and recorded, against the client and the server of Python's `websockets`."""

import contextlib
import socket
import subprocess

import pytest
from conftest import eventually, python

TICKS = [f"tick-{name}" for name in ("alpha", "bravo", "charlie", "delta")]
MOCK = f"route.feed.ticks = {{ request = 'GET /ticks', websocket = true, interval = '2s', events = {TICKS} }}\n"
CLIENT = python("""
    import asyncio, websockets
    form, seen = sys.argv[1], []
    async def listen():
        address = sys.argv[2] if sys.argv[2:] else url.replace("http", "ws")
        async with websockets.connect(f"{address}/ticks?after={len(seen)}", ping_interval=None if form == "deaf" else 1, ping_timeout=1, subprotocols=["v2"]) as feed:
            async for tick in feed:
                if form == "doubles" or (tick not in seen and (form, attempt, tick) != ("loses", 1, "tick-charlie")):
                    seen.append(tick)
                    print(tick, flush=True)
                if tick == "tick-delta":
                    return True
    for attempt in range(3):
        time.sleep(attempt)
        try:
            if asyncio.run(listen()):
                sys.exit()
        except (OSError, asyncio.TimeoutError, websockets.WebSocketException):
            pass
    sys.exit(1)
""")
SERVER = python(f"""
    import asyncio, websockets
    async def push(link, path):
        for tick in {TICKS}:
            await asyncio.sleep(0.02)
            await link.send([tick[:4], tick[4:]])
        await link.send(b"binary")
        await link.wait_closed()
    async def serve():
        async with websockets.serve(push, "127.0.0.1", int(sys.argv[1])):
            await asyncio.Future()
    asyncio.run(serve())
""")


def cut(how):
    return f"fault = {{ kind = 'stream_cut', how = '{how}', after = 2, first = 1 }}\n"


@contextlib.contextmanager
def real_server():
    with subprocess.Popen([*SERVER, "18090"], stderr=subprocess.DEVNULL) as server:
        try:
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", 18090)) == 0)
            yield
        finally:
            server.terminate()


def test_a_mock_sends_its_messages_apart_and_answers_pings(brownout):
    done = brownout.run(MOCK, [*CLIENT, "sound"])
    [exchange] = done.run["exchanges"]
    assert done.code == 0 and done.run["calls"][0]["output"].split() == TICKS, done.text
    assert (exchange["status"], exchange["failed"], round((exchange["end_ms"] - exchange["start_ms"]) / 1000)) == (101, False, 8)
    assert "Sec-WebSocket-Protocol: v2" in exchange["transcript"]["reply"] and exchange["transcript"]["reply"].endswith("\n".join(TICKS) + "\n")


@pytest.mark.parametrize(("how", "form", "failed"), [
    ("clean", "sound", set()), ("error", "sound", set()), ("reset", "sound", set()), ("hang", "sound", set()),
    ("reset", "deaf", set()), ("hang", "deaf", {"finishes", "outcome"}), ("reset", "doubles", {"same_result"}), ("clean", "loses", {"same_result"}),
])
def test_a_fault_between_messages(brownout, how, form, failed):
    done = brownout.run(MOCK + cut(how), [*CLIENT, form])
    assert done.failed == failed and done.code == bool(failed), done.text


@pytest.mark.parametrize("after", [1, 3])
def test_a_client_that_needs_only_the_first_message_is_not_accused(brownout, after):
    first_only = [word.replace("tick-delta", "tick-alpha") for word in CLIENT]
    done = brownout.run(MOCK + cut("reset").replace("after = 2", f"after = {after}"), [*first_only, "sound"])
    assert done.code == 0, done.text


@pytest.mark.parametrize(("form", "failed"), [("sound", set()), ("doubles", {"same_result"})])
def test_a_proxy_passes_the_upgrade_on(brownout, form, failed):
    with real_server():
        done = brownout.run("reference = true\nupstream.feed.proxy = 'http://127.0.0.1:18090'\n" + cut("hang"), [*CLIENT, form])
    assert done.failed == failed and done.code == bool(failed) and len(done.run["exchanges"]) == 2, done.text


def test_an_audit_finds_only_the_client_without_a_heartbeat(brownout):
    brownout.write("s.toml", MOCK)
    sound, deaf = (brownout("audit", "--scenario", "s.toml", "--filter", "two messages", "--out", form, "--", *CLIENT, form) for form in ("sound", "deaf"))
    assert list(sound.verdicts.values()) == ["pass"] * 3, sound.text
    assert [name for name, verdict in deaf.verdicts.items() if verdict != "pass"] == ["feed.ticks falls silent between two messages"]


def test_a_recording_plays_the_messages_again(brownout):
    command = [*CLIENT, "sound", "ws://feed.test"]
    with real_server():
        recorded = brownout("record", "feed.toml", "--to", "feed.test=http://127.0.0.1:18090", "--", *command)
    assert recorded.code == 0 and "1 message of the WebSocket /ticks" in (brownout.folder / "feed.toml").read_text(), recorded.text
    assert brownout("run", "feed.toml", "--", *command).run["calls"][0]["output"].split() == TICKS


def test_a_mock_that_closes_and_a_client_that_speaks_no_websocket(brownout):
    until_closed = python("""
        import asyncio, websockets
        async def count():
            async with websockets.connect(url.replace("http", "ws") + "/ticks") as feed:
                await feed.send("x" * 3_000_000)
                print(len([tick async for tick in feed]))
        asyncio.run(count())
    """)
    assert brownout.run(MOCK.replace("true", "true, closes = true"), until_closed).run["calls"][0]["output"] == "4\n"
    assert brownout.run(MOCK, ["curl", "{{feed.url}}/ticks"]).run["exchanges"][0]["status"] == 426


def test_bytes_that_are_no_frames_close_the_connection(brownout):
    done = brownout.run(MOCK, python(r"""
        import socket
        link = socket.create_connection((os.environ["FEED_HOST"], os.environ["FEED_PORT"]))
        link.sendall(b"GET /ticks HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n")
        assert b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in link.recv(999)
        link.sendall(b"\x89\x7f" + b"\xff" * 8)
        assert link.makefile("rb").read() == b"\x88\x02\x03\xea"
    """))
    assert done.code == 0, done.text
