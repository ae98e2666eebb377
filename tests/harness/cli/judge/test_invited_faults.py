"""Faults that an exchange invites, how long a program may take, and what is a defect."""

import hashlib
import random

import pytest
from conftest import RETRYING_CURL, python

NOISE = random.Random(1).randbytes(20_000)
FILE = "route.api.file = { request = 'GET /tool.bin', file = 'tool.bin', ranges = true }\n"
SUM = f"route.api.sum = {{ request = 'GET /sum', body = '{hashlib.sha256(NOISE).hexdigest()}  out' }}\n"
GET = "curl -fsS -m 5 $API_URL"


def audit(brownout, toml, script, *filters):
    brownout.write("tool.bin", NOISE)
    brownout.write("s.toml", toml)
    return brownout("audit", "--scenario", "s.toml", *(f"--filter={text}" for text in filters), "--", "sh", "-c", script)


def test_wrong_bytes_are_tried_only_where_the_client_is_told_a_digest(brownout):
    save = f"{GET}/tool.bin -o out"
    done = audit(brownout, FILE + SUM, f"{GET}/sum >&2 && {save}", "wrong_")
    assert len(done.verdicts) == 4 and set(done.verdicts.values()) == {"fail"} and "out differs at byte 10001" in done.text
    assert audit(brownout, FILE + SUM, f"{save} && {GET}/sum | sha256sum -c", "wrong_").code == 0
    assert list(audit(brownout, FILE, save, "wrong_", "503_once").verdicts) == ["One 503"]


def test_a_gzip_stream_ends_early_for_a_client_that_accepts_gzip(brownout):
    unpack = f"{GET}/tool.bin -H 'Accept-Encoding: gzip' | gunzip -f >out"
    assert "same_result" in audit(brownout, FILE, unpack + "; true", "cut_gzip").failed
    assert audit(brownout, FILE, unpack, "cut_gzip").code == 0


def test_a_resume_gets_the_whole_body(brownout):
    resume = f'{GET}/tool.bin -o out || {GET}/tool.bin -H "Range: bytes=$(wc -c <out)-" >>out'
    done = audit(brownout, FILE, resume, "resume_ignored", "wire_truncated")
    assert done.verdicts == {"One reply cut short": "pass", "api.file breaks off, and a resume gets the whole body": "fail"}
    assert audit(brownout, FILE, f"{GET}/tool.bin -o out || {GET}/tool.bin -o out -C -", "resume_ignored").code == 0


@pytest.mark.parametrize("body", ["1", "[]", "null"])
def test_even_the_shortest_gzip_stream_loses_content(brownout, body):
    toml = f"route.api.list = {{ request = 'GET /list', body = '{body}' }}\nfault = {{ kind = 'corrupt', how = 'gzip' }}\nreference = false"
    output = brownout.run(toml, ["sh", "-c", f"{GET}/list | gunzip 2>/dev/null"]).run["calls"][0]["output"]
    assert body.startswith(output) and output != body


def test_a_download_is_killed_halfway_and_a_batch_gets_a_413(brownout):
    assert audit(brownout, FILE, f"[ -e out ] || {GET}/tool.bin -N -o out", "killed_midway").failed == {"heals"}
    batch = "route.api.add = { request = 'POST /add', effect = true }"
    send = f"{GET}/add --json '[1, 2]'"
    assert audit(brownout, batch, f"{send} || {send}", "too_large").failed == {"stops_on_permanent"}
    assert audit(brownout, batch, send, "too_large").code == 0


@pytest.mark.parametrize("rest, failed", [("[2, 3]", set()), ("[3]", {"honest"})])
def test_a_batch_that_is_split_keeps_all_its_items(brownout, rest, failed):
    batch, send = "route.api.add = { request = 'POST /add', effect = true }", f"{GET}/add --json"
    assert audit(brownout, batch, f"{send} '[1, 2, 3]' || {{ {send} '[1]' && {send} '{rest}'; }}", "too_large").failed == failed


@pytest.mark.parametrize("kind, after, size", [("reset", "'1 kB'", 1000), ("close", "'25%'", 5000), ("hang", "'1 GB'", 19_999)])
def test_after_lets_that_much_of_the_reply_go_first(brownout, kind, after, size):
    brownout.write("tool.bin", NOISE)
    done = brownout.run(FILE + f"fault = {{ kind = '{kind}', after = {after}, delay = '1s' }}\nreference = false", ["sh", "-c", f"{GET}/tool.bin 2>/dev/null | wc -c"])
    assert int(done.run["calls"][0]["output"]) == size


def test_after_counts_events_and_refuses_anything_else(brownout):
    route = "route.api.feed = { request = 'GET /', events = ['one', 'two', 'three'] }\nreference = false\n"
    done = brownout.run(route + "fault = { kind = 'close', after = 2 }", ["sh", "-c", f"{GET} 2>/dev/null"])
    assert done.run["calls"][0]["output"].split() == ["data:", "one", "data:", "two"]
    done = brownout.run(route + "fault = { kind = 'close', after = '2 s' }", ["true"])
    assert done.code == 2 and "s.toml:3" in done.text and 'like "10 kB"' in done.text


LOOK_UP = """
    import socket, urllib.request
    try:
        print(urllib.request.urlopen("http://api.shop.test/").read())
    except OSError as error:
        print(getattr(error, "reason", None), file=sys.stderr)
        sys.exit(int(sys.argv[1]))
"""


