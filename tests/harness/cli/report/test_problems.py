"""One problem for each cause, with a fix that fits; its score, its acceptance, and the card beside it."""

import re
import subprocess
import sys
import tomllib

import pytest
from conftest import BROWNOUT, CURL, python

NAIVE = python("""
    import urllib.request
    def send(path, body=None):
        for attempt in range(4):
            try:
                return urllib.request.urlopen(url + path, body).read()
            except OSError:
                time.sleep(2**attempt)
        sys.exit("the shop is down")
    send("/items/teapot")
    for path in sys.argv[1:]:
        send(path, b"teapot")
""")
ORDERS = "route.shop.order = { request = 'POST /orders', effect = true }\n"
CANCEL = "route.shop.cancel = { request = 'DELETE /orders/{id}', undoes = 'shop.order' }\n"


def problems(done):
    return [(problem["check"], problem["also_fails"], problem["title"]) for problem in done.results["problems"]]


def test_a_naive_program_gets_each_problem_once_and_accepts_each_once(brownout):
    done = brownout("audit", "--save-accepted", "a.toml", "--", *NAIVE, "/orders")
    assert problems(done)[:2] == [("no_duplicates", ["same_result"], "Orders twice when a reply is lost"),
                                  ("finishes", [], "Waits for ever when no reply comes")]
    assert [problem["requests"] for problem in done.results["problems"][:2]] == [["POST /orders"], ["GET /items/teapot", "POST /orders"]]
    assert max(done.results["score"][part] for part in ("overall", "rollback", "recovery")) < 50
    assert {"400", "401", "404"} <= set(done.results["policy"]["retries_on"])
    assert re.search(r"^  counted at +an endless 503$", done.text, re.M)
    assert len(re.findall("^PASS", done.text, re.M)) == 1 and done.text.partition("Retry policy")[2].count("\n") < 50
    verbose = brownout("report", "brownout-report", "--verbose", "--out", "again")
    assert len(re.findall("^PASS", verbose.text, re.M)) == list(done.verdicts.values()).count("pass")

    entries = tomllib.loads((brownout.folder / "a.toml").read_text())["accepted"]
    assert len(entries) == len(problems(done)) == 5 and not any("scenario" in entry for entry in entries)
    accepted = brownout("report", "brownout-report", "--accepted", "a.toml", "--save-accepted", "a.toml", "--out", "again")
    assert (accepted.code, accepted.results["gate"].get("warnings")) == (0, None) and 50 < accepted.results["score"]["overall"] < 100
    assert tomllib.loads((brownout.folder / "a.toml").read_text())["accepted"] == entries

    grown = brownout("audit", "--filter", "reply_lost", "--accepted", "a.toml", "--", *NAIVE, "/orders", "/charges")
    assert grown.code == 1 and [(p["state"], p["title"]) for p in grown.results["problems"]] == [
        ("new", "Charges twice when a reply is lost"), ("known", "Orders twice when a reply is lost")]
    # Neither a part of the audit nor another command can tell that an entry is spent.
    brownout("audit", "--filter", "502_once", "--save-accepted", "a.toml", "--", *NAIVE)
    brownout.run("", CURL, "--save-accepted", "a.toml")
    assert tomllib.loads((brownout.folder / "a.toml").read_text())["accepted"] == entries


def test_passing_faults_do_not_raise_an_audits_score(brownout):
    few, more = (brownout("audit", "--filter", "retry_after_date", *words, "--", *NAIVE).results for words in ([], ["--filter", "_once"]))
    assert len(more["scenarios"]) > 5 * len(few["scenarios"]) and more["score"]["overall"] == few["score"]["overall"] < 100


def test_passing_scenarios_do_not_dilute_a_critical_failure_unless_it_is_accepted(brownout):
    post = "subject.command = 'curl -fsS --retry 1 -d a $SHOP_URL/orders'\n" + ORDERS
    for number in range(4):
        brownout.write(f"s/{number}.toml", post + ("" if number else "fault = { kind = 'status', first = 1, commit = true }"))
    score = brownout("run", "s", "--save-accepted", "a.toml").results["score"]
    assert (score["overall"], score["rollback"]) == (49, 49)
    assert (brownout.folder / "a.toml").read_text().count("[[accepted]]") == 1
    done = brownout("run", "s", "--accepted", "a.toml")
    assert (done.code, done.results["score"]["rollback"]) == (0, 75), done.text


