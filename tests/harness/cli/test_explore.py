"""Searching for faults, from a file that has none."""

import shutil

import pytest
from conftest import PROJECT, SANITIZED, VERDICTS

TRIP = VERDICTS / "scenarios/_trip.toml"
STEPS = "".join(f"[[step]]\ncall = '{name}.book'\nundo = '{name}.cancel'\n" for name in ("flights", "hotels", "cars"))
# The shell starts faster than any other subject. Without -f, a 404 is as good as a cancellation.
BOOKING = """
    for url in $FLIGHTS_URL $HOTELS_URL; do
      grep -q late bugs || begun="$url $begun"
      curl -fsL --retry 2 --retry-connrefused -m 5 -H "Idempotency-Key: k" -d x $url/bookings && begun="$url ${begun#$url }" && continue
      for booked in $begun; do curl -sL --retry 2 --retry-all-errors -m 5 -X DELETE $booked/bookings/k; done
      exit 1
    done
"""


def workflow(brownout, steps=STEPS):
    return brownout.write("trip.toml", f"include = ['{TRIP}']\n{steps}")


def test_a_finding_runs_from_any_folder_and_passes_once_it_is_mended(brownout):
    brownout.write("app/book.sh", BOOKING)
    brownout.write("app/bugs", "late")
    explore = ("explore", TRIP, "--depth", "1", "--out", brownout.folder / "brownout-report", "--", "sh", "book.sh")
    done = brownout(*explore, cwd=brownout.folder / "app")
    findings = done.results["exploration"]["findings"]
    assert (done.code, done.failed, [len(finding["faults"]) for finding in findings]) == (1, {"no_orphans"}, [1, 1]), done.text
    assert "its reply was lost" in findings[0]["sentence"] and "never undone" in findings[0]["sentence"]
    shutil.copytree(done.report / "found", brownout.folder / "kept")
    assert set(brownout("run", "kept", "--out", "again").verdicts.values()) == {"fail"}
    brownout.write("app/bugs", "")
    assert brownout("run", "kept", "--out", "again").code == 0
    assert brownout(*explore, cwd=brownout.folder / "app").code == 0
    assert list((done.report / "found").iterdir()) == []


def test_an_undo_that_is_sent_once_needs_two_faults(brownout):
    brownout.write("book.sh", BOOKING.replace("--retry 2 --retry-all-errors", ""))
    brownout.write("bugs", "")
    assert brownout("explore", TRIP, "--depth", "1", "--", "sh", "book.sh").code == 0
    done = brownout("explore", TRIP, "--max-runs", "200", "--", "sh", "book.sh")
    assert done.failed == {"undo_retried"}
    assert {len(finding["faults"]) for finding in done.results["exploration"]["findings"]} == {2}


# Its undos are sent by other code after each step. That after the last step has the defect in $1.
BRANCHES = """
    ask() { curl -sL -m 5 --retry 2 --retry-connrefused "$@"; }
    book() { ask -f -H "Idempotency-Key: k" -d x $1/bookings; }
    cancel() { ask --retry-all-errors -X DELETE $1/bookings/k $2; }
    book $FLIGHTS_URL || { cancel $FLIGHTS_URL; exit 1; }
    book $HOTELS_URL || { cancel $HOTELS_URL; cancel $FLIGHTS_URL; exit 1; }
    book $CARS_URL || { cancel $CARS_URL; cancel $HOTELS_URL; cancel $FLIGHTS_URL "$1"; exit 1; }
"""


@pytest.mark.parametrize("defect, check", [("--retry 0", "undo_retried"), ("-m 0", "finishes")])
def test_a_defect_in_only_one_of_several_rollbacks_is_still_found(brownout, defect, check):
    brownout.write("book.sh", BRANCHES)
    done = brownout("explore", TRIP, "--max-runs", "500", "--", "sh", "book.sh", defect)
    assert check in done.failed and all(finding["faults"][0].startswith("cars.book") for finding in done.results["exploration"]["findings"]), done.text


def test_the_library_survives(brownout):
    done = brownout("explore", PROJECT / "tests/bench/five_steps.toml", "--depth", "1" if SANITIZED else "2")
    exploration = done.results["exploration"]
    assert (done.code, exploration["left"], exploration["findings"]) == (0, 0, []), done.text
    assert exploration["runs"] > 50 and {"503 every time", "stalled body once", "bare 502 every time"} <= set(exploration["faults"])


def test_a_workflow_that_forgets_an_undo_is_found_the_same_way_each_time(brownout):
    file = workflow(brownout, STEPS.replace("undo = 'hotels.cancel'\n", ""))
    first, again = (brownout("explore", file, "--jobs", jobs).results["exploration"] for jobs in (1, 2))
    assert first == again and [finding["checks"] for finding in first["findings"]] == [["no_orphans"]]


def test_late_commits_are_tried_only_by_name(brownout):
    assert brownout("explore", workflow(brownout), "--depth", "1").code == 0
    assert brownout("explore", workflow(brownout), "--depth", "1", "--also", "late_commit").failed == {"no_orphans"}


@pytest.mark.parametrize("limit, value, runs", [("--max-runs", "7", 7), ("--max-time", "0s", 0)])
def test_it_says_what_it_left(brownout, limit, value, runs):
    exploration = brownout("explore", workflow(brownout), limit, value).results["exploration"]
    assert (exploration["runs"], exploration["stopped_by"]) == (runs, limit) and exploration["left"] > 0


def test_the_run_with_no_fault_must_pass(brownout):
    done = brownout("explore", TRIP, "--", "sh", "-c", "curl -s -d x $CARS_URL/bookings; exit 1")
    assert done.code == 2 and "no fault" in done.text


def test_exploring_a_finding_keeps_it(brownout):
    brownout("explore", workflow(brownout, STEPS.replace("undo = 'hotels.cancel'\n", "")), "--depth", "1")
    [finding] = (brownout.folder / "brownout-report/found").iterdir()
    assert brownout("explore", finding, "--depth", "1").code == 1 and finding.exists()


def test_a_credential_in_the_command_is_not_written_down(brownout):
    done = brownout("explore", TRIP, "--depth", "1", "--", "sh", "-c", "curl -f -m5 -d x $CARS_URL/bookings", "--token", "the-secret")
    assert "run it with the command after --" in done.text
    assert all("the-secret" not in file.read_text() for file in (done.report / "found").iterdir())


def test_shards_add_up_to_the_whole_search(brownout):
    file = workflow(brownout, STEPS.replace("undo = 'hotels.cancel'\n", ""))
    whole = brownout("explore", file, "--depth", "1").results["exploration"]
    for shard in ("1", "2", "3"):
        brownout("explore", file, "--depth", "1", "--shard", f"{shard}/3", "--out", shard)
    done = brownout("report", "1", "2", "3")
    merged = done.results["exploration"]
    assert (done.code, merged["runs"], len(merged["grid"])) == (1, whole["runs"], len(whole["grid"]))
    assert [(f["checks"], f["runs"]) for f in merged["findings"]] == [(f["checks"], f["runs"]) for f in whole["findings"]]
    assert "3/3 is missing" in brownout("report", "1", "2").text


def test_a_check_can_be_skipped(brownout):
    file = workflow(brownout, STEPS.replace("undo = 'hotels.cancel'\n", ""))
    assert brownout("explore", file, "--depth", "1", "--skip", "no_orphans").code == 0
