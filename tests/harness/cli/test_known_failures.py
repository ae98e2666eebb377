"""Baselines and accepted lists: a failure is known only for its scenario, its check and its route."""

import json
import tomllib
import urllib.request
import xml.etree.ElementTree

import pytest
from conftest import BLIP, CURL, SHARED

SHOP = 'expect.outcome = "failure"\n' + "".join(
    f'route.s.{thing} = {{ request = "POST /{thing}", effect = true }}\n'
    f'route.s.undo_{thing} = {{ request = "DELETE /{thing}/{{id}}", undoes = "s.{thing}" }}\n'
    for thing in ("charge", "stock")
)
ENTRY = '[[accepted]]\nscenario = "s"\ncheck = "no_orphans"\nroutes = ["s.charge"]\nreason = "refunds are made by hand"\n'


def leaks(*things):
    return ["sh", "-c", "".join(f"curl -s -d x $S_URL/{thing}; " for thing in things) + "false"]


def states(done):
    return [(problem["state"], problem["routes"]) for problem in done.results["problems"]]


def entries(brownout):
    return tomllib.loads((brownout.folder / "known.toml").read_text()).get("accepted", [])


@pytest.mark.parametrize("kind, file", [("baseline", "known.json"), ("accepted", "known.toml")])
def test_a_known_failure_hides_none_on_another_route(brownout, kind, file):
    brownout.run(SHOP, leaks("charge"), f"--save-{kind}", file)
    same = brownout.run(SHOP, leaks("charge"), f"--{kind}", file)
    assert (same.code, states(same)) == (0, [("known", ["s.charge"])])
    assert "every failure is known" in same.text.splitlines()[-1]
    more = brownout.run(SHOP, leaks("charge", "stock"), f"--{kind}", file)
    assert (more.code, states(more)) == (1, [("new", ["s.stock"]), ("known", ["s.charge"])])
    assert more.results["problems"][0]["came_back"] is True and "POST /stock" in more.results["problems"][0]["message"]
    assert brownout("report", "brownout-report", f"--{kind}", file, "--out", "later").code == 1


@pytest.mark.parametrize("check, command", [("honest", "curl -s $S_URL/a; curl -s $S_URL/{}"), ("outcome", "curl -fs $S_URL/a; curl -fs $S_URL/{}; false")])
def test_every_route_of_a_call_is_blamed(brownout, check, command):
    text = "".join(f"route.s.{name}.request = 'GET /{name}'\n" for name in "abc") + "fault = { kind = 'status', on = ['s.a', 's.b'] }"
    brownout.run(text, ["sh", "-c", command.format("c")], "--save-baseline", "base.json")
    done = brownout.run(text, ["sh", "-c", command.format("b")], "--baseline", "base.json")
    assert done.code == 1 and {f["route"]: f["state"] for f in done.check(check)["failures"]} == {"s.a": "known", "s.b": "new"}


def test_a_baseline_of_the_first_release_knows_routes_too(brownout):
    saved = brownout.run(SHOP, leaks("charge")).results
    del saved["problems"]
    for check in saved["scenarios"][0]["checks"]:
        check.pop("failures", None)
    brownout.write("old.json", json.dumps(saved))
    codes = [brownout.run(SHOP, leaks(*things), "--baseline", "old.json").code for things in (["charge"], ["charge", "stock"])]
    assert codes == [0, 1]


def test_a_new_failure_that_does_not_come_back_still_breaks_the_gate(brownout):
    brownout.run("", CURL, "--save-baseline", "base.json")
    done = brownout.run("", ["sh", "-c", "curl -s $UPSTREAM_URL; ! mkdir once"], *SHARED, "--baseline", "base.json")
    assert (done.code, done.results["problems"][0]["came_back"]) == (1, False)
    assert all("did not come back" in text for text in (done.text, (done.report / "index.html").read_text(), (done.report / "summary.md").read_text()))


