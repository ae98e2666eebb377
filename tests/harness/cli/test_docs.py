"""The manual's scenarios load, those with a subject pass, its commands work, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import BROWNOUT, PROJECT, VERDICTS

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
BLOCKS = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    if page.stem != "tutorial"  # which has a test of its own
    for number, block in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("block", BLOCKS)
def test_a_scenario(brownout, block):
    runs = re.search(r'^(command = .."?curl|command = """|\[\[step)', block, re.MULTILINE)
    file = brownout.write("s.toml", block)
    shutil.copy(PROJECT / "tests/harness/cli/http2/shop.proto", brownout.folder)
    if block.startswith("[[accepted]]"):
        done = brownout("run", PROJECT / "scenarios/examples/library_blip.toml", "--accepted", file)
    else:
        done = brownout("run" if runs else "validate", file)
    assert done.code == 0, done.text


# The reader's own programs. None retries, so an audit of one exits 1, as does the search for a missing undo.
READERS_FILES = {
    "my_client.py": "import os; os.execlp('curl', 'curl', '-fsS', '-m9', os.environ['UPSTREAM_URL'])",
    "client.mjs": "process.exitCode = (await fetch(process.env.PAYMENTS_URL)).ok ? 0 : 1",
    "agent.py": "import os; os.execlp('curl', 'curl', '-fsS', '-m9', '-d{}', os.environ['OPENAI_BASE_URL'] + '/chat/completions')",
    "sync.py": "import os; os.execlp('curl', 'curl', '-fsS', '-m9', 'http://api.shop.test/items')",
    "openapi.yaml": "openapi: 3.0.0\npaths: { /items: { get: { responses: { 200: { description: items } } } } }",
    "trip.toml": (VERDICTS / "scenarios/_trip.toml").read_text(),
    "book_trip.py": "import os; os.execlp('curl', 'curl', '-fsS', '-m9', '-dx', os.environ['CARS_URL'] + '/bookings')",
}
MEANT_TO_FAIL = re.compile(r"audit|explore|found/|naive")
# The commands that need the SDKs are run in tests/clients.
COMMANDS = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"```sh\n(.*?)\s*```", page.read_text(), re.DOTALL))
    if re.search(r"^\s*(build/)?brownout ", block, re.MULTILINE) and "scenarios/agent" not in block
]


@pytest.mark.parametrize("block", COMMANDS)
def test_commands(brownout, far_address, block):
    for name, text in READERS_FILES.items():
        brownout.write(name, text)
    for folder in ("library", "examples/checkout") if "checkout" in block else ("library",):
        shutil.copytree(PROJECT / "scenarios" / folder, brownout.folder / "scenarios" / folder)
    (brownout.folder / "build").symlink_to(Path(BROWNOUT).parent)
    lines = block.splitlines()
    script = "".join(f"{{ {line}\n}} >&2; echo $?\n" for line in lines)
    environment = {**os.environ, "PATH": f"{Path(BROWNOUT).parent}:{os.environ['PATH']}"}
    with brownout.in_place_of("/etc/hosts", f"{far_address} api.shop.test"), brownout.serve("upstream.real_shop.port = 80", "--host", far_address):
        done = subprocess.run(["sh", "-c", script], cwd=brownout.folder, env=environment, capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["1" if MEANT_TO_FAIL.search(line) else "0" for line in lines], done.stderr


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors_in(page):
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)}


def test_links():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", prose_of(page)):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors_in(target)), f"{page.name}: {file}#{anchor}"


def test_the_reference_names_every_option_key_fault_and_check(brownout):
    named = set(re.findall(r"[\w-]+", " ".join(re.findall(r"`([^`]*)`", prose_of(PROJECT / "docs/reference.md")))))
    completion = brownout("completion", "fish").text
    schema = json.loads(brownout("schema").text)
    tables = [schema, *schema["definitions"].values(), *(branch["then"] for branch in schema["definitions"]["fault"]["allOf"])]
    names = {key for table in tables for key in table.get("properties", ())} | set(schema["definitions"]["fault"]["properties"]["kind"]["enum"])
    names |= {"--" + option for option in re.findall(r" -l (\S+)", completion)} | set(re.search(r"-l skip -xa '(.*?)'", completion)[1].split())
    assert names - named == set()
