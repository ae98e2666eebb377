"""The catalogue against correct and defective clients. Real libraries are in tests/clients."""

import shlex

import pytest
from conftest import CLIENT, CURL, PROJECT, RETRYING_CURL, python


def test_a_correct_client_passes_and_keeps_to_the_block_that_is_written_for_it(brownout):
    done = brownout("audit", "--", *CLIENT, "POST")
    policy = done.results["policy"]
    assert done.code == 0 and len(done.verdicts) >= 25, done.text
    assert [policy[key] for key in ("attempts", "attempts_exact", "jitter", "timeout_ms", "retry_after")] == [4, True, "partial", 1000, "honoured"]
    assert {"408", "503", "reset", "hang"} <= set(policy["retries_on"]) and "401" not in policy["retries_on"]
    kept = brownout.run("repeat = 12\nfault.kind = 'status'\n" + policy["expect_block"] + "outcome = 'failure'", [*CLIENT, "POST"])
    assert kept.code == 0, kept.text


@pytest.mark.parametrize(
    "method, bug, only, failed",
    [
        ("GET", "never-retries", "503_once", {"outcome"}),
        ("POST", "never-retries", "503_once", set()),
        ("POST", "no-key", "write", {"no_duplicates", "same_result"}),
        ("GET", "ignores-dates", "retry_after", {"retry_after"}),
        ("GET", "retries-everything", "permanent", {"stops_on_permanent"}),
        ("GET", "flat-backoff", "503_endless", set()),
        ("GET", "no-timeout", "hang", {"finishes"}),
    ],
)
def test_it_tells_unsafe_from_different(brownout, method, bug, only, failed):
    assert brownout("audit", "--filter", only, "--", *CLIENT, method, bug).failed == failed


def test_the_card_of_curl_and_the_command_that_shows_a_failure_again(brownout):
    done = brownout("audit", "--filter", "503", "--filter", "hang_headers", "--", *RETRYING_CURL)
    policy = done.results["policy"]
    assert [policy[key] for key in ("attempts", "curve", "base_ms", "factor", "jitter", "timeout_ms")] == [4, "exponential", 1000, 2, "none", None]
    again = brownout.finish(brownout.start(*shlex.split(done.scenario["reproduce"])[1:]), "brownout-report/again")
    assert again.failed == {"jitter"}


def test_a_timeout_that_grows_has_no_figure(brownout):
    growing = ["sh", "-c", "for seconds in 2 4 8 16; do curl -fs -m $seconds $UPSTREAM_URL && exit; done"]
    done = brownout("audit", "--filter", "hang_headers", "--", *growing)
    assert (done.code, done.results["policy"]["timeout_ms"]) == (0, None)


def test_loops_inside_one_another(brownout):
    assert brownout("audit", "--filter", "503_endless", "--", *CLIENT, "GET", "nested-retries").results["policy"]["nested"] == [2, 4]


def test_a_client_that_never_gives_up_has_at_least_so_many_attempts(brownout):
    forever = ["sh", "-c", "until curl -fs $UPSTREAM_URL; do sleep 1000; done"]
    policy = brownout("audit", "--filter", "503_endless", "--time-limit", "100500s", "--", *forever).results["policy"]
    assert (policy["attempts"], policy["attempts_exact"], policy["curve"]) == (101, False, "constant")


@pytest.mark.parametrize("command, said", [(["echo", "hello"], "no request arrived"), (["sh", "-c", "curl -s $UPSTREAM_URL; echo hello; false"], "exit 1")])
def test_a_program_that_fails_against_a_healthy_upstream(brownout, command, said):
    done = brownout("audit", "--", *command)
    assert done.code == 2 and all(text in done.text for text in (said, "hello", "UPSTREAM_URL", "--env"))


def test_the_url_by_another_variable_or_from_a_file(brownout):
    assert brownout("audit", "--env", "SHOP", "--filter", "503_once", "--", "sh", "-c", "curl -f --retry 1 $SHOP").code == 0
    brownout.write("api.toml", "route.shop.item.request = 'GET /item'\nfault.kind = 'hang'\nexpect.outcome = 'failure'")
    done = brownout("audit", "--scenario", "api.toml", "--filter", "503_once", "--", *CURL)
    assert (done.failed, done.run["exchanges"][0]["route"]) == ({"outcome"}, "shop.item")