def test_a_client_with_no_timeout_can_be_accepted(brownout):
    hang = "fault.kind = 'hang'\ntime_limit = '5s'"
    assert "finishes" in brownout.run(hang, CURL, "--save-accepted", "known.toml").failed
    done = brownout.run(hang, CURL, "--accepted", "known.toml", "--min-score", "0")
    suite = xml.etree.ElementTree.parse(done.report / "junit.xml").find("testsuite")
    assert (done.code, suite.get("failures"), suite.get("skipped")) == (0, "0", "1")


def test_saving_keeps_reasons_comments_order_and_what_was_not_run(brownout):
    other = '# Ticket 7\n[[accepted]]\nscenario = "other"\ncheck = "backoff"   # for now\nreason = "slow"\nuntil = 2999-01-01\n'
    mine = f"# Ours\n\n{other}\n{ENTRY}"
    file = brownout.write("known.toml", mine)
    brownout.run(SHOP, leaks("charge"), "--save-accepted", "known.toml")
    assert file.read_text() == mine
    brownout.run(SHOP, leaks("charge", "stock"), "--save-accepted", "known.toml")
    assert file.read_text().startswith(mine) and entries(brownout)[2]["routes"] == ["s.stock"]
    brownout.run(SHOP, leaks("stock"), "--save-accepted", "known.toml")
    assert other in file.read_text() and [entry.get("routes") for entry in entries(brownout)] == [None, ["s.stock"]]


def test_an_entry_loses_only_the_route_that_was_fixed(brownout):
    brownout.write("known.toml", "# Why\n" + ENTRY.replace('"s.charge"', '"s.charge", "s.stock"') + "until = 2999-01-31  # agreed\n")
    done = brownout.run(SHOP, leaks("charge"), "--accepted", "known.toml", "--save-accepted", "known.toml")
    assert done.code == 0 and "no longer fails on s.stock" in done.text
    assert "# Why\n" + ENTRY + "until = 2999-01-31  # agreed\n" in (brownout.folder / "known.toml").read_text()


@pytest.mark.parametrize(
    "entry, code, said",
    [
        (ENTRY + "until = 2999-12-31", 0, "refunds are made by hand"),
        (ENTRY + "until = 2020-12-31", 1, "accepted only until 2020-12-31"),
        (ENTRY + ENTRY.replace("no_orphans", "honest"), 0, 'known.toml:6: `honest` in "s" no longer fails'),
        (ENTRY + ENTRY.replace('"s"', '"gone"'), 0, "no such scenario"),
        (ENTRY.replace('"s"', '"Ｓ "'), 0, "refunds are made by hand"),
        (ENTRY.replace("no_orphans", "no_orphan"), 1, "is not the id of a check"),
        (ENTRY + "until = '31/12/2030'", 2, "known.toml:6:9"),
        (ENTRY + "until = 2030-02-31", 2, "known.toml:6"),
        (ENTRY.replace("routes", "rotues"), 2, 'did you mean "routes"'),
        (ENTRY.replace("reason =", "# "), 2, "has no `reason`"),
        ("", 1, "the accepted list does not cover"),
    ],
)
def test_entries_that_are_out_of_date_or_wrong(brownout, entry, code, said):
    brownout.write("known.toml", entry)
    done = brownout.run(SHOP, leaks("charge"), "--accepted", "known.toml")
    assert done.code == code and said in done.text, done.text


