"""A search tries all that it claims to, the likeliest first, and loses nothing when it is cut short."""

import os
import signal
import subprocess
import sys

import pytest
from conftest import eventually, python

ROUTES = """
    route.flights.book = { request = "POST /bookings", effect = true, idempotency = "key" }
    route.flights.cancel = { request = "DELETE /bookings/{id}", undoes = "flights.book" }
    route.hotels.check = { request = "GET /rooms" }
"""
# It forgets its undo if the booking's first attempt met $1. Nothing on the wire shows that state.
TRIP = """
    c() { curl -fsSL -m 5 -o /dev/null -w '%{http_code}' "$@"; }
    transient() { case $1 in 400|401|404|422) return 1;; 429) sleep 180;; esac; }
    cancel() { for i in 1 2 3; do s=$(c -X DELETE $FLIGHTS_URL/bookings/k1) && return; transient $s || return; sleep 11; done; }
    book() { s=$(c -d x=1 -H 'Idempotency-Key: k1' $FLIGHTS_URL/bookings); }
    undo=cancel
    book || { [ "$s" = "$1" ] && undo=:; transient $s && sleep 11 && book; } || { cancel; exit 1; }
    s=$(c $HOTELS_URL/rooms) || { $undo; exit 1; }
"""


def ways_to_fail(done):
    return {finding["failure"] for finding in done.results["exploration"]["findings"]}


def explore(brownout, *words, text=ROUTES):
    return brownout("explore", brownout.write("s.toml", text), "--skip", "outcome", *words)


def test_a_retry_path_that_forgets_its_undo_is_found_early(brownout):
    brownout.write("trip.sh", TRIP)
    findings = explore(brownout, "--max-runs", "250", "--", "sh", "trip.sh", "503").results["exploration"]["findings"]
    assert [(finding["checks"], finding["faults"]) for finding in findings] == [(["no_orphans"], ["flights.book gets a 503", "hotels.check gets a 503"])]


STEPS = "[[step]]\ncall = 'flights.book'\nundo = 'flights.cancel'\n[[step]]\ncall = 'hotels.check'\n"


@pytest.mark.parametrize("text, has_defect", [
    (ROUTES + STEPS, False),
    (ROUTES + STEPS.replace("undo = 'flights.cancel'\n", ""), True),
    (ROUTES + "policy.retry.attempts = 1\n" + STEPS, True),
    (ROUTES + "policy.retry.on = ['4xx', '5xx']\n" + STEPS, True),
], ids=["sound", "no undo", "no retry", "retries what is permanent"])
def test_the_default_search_finds_each_failure_that_an_exhaustive_one_does(brownout, text, has_defect):
    def failures(*words):
        done = explore(brownout, "--complete", *words, text=text)
        assert done.results["exploration"]["left"] == 0 and "The search is complete" in done.text, done.text
        return {failure for way in ways_to_fail(done) for failure in way.split()}, done.results["exploration"]["runs"]

    (found, runs), (all_found, all_runs) = failures(), failures("--thorough")
    assert found == all_found and bool(found) == has_defect and runs < all_runs


@pytest.mark.parametrize("after", ["503", "429"])
def test_the_same_holds_for_a_program_with_hidden_state(brownout, after):
    """The whole of an exhaustive search takes minutes, so this takes the shard with the first fault that matters."""
    command = ("--", "sh", brownout.write("trip.sh", TRIP), after)

    def has_it(shard):
        search = explore(brownout, "--depth", "1", "--shard", shard, *command).results["exploration"]
        return ("flights.book", f"{after} once") in {(search["requests"][cell["row"]], search["faults"][cell["column"]]) for cell in search["grid"]}

    shard = next(filter(has_it, (f"{index}/30" for index in range(1, 31))))
    default, exhaustive = (explore(brownout, "--complete", "--shard", shard, *words, *command) for words in ([], ["--thorough"]))
    assert default.failed == exhaustive.failed == {"no_orphans"} and exhaustive.results["exploration"]["left"] == 0, exhaustive.text


CHATTY = "for n in $(seq 30); do set -- \"$@\" $UPSTREAM_URL/items/$n; done; curl -fsL -m 5 --fail-early \"$@\" && curl -fsL -m 5 --retry 1 --retry-all-errors -d x $UPSTREAM_URL/pay"