def test_an_sdk_gets_a_dummy_key(brownout):
    client = python("""
        import urllib.request
        assert os.environ["OPENAI_API_KEY"] != "sk-real-key"
        print(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", b'{"stream": true}').read())
    """)
    done = brownout("audit", "--api", "openai", "--filter", "stream_ends", "--", *client, env={"OPENAI_API_KEY": "sk-real-key"})
    assert done.failed == {"honest", "same_result"}


def test_the_examples_are_valid(brownout):
    assert brownout("validate", PROJECT / "scenarios").code == 0


TWO_POLICIES = ["sh", "-c", "curl -fsL -m5 --retry 2 $UPSTREAM_URL/user && curl -fsL -m9 -d x $UPSTREAM_URL/orders"]


def test_each_request_is_aimed_at_and_each_policy_has_a_card(brownout):
    done = brownout("audit", "--tag", "schedule", "--tag", "timeout", "--", *TWO_POLICIES)
    cards = [(card["requests"], card["attempts"], card["timeout_ms"]) for card in done.results["policies"]]
    assert cards == [(["GET /user"], 3, 5000), (["POST /orders"], 1, 9000)] and done.results["policy"] == done.results["policies"][0]
    assert "aimed at GET /user, POST /orders" in done.text and "Taken for writes, by their method: POST /orders" in done.text
    for shard in ("1", "2"):
        brownout("audit", "--tag", "schedule", "--tag", "timeout", "--shard", f"{shard}/2", "--out", shard, "--", *TWO_POLICIES)
    assert [(card["requests"], card["attempts"], card["timeout_ms"]) for card in brownout("report", "1", "2").results["policies"]] == cards


def test_of_many_like_requests_it_takes_the_first_the_middle_and_the_last(brownout):
    done = brownout("audit", "--filter", "rejected-once", "--", "curl", "-fs", "--fail-early", "{{upstream.url}}/items/[1-9]")
    assert [[e["path"] for e in s["runs"][0]["exchanges"] if e["fault"]] for s in done.results["scenarios"]] == [["/items/1"], ["/items/5"], ["/items/9"]]


def test_a_card_does_not_say_no_retry_beside_what_is_retried(brownout):
    only_429 = ["sh", "-c", "for n in 1 2 3; do code=$(curl -so /dev/null -w '%{http_code}' $UPSTREAM_URL); [ $code = 429 ] || break; sleep 1; done; [ $code = 200 ]"]
    policy = brownout("audit", "--tag", "status", "--", *only_429).results["policy"]
    assert (policy["attempts"], policy["retries_on"]) == (3, ["429"])


def test_its_advice_can_be_followed(brownout):
    words = ("audit", "--filter", "wire_reset")
    done = brownout(*words, "--", *CURL)
    assert "--skip outcome" in done.check("outcome")["fix"] and "expect" not in done.check("outcome")["fix"]
    assert brownout(*words, "--skip", "outcome", "--", *CURL).code == 0
    assert brownout(*words, "--scenario", brownout.write("api.toml", "expect.skip = 'outcome'"), "--", *CURL).code == 0


def test_in_real_time_a_client_with_no_timeout_fails_at_the_limit_and_a_hint_is_not_held_against_it(brownout):
    done = brownout("audit", "--clock", "real", "--time-limit", "2s", "--filter", "hang_headers", "--filter", "retry_after_seconds", "--", *RETRYING_CURL)
    assert (list(done.verdicts.values()), done.failed) == (["fail", "pass"], {"finishes"})


def test_a_loop_without_end_is_stopped(brownout):
    spinning = python("""
        import http.client
        connection = http.client.HTTPConnection(url[7:])
        while connection.request("GET", "/") or (reply := connection.getresponse()).read() and reply.status != 200: pass
    """)
    done = brownout("audit", "--filter", "500_endless", "--", *spinning)
    assert (done.run["calls"][0]["ending"], done.failed) == ("request_limit", {"finishes", "backoff"})