@pytest.mark.parametrize(
    "saved",
    [
        ENTRY.replace("\n", "\r\n").encode("utf-8-sig"),
        ENTRY.replace("\n", "\r\n").encode("utf-16"),
        (ENTRY.replace('["s.charge"]', "'s.charge'") + 'until = "2999-01-01"').encode(),
        (ENTRY.replace("[[accepted]]", "  [[ accepted ]] # ours").replace('routes = ["s.charge"]', "") + "until = 2999-01-01T12:00:00Z").encode(),
        b'accepted = [\n  { scenario = "s", check = "no_orphans", routes = ["s.charge"], reason = "refunds are made by hand" },\n]',
    ],
)
def test_a_list_as_people_save_it_opens_and_is_no_scenario(brownout, saved):
    brownout.write("known.toml", saved)
    brownout.write("s.toml", SHOP)
    assert brownout("validate", ".").text.startswith("1 scenario,") and brownout("validate", "known.toml", "s.toml").code == 0
    assert brownout("run", ".", "--accepted", "known.toml", "--save-accepted", "known.toml", "--", *leaks("charge")).code == 0
    assert [entry["reason"] for entry in entries(brownout)] == ["refunds are made by hand"]


def test_a_list_that_has_no_entries_yet_is_no_scenario(brownout):
    assert brownout.run("", CURL, "--save-accepted", "known.toml").code == 0
    assert entries(brownout) == [] and brownout("validate", ".").text.startswith("1 scenario,")


def test_namesakes_are_accepted_by_their_files(brownout):
    brownout.write("a/blip.toml", BLIP)
    brownout.write("b/blip.toml", "")
    brownout("run", "a", "b", "--save-accepted", "known.toml", "--", *CURL)
    assert [entry["file"] for entry in entries(brownout)] == ["a/blip.toml"]
    brownout.write("b/blip.toml", BLIP)
    assert brownout("run", "a", "b", "--accepted", "known.toml", "--", *CURL).code == 1


def test_an_entry_does_not_cover_a_namesake_that_came_later(brownout):
    for folder in "ab":
        brownout.write(f"{folder}/blip.toml", BLIP)
    brownout("run", "a", "--save-accepted", "known.toml", "--", *CURL)
    done = brownout("run", "a", "b", "--accepted", "known.toml", "--", *CURL)
    assert done.code == 1 and "Add its `file`" in done.text


def test_saving_loses_no_reason_that_was_not_put_to_the_test(brownout):
    long_reason = ENTRY.replace('"refunds are made by hand"', "'''see\n#12'''")
    misspelt = ENTRY.replace("no_orphans", "no_orphan")
    file = brownout.write("known.toml", "# Ours\n" + ENTRY.replace("no_orphans", "honest") + long_reason + ENTRY.replace("no_orphans", "finishes") + misspelt)
    brownout.run(SHOP, leaks("charge"), "--skip", "no_orphans", "--save-accepted", "known.toml")
    assert file.read_text() == f"# Ours\n\n{long_reason}\n{misspelt}"


def test_an_audit_leads_with_few_problems_and_its_list_is_stable(brownout):
    audit = ["audit", "--save-accepted", "known.toml", "--", *CURL, "--retry", "3"]
    done = brownout(*audit)
    problems = done.results["problems"]
    failing = {name for name, verdict in done.verdicts.items() if verdict == "fail"}
    assert {name for problem in problems for name in problem["scenarios"]} == failing
    assert len({(problem["check"], problem["fix"]) for problem in problems}) == len(problems) < len(failing)
    assert problems[0]["critical"] and all(done.text.count("Fix: " + problem["fix"]) == 1 for problem in problems)
    first = (brownout.folder / "known.toml").read_text()
    (brownout.folder / "known.toml").unlink()
    brownout(*audit)
    assert (brownout.folder / "known.toml").read_text() == first
    assert brownout("audit", "--accepted", "known.toml", *audit[3:]).code == 0


def test_serve_takes_the_list(brownout):
    brownout.write("known.toml", '[[accepted]]\nscenario = "served"\ncheck = "requests"\nreason = "x"')
    with brownout.serve("expect.requests.upstream = 2", "--accepted", "known.toml") as served:
        urllib.request.urlopen(served["upstreams"]["upstream"]).close()
    assert (served["done"].code, served["done"].failed) == (0, {"requests"})