def test_writes_go_before_reads_and_different_requests_before_like_ones(brownout):
    done = explore(brownout, "--max-runs", "6", "--", "sh", "-c", CHATTY + " >/dev/null", text="")
    assert "no_duplicates" in done.failed and done.results["exploration"]["left"] > 500 and "partial" in done.text


def test_requests_that_race_each_meet_every_fault(brownout):
    script = "for n in $(shuf -e a b c); do { curl -fsL -m 5 -o /dev/null $UPSTREAM_URL/$n || [ $n = c ] || kill $$; } & sleep 0.0$(shuf -i 1-5 -n 1); done; wait"
    done = explore(brownout, "--depth", "1", "--skip", "finishes", "--", "sh", "-c", script, text="")
    honest = [s for s in done.results["scenarios"] if any(c["id"] == "honest" and c["status"] == "fail" for c in s["checks"])]
    assert honest and "/c" in {e["path"] for e in honest[0]["runs"][0]["exchanges"] if e["fault"]}, done.text
    assert (done.results["exploration"]["unconfirmed"], done.results["exploration"]["missed"]) == (0, 0)


CARELESS = "curl -s -m 5 $UPSTREAM_URL; echo >>OUTSIDE/runs; [ $(wc -l <OUTSIDE/runs) -le 3 ] || sleep 100"


@pytest.mark.parametrize("how", ["interrupt", "budget"])
def test_a_search_that_is_cut_short_ends_its_runs_and_keeps_its_failure(brownout, outside, how):
    """The third run fails, and the fourth would outlast the test."""
    brownout.write("s.toml", "clock = 'real'")
    budget = ["--max-time", "3s"] if how == "budget" else []
    process = brownout.start("explore", "s.toml", "--jobs", "1", *budget, "--", "sh", "-c", CARELESS.replace("OUTSIDE", str(outside)))
    if how == "interrupt":
        eventually(lambda: (outside / "runs").exists() and len((outside / "runs").read_text()) == 4)
        process.send_signal(signal.SIGINT)
    done = brownout.finish(process)
    exploration = done.results["exploration"]
    assert (done.code, exploration["runs"], exploration["unconfirmed"]) == (130 if how == "interrupt" else 1, 1, 0), done.text
    [finding] = exploration["findings"]
    assert "before this was tried again" in finding["sentence"] and "honest" in finding["checks"] and (brownout.folder / finding["file"]).exists()
    assert len((outside / "runs").read_text()) == 4 and exploration["left"] > 20


def test_a_finding_keeps_the_commands_of_the_command_line(brownout):
    script = "for try in 1 2; do echo row >>rows; curl -fs -m 5 $UPSTREAM_URL && exit; sleep 1; done; exit 1"
    done = explore(brownout, "--max-runs", "1", "--setup", "echo head >rows", "--observe", "cat rows", "--", "sh", "-c", script, text="")
    assert done.failed == {"same_result"} == brownout("run", done.report / "found", "--out", "again").failed


STEP_NAMES = "login reserve quote charge pack label ship invoice mail archive audit notify close createPaymentIntentForCustomer"


def posting(paths, keyless):
    return ["sh", "-c", f"""for path in {paths}; do key="Idempotency-Key: k-$path"; [ $path != {keyless} ] || key="X: y"
        curl -fsL -m 5 --retry 1 --retry-all-errors -o /dev/null -H "$key" -d x $UPSTREAM_URL/api/$path || exit; done"""]


@pytest.mark.parametrize("paths, keyless, aimed", [
    (STEP_NAMES, "charge", 14),
    (" ".join(f"report-{n}.csv" for n in range(14)) + " app-2.0-py3-none-any.whl", "report-4.csv", 15),
    ("$(seq 20)", "4", 4),
])
def test_an_audit_aims_at_every_endpoint_and_file_and_at_each_form_of_like_requests(brownout, paths, keyless, aimed):
    done = brownout("audit", "--filter", "reply_lost-once", "--", *posting(paths, keyless))
    assert "no_duplicates" in done.failed and len(done.results["coverage"]["aimed_at"]) == aimed, done.text


def test_beyond_its_limit_an_audit_takes_the_odd_request_and_says_what_it_left(brownout):
    script = "curl -fs --fail-early $UPSTREAM_URL/files/a[1-110].bin && curl -fs --retry 1 --retry-all-errors -d x $UPSTREAM_URL/zap"
    done = brownout("audit", "--filter", "reply_lost-once", "--", "sh", "-c", script)
    assert "no_duplicates" in done.failed and len(done.results["coverage"]["left_out"]) == 11 and "11 of them" in done.results["gate"]["warnings"][0]


