"""`./dev outbox`: with no fault written, a search finds each defect of scenarios/outbox, and nothing in its sound form."""

import shutil

import pytest
from conftest import PROJECT, Done

DEFECTS = {"": None, "new_key": "no_duplicates", "charge_first": "no_orphans", "no_outbox": "finishes", "early_ack": "finishes", "unkeyed_resend": "no_duplicates"}


@pytest.mark.parametrize("defect", DEFECTS, ids=lambda defect: defect or "sound")
def test_a_search(brownout, defect):
    example = shutil.copytree(PROJECT / "scenarios/outbox", brownout.folder / "outbox", ignore=shutil.ignore_patterns(".data"))
    search = brownout.start("explore", example / "_shop.toml", "--depth", "1", env={"DEFECT": defect})
    text = search.communicate()[0]
    done = Done(search.returncode, text, brownout.folder / "brownout-report")
    found = {check for finding in done.results["exploration"]["findings"] for check in finding["checks"]}
    assert (DEFECTS[defect] in found if defect else not found) and done.code == bool(defect), text