def test_an_orphan_is_part_of_the_hang_that_was_stopped_and_the_evidence_is_what_hung(brownout):
    script = "curl -s -d a $SHOP_URL/orders; (while sleep 600; do curl -s $SHOP_URL/beat; done) & curl -s $SHOP_URL/pay"
    routes = "route.shop.pay.request = 'GET /pay'\nroute.shop.beat = { request = 'GET /beat', optional = true }\n"
    done = brownout.run(ORDERS + CANCEL + routes + "fault = { on = 'shop.pay', kind = 'hang' }", ["sh", "-c", script])
    assert problems(done) == [("finishes", ["outcome", "no_orphans"], "Waits for ever when no reply comes")]
    assert [done.run["exchanges"][id - 1]["path"] for id in done.check("finishes")["exchanges"]] == ["/pay"]


def test_an_orphan_of_a_call_that_ended_by_itself_is_a_problem_of_its_own(brownout):
    done = brownout.run(ORDERS + CANCEL + "expect.outcome = 'failure'", ["sh", "-c", "curl -s -d a $SHOP_URL/orders; false"])
    assert problems(done) == [("no_orphans", [], "Leaves a write behind when it fails")]


def test_one_missing_option_is_one_problem(brownout):
    script = "curl -fsS -m 9 $UPSTREAM_URL/item && curl -fsS -m 9 -d a $UPSTREAM_URL/orders"
    done = brownout("audit", "--filter", "redirect", "--save-accepted", "a.toml", "--", "sh", "-c", script)
    assert [problem[2] for problem in problems(done)] == ["Does not follow a redirect"] and len(done.failed) > 1
    assert (brownout.folder / "a.toml").read_text().count("[[accepted]]") == 1
    assert brownout("report", "brownout-report", "--accepted", "a.toml").code == 0


def test_a_permanent_error_is_not_both_to_be_retried_and_not(brownout):
    done = brownout.run("fault = { kind = 'status', status = 404 }", [*CURL, "--retry", "2", "--retry-all-errors"])
    assert done.failed == {"outcome", "stops_on_permanent"} and "retry transient" not in done.text


def test_a_killed_program_is_not_told_to_check_the_status(brownout):
    script = "test -e $STATE_DIR/done && exit; touch $STATE_DIR/done; curl -fsS -d a $SHOP_URL/orders"
    done = brownout.run(ORDERS + "subject.restart = true\nfault = { kind = 'crash', first = 1, commit = false }", ["sh", "-c", script])
    assert [problem[2] for problem in problems(done)] == ["Skips a step when it is killed and started again"]


def test_a_drained_pool_is_not_told_to_retry(brownout):
    brownout.write("service.py", """
        import http.server, os, threading, urllib.request
        pool = threading.Semaphore()
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                status = 503
                while status != 200 and pool.acquire(timeout=1):
                    try:
                        status = urllib.request.urlopen(os.environ["UPSTREAM_URL"]).status
                        pool.release()
                    except OSError:
                        status = 200
                self.send_response(status)
                self.end_headers()
        http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()""")
    done = brownout.run(f"""subject = {{ service = ['{sys.executable}', 'service.py'], call = 'GET /' }}
        load.calls = 3\nexpect.skip = ['honest', 'same_result']\nfault = {{ kind = 'status', first = 1 }}""")
    assert [problem[2] for problem in problems(done)] == ["Stays broken after the fault is over"], done.text


def test_a_fallback_that_lost_the_tools_is_told_so(brownout):
    agent = python("""
        import json, urllib.request
        def ask(**more):
            body = json.dumps({"messages": [{"role": "user", "content": "refund"}], **more}).encode()
            return json.load(urllib.request.urlopen(urllib.request.Request(url + "/chat", body, {"Content-Type": "application/json"})))
        try:
            reply = ask(model="large", tools=[{"name": "refund"}])
        except OSError:
            reply = ask(model="small")
        if reply["calls_tool"]:
            urllib.request.urlopen(url + "/orders", b"refund")
    """)
    done = brownout.run(ORDERS + """route.shop.large = { request = 'POST /chat', match.json.model = 'large', json.calls_tool = true }
        route.shop.small = { request = 'POST /chat', match.json.model = 'small', json.calls_tool = false, fallback_for = ['shop.large'] }
        fault = { on = 'shop.large', kind = 'status' }""", agent)
    assert [problem[2] for problem in problems(done)] == ["Falls back on a model without its tools"], done.text


def test_the_evidence_has_the_write_that_the_sentence_names(brownout):
    script = "curl -fs -d a $SHOP_URL/orders; curl -fs $SHOP_URL/item || { curl -fs -d b $SHOP_URL/orders; curl -fs $SHOP_URL/item; }"
    done = brownout.run(ORDERS + "route.shop.item.request = 'GET /item'\nfault = { on = 'shop.item', kind = 'status', first = 1 }", ["sh", "-c", script])
    check = done.check("same_result")
    assert "2 live effects of POST /orders" in check["message"] and check["exchanges"] == [1, 2, 3, 4]


