#!/usr/bin/env python3
"""check_includes.py ROOT: fails if a folder includes one that it may not use, or has too many files.

Every target sees the project's root, so linking enforces no direction. This list does.
"""

import re
import sys
from collections import Counter
from pathlib import Path

RUNNING = (
    "core mocks harness/checks harness/clocks harness/process harness/files harness/frames harness/intercept "
    "harness/subjects"
)
COMMAND = f"{RUNNING} harness/scenario harness/lab harness/run reports"
MAY_INCLUDE = {
    "core/base": "",
    "core/model": "core/base",
    "core/secrets": "core/base core/model",
    "core/identity": "core/base core/model core/secrets",
    "mocks": "core",
    "reports": "core",
    "harness/resilience": "",
    "harness/checks": "core",
    "harness/clocks": "core",
    "harness/process": "core harness/clocks",
    "harness/intercept": "core mocks harness/clocks harness/process",
    "harness/files": "core harness/clocks harness/process",
    "harness/frames": "core harness/clocks harness/process",
    "harness/subjects": "core mocks harness/clocks harness/process harness/files harness/intercept",
    "harness/scenario": RUNNING,
    "harness/lab": f"{RUNNING} harness/scenario",
    "harness/run": COMMAND,
    "harness/policy": "core harness/checks",
    "harness/search": f"{COMMAND} harness/policy",
    "harness/draft": COMMAND,
    "harness/record": f"{COMMAND} harness/draft",
    "harness/import": f"{COMMAND} harness/draft",
    "harness/gate": f"{COMMAND} harness/policy",
    "harness/serve": f"{COMMAND} harness/gate",
    "harness/cli": "core mocks reports harness",
}
MOST_FILES = 30


def is_within(path: str, folders: list[str]) -> bool:
    return any(path.startswith(folder + "/") for folder in folders)


def wrong_includes(root: Path, name: str) -> list[str]:
    own = next((folder for folder in MAY_INCLUDE if is_within(name, [folder])), None)
    if own is None:
        return [f"{name}: its folder is not listed in {Path(__file__).name}"]
    return [
        f"{name}:{number}: {own} may not include {found[1]}"
        for number, line in enumerate((root / name).read_text().splitlines(), 1)
        if (found := re.match(r'\s*#\s*include\s*["<]((?:core|mocks|reports|harness|tests|\.\.)/[^">]+)', line))
        and not is_within(found[1], [own, *MAY_INCLUDE[own].split()])
    ]


def problems_in(root: Path) -> list[str]:
    sources = [
        path.relative_to(root)
        for top in ("core", "mocks", "reports", "harness")
        for path in sorted((root / top).rglob("*"))
        if path.suffix in (".cpp", ".hpp", ".c", ".h", ".inc")
    ]
    sizes = Counter(path.parent for path in sources)
    crowded = [f"{folder}: {size} files; split it" for folder, size in sizes.items() if size > MOST_FILES]
    return crowded + [problem for path in sources for problem in wrong_includes(root, path.as_posix())]


if __name__ == "__main__":
    sys.exit("\n".join(problems_in(Path(sys.argv[1]))) or 0)