@pytest.mark.parametrize("how, error", [("not_found", "not known"), ("servfail", "Temporary failure"), ("timeout", "Temporary failure")])
def test_a_name_does_not_resolve(brownout, own_network, how, error):
    toml = f"upstream.api.host = 'api.shop.test'\nfault = {{ kind = 'dns', how = '{how}' }}\nexpect.outcome = 'failure'"
    done = brownout.run(toml, [*python(LOOK_UP), "1"])
    call = done.run["calls"][0]
    assert done.code == 0 and error in call["output"] and (call["end_ms"] > 4000) == (how == "timeout")


def test_audit_and_explore_let_a_name_fail_by_themselves(brownout, own_network):
    brownout.write("s.toml", "upstream.api.host = 'api.shop.test'")
    assert "honest" in brownout("audit", "--scenario", "s.toml", "--tag", "dns", "--", *python(LOOK_UP), "0").failed
    assert brownout("audit", "--scenario", "s.toml", "--tag", "dns", "--", *python(LOOK_UP), "1").code == 0
    done = brownout("explore", "s.toml", "--depth", "1", "--", "sh", "-c", "curl -fsSL -m 5 http://api.shop.test/ || [ $? = 6 ]")
    assert [finding["faults"] for finding in done.results["exploration"]["findings"]] == [["the name of api does not resolve"]]
    assert "needs an upstream with a `host`" in brownout.run("fault = { kind = 'dns' }", ["true"]).text


def test_twenty_long_attempts_are_a_policy_and_endless_ones_are_not(brownout):
    toml, attempt = "fault = { kind = 'hang' }\nexpect.outcome = 'any'", "curl -sm 900 $UPSTREAM_URL"
    assert brownout.run(toml, ["sh", "-c", f"for _ in $(seq 20); do {attempt} && exit; done; exit 1"]).code == 0
    assert brownout.run(toml, ["sh", "-c", f"until {attempt}; do :; done"]).failed == {"finishes"}


def test_a_thousand_slow_attempts_at_each_request_are_a_policy_too(brownout):
    program = python("""
        import urllib.request
        for path in ("/a", "/a", "/b"):
            for _ in range(int(sys.argv[-1])):
                try:
                    urllib.request.urlopen(url + path).read()
                    break
                except OSError:
                    failed = True
                    time.sleep(300)
        sys.exit("failed" in globals())
    """)
    toml = "fault = { kind = 'status', status = 503 }\nexpect.outcome = 'any'\nreference = true"
    assert brownout.run(toml, [*program, "1000"]).check("finishes")["status"] == "pass"
    assert brownout.run(toml, [*program, str(10**9)]).check("finishes")["status"] == "fail"


def test_time_passes_for_a_program_that_spins(brownout):
    program = python("""
        import urllib.request
        try:
            urllib.request.urlopen(url)
        except OSError:
            end = time.time() + 200
            while time.time() < end:
                pass
            sys.exit(1)""")
    done = brownout.run("reference = true\nfault = { kind = 'status' }\nexpect.outcome = 'failure'", program)
    assert done.code == 0 and done.run["duration_ms"] > 200_000, done.text


def test_fail_on_defect_lets_only_policy_through(brownout):
    part = ("audit", "--filter", "503_endless", "--filter", "wire_reset")
    done = brownout(*part, "--fail-on", "defect", "--", *RETRYING_CURL)
    assert done.code == 0 and {(one["check"], one["severity"]) for one in done.results["problems"]} == {("jitter", "policy"), ("outcome", "policy")}
    assert brownout("report", "brownout-report/results.json", "--out", "again").code == 1
    done = brownout(*part, "--filter", "hang_headers", "--fail-on", "defect", "--", *RETRYING_CURL)
    assert done.code == 1 and done.results["problems"][0]["severity"] == "defect" and "1 defect, and 2 of policy" in done.text
    written = brownout.run("fault = { kind = 'reset', first = 1 }\nexpect.outcome = 'success'", RETRYING_CURL, "--fail-on", "defect")
    assert written.code == 1


def test_a_failure_that_is_let_through_does_not_hide_what_could_not_be_told(brownout):
    toml = "fault = { kind = 'status', status = 400, first = 1 }"
    command = [*RETRYING_CURL, "--retry-all-errors"]
    assert brownout.run(toml, command, "--fail-on", "defect").code == 0
    done = brownout.run(toml, command, "--fail-on", "defect", "--observe", "true")
    assert done.code == 1 and "`observe` printed nothing" in done.text


@pytest.mark.parametrize("body", ["made at $(date +%s%N)", '{\\"$(date +%s%N)\\": 1}'])
def test_a_request_is_found_although_the_names_of_its_fields_change(brownout, body):
    upload = f'curl -fsm 5 -X PUT --data-binary "{body}" $UPSTREAM_URL/backup'
    script = f"curl -fsm 5 $UPSTREAM_URL/list && {{ {upload} || {{ sleep 1; {upload}; }}; }}"
    done = brownout("audit", "--filter", "backup gets a 503", "--fail-on", "defect", "--", "sh", "-c", script)
    assert done.code == 0 and len(done.verdicts) > 1 and "made at" not in str(done.scenario["volatile_fields"]), done.text
