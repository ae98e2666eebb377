"""Each run has its own view of the user's files: as root, as an ordinary user, and where namespaces are forbidden."""

import contextlib
import os
import signal
import socket
import subprocess
import threading
import time

import pytest
from conftest import SANITIZED, Desk, eventually, peak_memory

# As an ordinary user of the test's own namespace, who has no capability. The second may make no namespace either.
AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
FORBIDDEN = ["unshare", "--map-root-user", "sh", "-c", 'echo 1 >/proc/sys/user/max_user_namespaces && exec "$@"', "sh", *AS_USER]
WHO = {"root": [], "user": AS_USER, "forbidden": FORBIDDEN}
PYTHON = "/usr/bin/python3"


class Account(Desk):
    def __init__(self, folder, who):
        super().__init__(folder / "home/project", WHO[who])
        self.who, self.home, self.tmp = who, folder / "home", folder / "tmp"
        for made in (self.folder, self.tmp):
            made.mkdir(parents=True)

    def start(self, *words, env=None, **options):
        return super().start(*words, env={"HOME": str(self.home), "TMPDIR": str(self.tmp), **(env or {})}, **options)

    def files(self):
        kept = [path for path in self.home.parent.rglob("*") if "brownout-report" not in path.parts and path.name != "s.toml"]
        return {path: path.is_file() and path.read_bytes() for path in kept}

    def printed(self, script, text="", *words):
        done = self.run(text, ["sh", "-ec", f"curl -fso /dev/null $UPSTREAM_URL; {script}"], *words)
        assert done.code == 0, done.text
        return [call["output"] for run in done.scenario["runs"] for call in run["calls"]]


@pytest.fixture(params=WHO)
def user(request, tmp_path, own_network):
    return Account(tmp_path, request.param)


@pytest.fixture(params=["root", "user"])
def mounting_user(request, tmp_path, own_network):
    return Account(tmp_path, request.param)


JOB = """
    mkdir job.lock || exit 3
    curl -fsSL -m 10 --retry 3 --retry-all-errors -o "$1" "$UPSTREAM_URL/prices" || exit 1
    rm old.json && echo ran >>~/.history && mkdir "$TMPDIR/job" && rm -r cache && mkdir cache && test ! -e cache/entry
"""


def test_an_audit_changes_nothing_and_its_runs_do_not_meet(user):
    for name, text in {"job.sh": JOB, "prices.json": "mine", "old.json": "mine", "cache/entry": "mine", "../.history": "mine"}.items():
        user.write(name, text)
    before = user.files()
    done = user("audit", "--jobs", "2", "--filter", "503", "--filter", "wire_", "--", "sh", "job.sh", user.folder / "prices.json")
    assert user.files() == before
    assert done.failed == {"jitter"} and {scenario["clock"] for scenario in done.results["scenarios"]} == {"warp"}, done.text
    assert ("works in a copy" in done.text) == (user.who == "forbidden")
    assert any("works in a copy" in warning for warning in done.results["gate"].get("warnings", [])) == (user.who == "forbidden")


def test_the_calls_of_a_run_share_its_view_and_the_next_run_starts_afresh(user):
    user.write("count", "")
    assert user.printed("echo >>count; wc -l <count", "repeat = 2\nload.calls = 2") == ["1\n", "2\n"] * 2


def test_shared_files_are_the_real_ones_and_runs_take_turns(user):
    script = "mkdir lock; echo >>count; sleep 0.1; rmdir lock; wc -l <count"
    assert user.printed(script, "repeat = 3\nclock = 'real'\nsubject.files = 'shared'", "--jobs", "3") == ["1\n", "2\n", "3\n"]


def test_the_paths_and_the_user_stay_the_same(mounting_user):
    expected = f"{mounting_user.folder} {mounting_user.home} {mounting_user.tmp} {0 if mounting_user.who == 'root' else 1000}\n"
    assert mounting_user.printed("echo $(pwd -P) $HOME $TMPDIR $(id -u)") == [expected]


def test_without_a_tmpdir_each_run_gets_one(user, outside):
    done = user.run("repeat = 2\nreference = false", ["sh", "-ec", f"curl -fs $UPSTREAM_URL; mkdir $TMPDIR/lock; echo $TMPDIR >>{outside}/seen"], env={"TMPDIR": "/tmp"})
    assert done.code == 0 and [os.path.exists(folder) for folder in (outside / "seen").read_text().split()] == [False, False], done.text


@pytest.mark.parametrize("text, words", [("subject.files = ['OUTSIDE']", ()), ("", ("--files", "OUTSIDE"))])
def test_a_further_folder_is_private_once_it_is_named(user, outside, text, words):
    script = f"mkdir {outside}/made"
    user.printed(script, text.replace("OUTSIDE", str(outside)), *(word.replace("OUTSIDE", str(outside)) for word in words))
    assert list(outside.iterdir()) == []
    user.printed(script)
    assert (outside / "made").exists()


