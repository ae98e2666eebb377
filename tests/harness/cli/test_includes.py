"""The linter's list of what each folder may include."""

import subprocess

import pytest
from conftest import PROJECT


@pytest.mark.parametrize(
    "file, header, allowed",
    [
        ("harness/checks/recovery/honest.cpp", "core/model/history.hpp", True),
        ("harness/checks/recovery/honest.cpp", "reports/wording.hpp", False),
        ("harness/checks/recovery/honest.cpp", "../../../reports/wording.hpp", False),
        ("core/base/text.cpp", "core/model/history.hpp", False),
        ("harness/resilience/retry.cpp", "core/base/duration.hpp", False),
    ],
)
def test_a_folder_includes_only_what_it_may(brownout, file, header, allowed):
    brownout.write(file, f'#include "{header}"\n')
    done = subprocess.run([PROJECT / "cmake/check_includes.py", brownout.folder], capture_output=True, text=True, check=False)
    assert (done.returncode == 0, f"{file}:1:" in done.stderr) == (allowed, not allowed)