def test_scenarios_that_could_not_run_are_one_problem(brownout):
    for name in "ab":
        brownout.write(f"s/{name}.toml", "subject.command = ['./gone']")
    done = brownout("run", "s")
    assert problems(done) == [("could_not_run", [], "Could not run")] and done.text.count("cannot start ./gone") == 1


def test_the_card_says_against_what_it_counted(brownout):
    only_resets = python("""
        import urllib.request
        for _ in range(5):
            try:
                sys.exit(print(urllib.request.urlopen(url, timeout=5).read()))
            except ConnectionError:
                time.sleep(1)
        sys.exit(1)
    """)
    policy = brownout("audit", "--", *only_resets).results["policy"]
    assert policy["attempts"] == 5 and re.fullmatch("an endless (reset|close); it does not retry 503", policy["attempts_against"])


def test_each_block_of_the_cards_validates_where_it_is_pasted(brownout):
    script = "curl -fsS -m 9 --retry 3 $UPSTREAM_URL/item && curl -fsS -m 4 -d a $UPSTREAM_URL/orders"
    policies = brownout("audit", "--tag", "schedule", "--tag", "timeout", "--", "sh", "-c", script).results["policies"]
    assert len(policies) == 2
    for policy in policies:
        brownout.write("pasted.toml", "subject.command = 'true'\n" + policy["expect_block"])
        assert "attempts" in policy["expect_block"] and brownout("validate", "pasted.toml").code == 0


def test_a_request_that_lost_a_race_has_not_timed_out(brownout):
    racing = python("""
        import queue, threading, urllib.request
        answers = queue.Queue()
        for path in "/near", "/far":
            threading.Thread(target=lambda path=path: answers.put(urllib.request.urlopen(url + path, timeout=5)), daemon=True).start()
        answers.get(timeout=6)
    """)
    brownout.write("r.toml", "".join(f"route.dns.{name} = {{ request = 'GET /{name}', latency = '200ms', optional = true }}\n" for name in ("near", "far")))
    policies = brownout("audit", "--scenario", "r.toml", "--filter", "never answered", "--", *racing).results["policies"]
    assert [policy["timeout_ms"] for policy in policies] == [None]


@pytest.mark.parametrize("word", ["one\ntwo\n", "it's\ta \\n", "\x1b[1m ##[error] é", "::stop"])
def test_the_command_that_shows_it_again_has_the_same_words(brownout, word):
    command = ["sh", "-c", 'curl -s $UPSTREAM_URL >/dev/null; printf %s "$0" | od -An -tx1; false', word]
    done = brownout.run("", command)
    again = re.search("Again: brownout (.*)", done.text)[1]
    shown = subprocess.run(["bash", "-c", f"'{BROWNOUT}' {again}"], capture_output=True, text=True).stdout
    assert "".join(re.findall(r"^ +\|(.*)", shown, re.M)).split() == [f"{byte:02x}" for byte in word.encode()], shown


@pytest.mark.parametrize("text", ['subject.command = ["curl", "-u", "bob:MADEUP-one", "{{shpo.url}}"]',
                                  'subject.command = ["curl", "--token",\n  "MADEUP-one", "{{shpo.url}}"]',
                                  'subject.command = """\n  mysql -pMADEUP-one {{shpo.url}}"""',
                                  "subject.env.DB_PASSWORD = MADEUP-one",
                                  'subject.command = "curl -u bob:' + "MADEUP-one" * 30 + ' {{shpo.url}}"'])
def test_the_line_that_an_error_quotes_has_no_password(brownout, text):
    done = brownout.run(text)
    assert done.code == 2 and "[redacted]" in done.text and "MADEUP" not in done.text and "-one" not in done.text, done.text


@pytest.mark.parametrize(("file", "is_shown"), [("list.csv", True), ("token.txt", False), (".netrc", False)])
def test_a_file_that_differs_is_quoted_unless_it_is_one_of_credentials(brownout, file, is_shown):
    script = f"curl -fs $SHOP_URL/list >>{file} || curl -fs $SHOP_URL/list >>{file}"
    done = brownout.run('route.shop.list = { request = "GET /list", body = "kettle,20\\nteapot,25\\nsaucer,5\\n" }\n'
                        "fault = { kind = 'truncate', first = 1 }", ["sh", "-c", script])
    (differing,) = done.check("same_result")["files"]
    assert differing["what"].startswith(file) and bool(differing["usual"] + differing["found"]) == is_shown
