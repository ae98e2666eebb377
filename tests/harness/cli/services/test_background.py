"""What a service tells its caller: `poll`, `expect.status`; a route that `finds`; long outages; `parallel`."""

import pytest
from conftest import python
from shop import ACCEPTED, AT_ONCE, POLLED, ROUTES, subject

REJECTED = "fault = { on = 'shop.send', kind = 'status', status = 422 }\n"


@pytest.mark.parametrize(("defect", "failed"), [("", set()), ("never-undoes", {"no_orphans"}), ("says-done", {"outcome", "honest", "no_stray_undo"})])
def test_the_end_of_the_work_is_the_outcome(brownout, defect, failed):
    text = ROUTES + POLLED + REJECTED + "load = { calls = 4, concurrency = 2 }\nexpect = { outcome = 'failure', status = 202 }"
    done = brownout.run(text, subject("shop.py", defect))
    assert (done.code, done.failed) == (bool(failed), failed), done.text


def test_a_link_is_followed_at_the_service_and_a_limit_is_met_exactly(brownout):
    text = ROUTES + POLLED.replace("/orders/{{reply.id}}", "{{reply.header.Location}}") + "fault = { kind = 'delay', delay = '4s' }\n"
    assert brownout.run(text + "expect.within = '12.2s'", subject("shop.py")).code == 0
    assert brownout.run(text + "expect.within = '10s'", subject("shop.py")).failed == {"in_time"}


@pytest.mark.parametrize("defect", ["", "never-undoes"])
def test_a_202_alone_is_neither_accused_nor_passed(brownout, defect):
    done = brownout.run(ROUTES + ACCEPTED + REJECTED + "load.settle = '10s'", subject("shop.py", defect))
    assert done.scenario["verdict"] == "inconclusive" and "`poll`" in done.check("honest")["message"], done.text


@pytest.mark.parametrize(("old", "new", "said"), [("reply.id", "reply.name", "is not there"), ("'failed'", "'state'", "holds both")])
def test_a_poll_that_cannot_work_is_an_error(brownout, old, new, said):
    done = brownout.run(ROUTES + POLLED.replace(old, new).replace("'done'", "'begun'"), subject("shop.py"))
    assert done.scenario["verdict"] == "error" and said in done.text


@pytest.mark.parametrize(("status", "defect", "failed"), [("502", "", set()), ("['5xx', 200]", "", set()), ("'5xx'", "blames-caller", {"status"}), ("503", "", {"status"})])
def test_the_status(brownout, status, defect, failed):
    done = brownout.run(ROUTES + AT_ONCE + REJECTED + f"expect.status = {status}", subject("shop.py", defect))
    assert (done.code, done.failed) == (bool(failed), failed), done.text


def test_a_users_own_check_may_be_called_status(brownout):
    done = brownout.run("check = { id = 'status', command = 'false' }", ["curl", "-fsS", "{{upstream.url}}"])
    assert [check["status"] for check in done.scenario["checks"] if check["id"] == "status"] == ["fail"]


LOOKS_FIRST = """
    import json, urllib.request
    def send(path, body=None):
        try:
            return json.load(urllib.request.urlopen(url + path, body, timeout=5))
        except OSError:
            time.sleep(1)
    charge = send("/charges", b'{"order":"7"}') or LOOK or send("/charges", b'{"order":"7"}')
    print(charge["state"])
"""


@pytest.mark.parametrize(("look", "commit", "statuses", "failed"), [
    ("send('/charges/7')", "true", [None, 200], set()),
    ("send('/charges/7')", "false", [None, 404, 201], set()),
    ("send('/charges/8')", "true", [None, 404, 201], {"no_duplicates", "same_result"}),
])
def test_looking_before_a_write_is_repeated(brownout, look, commit, statuses, failed):
    done = brownout.run(f"""
        reference = true
        route.shop.charge = {{ request = "POST /charges", status = 201, json.state = "paid", effect = true, ref = "{{{{json.order}}}}" }}
        route.shop.look = {{ request = "GET /charges/{{order}}", finds = "shop.charge" }}
        fault = {{ kind = "reset", commit = {commit}, first = 1 }}
    """, python(LOOKS_FIRST.replace("LOOK", look)))
    assert ([exchange["status"] for exchange in done.run["exchanges"]], done.failed) == (statuses, failed), done.text


@pytest.mark.parametrize("defect", ["", "open-breaker"])
def test_explore_keeps_a_route_down_until_the_breaker_opens(brownout, defect):
    text = ROUTES + AT_ONCE + "subject.parallel = true"
    done = brownout("explore", brownout.write("s.toml", text), "--depth", "1", "--", *subject("shop.py", defect))
    found = done.results["exploration"]["findings"]
    assert [finding["faults"] for finding in found] == [["shop.send gets a 503 throughout 12 calls"]] * bool(defect), done.text
    if defect:
        assert brownout("run", found[0]["file"], "--out", "again").failed == {"no_orphans"}
        fixed = brownout("run", found[0]["file"], "--out", "fixed", "--", *subject("shop.py"))
        assert fixed.code == 0, fixed.text


MEETS_ANOTHER = """
    import http.server, urllib.request
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            open("started/" + os.environ["PORT"], "w").close()
            urllib.request.urlopen(url).read()
            for _ in range(TRIES):
                if len(os.listdir("started")) < 2:
                    time.sleep(0.05)
            self.send_response(200 if len(os.listdir("started")) == 2 else 503)
            self.end_headers()
    http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.parametrize(("parallel", "tries", "statuses"), [("true", "1200", [200, 200]), ("false", "10", [503, 200])])
def test_services_overlap_only_where_they_may(brownout, outside, parallel, tries, statuses):
    text = f"repeat = 2\nload.settle = '0s'\nsubject = {{ call = 'GET /', parallel = {parallel} }}"
    service = MEETS_ANOTHER.replace("TRIES", tries).replace("started", str(outside))
    done = brownout.run(text, python(service), "--jobs", "2", "--clock", "real")
    assert [run["calls"][0]["status"] for run in done.scenario["runs"]] == statuses, done.text