def test_setup_works_in_the_real_folder_and_observe_and_checks_in_the_view(user):
    text = "check = { id = 'own', command = 'cat made $STATE_DIR/seed' }"
    done = user.run(text, ["sh", "-c", "curl -fs $UPSTREAM_URL; cp given made"], "--setup", "echo given >given; echo seed >$STATE_DIR/seed", "--observe", "cat made")
    assert (done.run["observed"], done.check("own")["message"]) == ("given\n", "given\nseed"), done.text
    assert (user.folder / "given").exists() and not (user.folder / "made").exists()


def test_a_folder_that_was_there_before_can_be_renamed(user):
    kept = user.write("old/deep/file", "kept")
    os.utime(kept, (1e9, 1e9))
    script = f"""{PYTHON} -c 'import os; os.rename("old", "../new")'; cat ../new/deep/file; stat -c " %Y" ../new/deep/file; test ! -e old"""
    assert user.printed(script) == ["kept 1000000000\n"] and kept.exists()


def test_a_unix_socket_in_a_private_folder_still_answers(user):
    with socket.create_server(str(user.folder / "s.sock"), family=socket.AF_UNIX) as server:
        threading.Thread(target=lambda: server.accept()[0].sendall(b"hello"), daemon=True).start()
        client = f"""{PYTHON} -c 'import socket; s = socket.socket(socket.AF_UNIX); s.connect("s.sock"); print(s.recv(9).decode())'"""
        assert user.printed(client, "reference = false") == ["hello\n"]


def test_a_mount_below_a_private_folder_is_there_and_private(user):
    volume = user.write("deep/volume/hidden", "").parent
    user.write("beside", "beside")
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", volume], check=True)
    try:
        user.write("deep/volume/file", "mounted ")
        before = user.files()
        assert user.printed("cat deep/volume/file beside; rm deep/volume/file beside; touch deep/new ~/new") == ["mounted beside"]
        assert user.files() == before
    finally:
        subprocess.run(["umount", volume], check=True)


def test_any_character_may_be_in_a_folders_name(tmp_path, own_network):
    user = Account(tmp_path / "a:b,c d\\e", "user")
    assert user.printed("touch made; ls made s.toml") == ["made\ns.toml\n"] and not (user.folder / "made").exists()


def test_a_copy_names_what_is_too_large_and_leaves_relative_paths_working(tmp_path, own_network):
    user = Account(tmp_path, "forbidden")
    user.write("../large/file", "")
    os.truncate(user.home / "large/file", 100 << 20)
    user.write("../../neighbour/file", "found")
    done = user.run("", ["sh", "-ec", "curl -fso /dev/null $UPSTREAM_URL; test -s ~/large/file; cat ../../neighbour/file"])
    assert done.run["calls"][0]["output"] == "found" and f"are not private: {user.home}/large" in done.text, done.text


def processes_in(folder):
    def mentions_it(process):
        try:
            return str(folder).encode() in open(f"/proc/{process}/environ", "rb").read()
        except OSError:
            return False

    return [process for process in os.listdir("/proc") if process.isdigit() and mentions_it(process)]


def test_nothing_is_left_after_sigkill(user, outside):
    user.write("s.toml", "clock = 'real'")
    before = user.files()
    script = f"mkdir $STATE_DIR/locked; touch $STATE_DIR/locked/file $TMPDIR/file file ~/file; chmod 0 $STATE_DIR/locked; touch {outside}/started; sleep 600"
    process = user.start("run", "s.toml", "--", "sh", "-c", script)
    eventually((outside / "started").exists)
    assert processes_in(user.tmp)
    process.send_signal(signal.SIGKILL)
    user.finish(process)
    eventually(lambda: not processes_in(user.tmp))
    assert user.files() == before


@pytest.mark.parametrize("text, words, said", [
    ("subject.files = ['nowhere']", (), "no such folder"),
    ("subject.files = ['shared', '.']", (), "no private folders"),
    ("subject.files = '/'", (), "root folder"),
    ("", ("--files", "shard"), '--files cannot be "shard"'),
])
def test_bad_values(brownout, text, words, said):
    done = brownout.run(text, ["true"], *words)
    assert done.code == 2 and said in done.text


def test_a_large_reply_is_in_memory_once(brownout):
    size = 48 << 20
    brownout.write("download.bin", bytes(range(256)) * (size // 256))
    brownout.write("_routes.toml", "route.shop.download = { request = 'GET /download', file = 'download.bin', ranges = true }")
    for number, fault in enumerate(["kind = 'truncate'", "kind = 'drip', over = '9s'", "kind = 'status'", "kind = 'hang', at = 'body'"]):
        brownout.write(f"s/{number}.toml", f"include = '../_routes.toml'\nreference = false\nfault = {{ {fault}, first = 1 }}")
    script = "for try in 1 2; do curl -fs -m 60 -C - -o got $SHOP_URL/download && break; sleep 1; done; cmp got download.bin"
    process = brownout.start("run", "s", "--jobs", "2", "--", "sh", "-c", script, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(IndexError, OSError):
            peak = peak_memory(process.pid)
        time.sleep(0.005)
    assert process.returncode == 0 and size < peak and (SANITIZED or peak < 2 * size)