def test_a_stalled_body_meets_every_request(brownout):
    done = brownout("audit", "--filter", "stall", "--", "sh", "-c", "curl -fs -m 5 $UPSTREAM_URL/a && curl -fs $UPSTREAM_URL/b")
    assert done.verdicts == {"GET /a stalls after its headers": "pass", "GET /b stalls after its headers": "fail"}


@pytest.mark.parametrize("refreshes, failed", [("1", set()), ("5000", {"finishes"})])
def test_an_endless_401_spares_the_token_endpoint(brownout, refreshes, failed):
    client = python(f"""
        import http.client
        def ask(method, path, token):
            connection = http.client.HTTPConnection(url[7:], timeout=5)
            connection.request(method, path, headers={{"Authorization": f"Bearer token-{{token}}"}})
            return connection.getresponse().status
        for token in range({refreshes} + 1):
            if ask("GET", "/item", token) == 200: sys.exit()
            if ask("GET", "/token", "refresh") != 200: break
        sys.exit(1)
    """)
    done = brownout("audit", "--filter", "permanent_401", "--skip", "stops_on_permanent", "--skip", "backoff", "--", *client)
    assert done.failed == failed and {e["status"] for e in done.run["exchanges"] if e["path"] == "/token"} == {200}


def test_a_models_faults_are_tried_beside_a_tool_server(brownout):
    brownout.write("s.toml", "upstream.openai.api = 'openai'\nroute.shop.help.request = 'GET /help'")
    script = """curl -fs $SHOP_URL/help && curl -fs --retry 1 -d '{"stream": true}' $OPENAI_BASE_URL/chat/completions"""
    done = brownout("audit", "--scenario", "s.toml", "--tag", "llm", "--time-limit", "1m", "--", "sh", "-c", script)
    assert len(done.verdicts) == 7 and done.verdicts["The quota is spent"] == "fail"
    assert {e["route"] for s in done.results["scenarios"] for e in s["runs"][0]["exchanges"] if e["fault"]} == {"openai.chat"}


def test_a_fault_that_loses_a_race_is_tried_again(brownout):
    brownout.write("s.toml", "".join(f"route.{name}.time = {{ request = 'GET /', optional = true }}\n" for name in ("a", "b", "c")))
    script = "for url in $(shuf -n 2 -e $A_URL $B_URL $C_URL); do curl -fs -m 5 -o /dev/null $url & done; wait"
    done = brownout("audit", "--scenario", "s.toml", "--filter", "time is rejected", "--", "sh", "-c", script)
    assert done.code == 0 and sum(any(e["fault"] for e in s["runs"][0]["exchanges"]) for s in done.results["scenarios"]) >= 3, done.text


@pytest.mark.parametrize("waits, is_right", [("1 2 4", True), ("1 20 40", False)])
def test_a_busy_machine_fails_no_correct_client_and_passes_no_wrong_one(brownout, waits, is_right):
    for copy in range(24):
        brownout.write(f"s/{copy}.toml", f"""
            fault = {{ kind = "status", first = 3 }}
            subject.command = "for wait in {waits} 0; do curl -fs $UPSTREAM_URL && exit; sleep $wait; done; exit 1"
            expect.retry = {{ attempts = 4, base = "1s", factor = 2, jitter = "none" }}
        """)
    on_one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})}
    with subprocess.Popen([sys.executable, "-c", "import time\nend = time.time() + 120\nwhile time.time() < end: pass"], **on_one_core) as load:
        try:
            verdicts = set(brownout("run", "s", "--jobs", "24", **on_one_core).verdicts.values())
        finally:
            load.kill()
    assert ("pass" if is_right else "fail") in verdicts and ("fail" if is_right else "pass") not in verdicts


def test_a_users_check_replaces_the_built_in_one_of_its_id(brownout):
    done = brownout.run("fault.kind = 'status'\ncheck = { id = 'outcome', command = 'echo fine' }", ["curl", "-fs", "{{upstream.url}}"])
    assert done.code == 0 and [c["message"] for c in done.scenario["checks"] if c["id"] == "outcome"] == ["fine"]
