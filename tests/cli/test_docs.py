"""The manual's scenarios load, those with a subject pass, and its links lead somewhere."""

import re

import pytest
from conftest import PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
BLOCKS = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("block", BLOCKS)
def test_a_scenario(brownout, block):
    runs = re.search(r'^(command = .."?curl|\[\[step)', block, re.MULTILINE)
    done = brownout("run" if runs else "validate", brownout.write("s.toml", block))
    assert done.code == 0, done.text


def test_links():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
