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
        ("POST", "no-key", "write", {"no_duplicates"}),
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
    assert brownout(*shlex.split(done.scenario["reproduce"])[1:]).failed == {"jitter"}


def test_a_timeout_that_grows_has_no_figure(brownout):
    growing = ["sh", "-c", "for seconds in 2 4 8 16; do curl -fs -m $seconds $UPSTREAM_URL && exit; done"]
    done = brownout("audit", "--filter", "hang_headers", "--", *growing)
    assert (done.code, done.results["policy"]["timeout_ms"]) == (0, None)


def test_loops_inside_one_another(brownout):
    assert brownout("audit", "--filter", "503_endless", "--", *CLIENT, "GET", "nested-retries").results["policy"]["nested"] == [2, 4]


def test_a_client_that_never_gives_up_has_at_least_so_many_attempts(brownout):
    forever = ["sh", "-c", "until curl -fs $UPSTREAM_URL; do sleep 1000; done"]
    policy = brownout("audit", "--filter", "503_endless", "--", *forever).results["policy"]
    assert (policy["attempts"], policy["attempts_exact"], policy["curve"]) == (4, False, "constant")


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
    assert done.failed == {"honest"}


def test_the_catalogue_is_ordinary_files(brownout):
    assert brownout("run", PROJECT / "scenarios/audit/503_once.toml", "--", *RETRYING_CURL).code == 0
    assert brownout("validate", PROJECT / "scenarios").code == 0
