"""A transcript has what the client received, whatever the fault."""

import json
import re

import pytest
from conftest import PROJECT, python

# Prints the body as it came, without the framing of chunks.
RECEIVER = python("""
    import contextlib, json, re, socket
    link = socket.create_connection((os.environ["UPSTREAM_HOST"], os.environ["UPSTREAM_PORT"]), timeout=30)
    body = b'{"model":"m","messages":[],"stream":true,"items":[1,2]}'
    link.sendall(b"POST %s HTTP/1.1\\r\\nHost: a\\r\\nConnection: close\\r\\nContent-Length: %d\\r\\n\\r\\n%s" % (sys.argv[1].encode(), len(body), body))
    got, began = b"", time.time()
    with contextlib.suppress(OSError):
        while time.time() - began < 100 and (piece := link.recv(9999)):
            got += piece
            if b"\\r\\n\\r\\n" in got and sys.argv[2:]:
                break
    head, _, body = got.partition(b"\\r\\n\\r\\n") if got.startswith(b"HTTP/") else (b"", b"", got)
    if b"chunked" in head:
        body = b"".join(re.findall(rb"[0-9a-f]+\\r\\n(.*?)\\r\\n", body, re.S))
    print(json.dumps([head.decode(), body.decode(errors="replace")]))
""")
SIZED = "route.upstream.a = { request = 'POST /a', json = { name = 'a teapot with a lid', price = 1250 } }\n"
STREAM = "upstream.upstream.api = 'openai'\n"
WHOLE, CUT = False, True
FAULTS = [
    ("status", "", WHOLE), ("rate_limit", "limit = 1, per = '1h'", WHOLE), ("delay", "delay = '2s'", WHOLE), ("drip", "over = '5s'", WHOLE),
    ("hang", "", WHOLE), ("hang", "at = 'body'", CUT), ("reset", "", WHOLE), ("close", "", WHOLE), ("garbage", "", WHOLE),
    ("truncate", "", CUT), ("malformed_json", "", WHOLE), ("wrong_json", "", WHOLE), ("soft_error", "", WHOLE), ("corrupt", "", WHOLE),
    ("throttle", "rate = '1 kB/s'", WHOLE), ("ignore_range", "", WHOLE), ("refuse_stream", "", WHOLE), ("reset_stream", "", WHOLE),
    ("goaway", "", WHOLE), ("freeze", "", WHOLE),
]
STREAM_FAULTS = [("stream_cut", f"how = '{how}'", CUT) for how in ("clean", "reset", "hang", "error")] + [("truncate", "", CUT)]
# No request comes or is struck, the client is killed, or the fault puts another whole reply in place of the good one, as `status` does.
NOT_TRIED = {"refuse", "blackhole", "certificate", "dns", "crash", "partial", "session_lost", "duplicate", "reorder", "hang_up", "model"}


def test_every_kind_of_fault_is_among_these():
    kinds = set(re.findall(r"^BROWNOUT_FAULT\((\w+)\)", (PROJECT / "mocks/faults/kinds.inc").read_text(), re.M))
    assert kinds == {fault[0] for fault in FAULTS + STREAM_FAULTS} | NOT_TRIED


@pytest.mark.parametrize(("world", "kind", "keys", "is_cut"), [(SIZED, *one) for one in FAULTS] + [(STREAM, *one) for one in STREAM_FAULTS])
def test_it_is_what_the_client_received(brownout, world, kind, keys, is_cut):
    path = "/a" if world == SIZED else "/v1/chat/completions"
    done = brownout.run(f"{world}reference = false\nfault = {{ kind = '{kind}'{keys and ', '}{keys} }}", [*RECEIVER, path])
    head, body = json.loads(done.run["calls"][0]["output"])
    reply, has_mark, mark = done.run["exchanges"][0]["transcript"]["reply"].partition("\n[cut here, after ")
    assert (reply.partition("\n\n")[2] if head else reply) == body
    assert reply.startswith(head.partition("\r")[0].removeprefix("HTTP/1.1 "))
    assert bool(has_mark) == is_cut and (not is_cut or mark.startswith(f"{len(body.encode()):,} byte"))


def test_a_client_that_leaves_did_not_get_the_rest(brownout):
    done = brownout.run(SIZED + "fault = { kind = 'drip', over = '50s' }", [*RECEIVER, "/a", "leaves"])
    reply = done.run["exchanges"][0]["transcript"]["reply"]
    assert "teapot" not in reply and reply.endswith("the client left]")
