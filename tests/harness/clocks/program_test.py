"""Warp as a user meets it: `program_test.py BROWNOUT PROGRAMS`. No test here depends on the machine's speed."""
import http.server
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

BROWNOUT, PROGRAMS = (Path(argument).resolve() for argument in sys.argv[1:3])
CURL = "curl -q --noproxy '*' -fsS"
NOBODY = 65534
TWO_503S = '[[fault]]\nkind = "status"\nfirst = 2\n'


def subject(command):
    return f"[subject]\ncommand = {json.dumps(command)}\n"


def gaps_in(scenario):
    exchanges = scenario["runs"][0]["exchanges"]
    return [later["start_ms"] - earlier["end_ms"] for earlier, later in zip(exchanges, exchanges[1:])]


class SlowServer(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.3)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Program(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def run_all(self, texts, *options, launch=(BROWNOUT,), code=0, **popen):
        for index, text in enumerate(texts):
            (self.folder / f"{index}.toml").write_text(text)
        done = subprocess.run([*launch, "run", ".", *options], cwd=self.folder, capture_output=True, text=True, **popen)
        self.said = done.stdout + done.stderr
        self.assertEqual(done.returncode, code, self.said)
        return json.loads((self.folder / "brownout-report/results.json").read_text())["scenarios"]

    def warp(self, text, code=0):
        return self.run_all([text], "--clock", "warp", code=code)[0]

    def assert_waited(self, seen_ms, true_ms):
        """A busy machine makes a wait late by a little. A wrong jump goes on to a much later deadline."""
        self.assertGreaterEqual(seen_ms, true_ms - 20)
        self.assertLess(seen_ms, true_ms + 5000)

    def test_curl_backs_off_for_511_seconds_over_tls(self):
        scenario = self.warp('[upstream.api]\ntls = true\n[[fault]]\nkind = "status"\nfirst = 9\n'
                             + subject(f"{CURL} --retry 9 $API_URL"))
        self.assertEqual((scenario["clock"], len(gaps_in(scenario))), ("warp", 9))
        for retry, gap in enumerate(gaps_in(scenario)):
            self.assert_waited(gap, 1000 * 2**retry)

    def test_a_date_in_retry_after_follows_the_warped_clock(self):
        scenario = self.warp(TWO_503S + 'retry_after = "1000s"\nretry_after_as = "date"\n'
                             + subject(f"{CURL} --retry 2 $UPSTREAM_URL"))
        self.assertEqual(len(gaps_in(scenario)), 2)
        for gap in gaps_in(scenario):
            self.assert_waited(gap, 999_000)  # a date has whole seconds

    def test_a_client_that_hangs_reaches_its_hour(self):
        scenario = self.warp('[[fault]]\nkind = "hang"\n' + subject(f"{CURL} $UPSTREAM_URL"), code=1)
        self.assertIn("finishes", [check["id"] for check in scenario["checks"] if check["status"] == "fail"])
        self.assert_waited(scenario["runs"][0]["calls"][0]["end_ms"], 3_600_000)

    def test_a_blackhole_is_skipped_to_the_clients_own_timeout(self):
        scenario = self.warp('[[fault]]\nkind = "blackhole"\nuntil = "90s"\n'
                             + subject(f"{CURL} --connect-timeout 60 --retry 1 --retry-delay 60 $UPSTREAM_URL"))
        self.assert_waited(scenario["runs"][0]["exchanges"][0]["start_ms"], 120_000)

    def test_a_proxied_server_gets_its_real_time(self):
        with http.server.HTTPServer(("127.0.0.1", 0), SlowServer) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            try:
                scenario = self.warp(f'[upstream.api]\nproxy = "http://127.0.0.1:{server.server_port}"\n' + TWO_503S
                                     + subject(f"{CURL} --max-time 100 --retry 2 --retry-delay 60 $API_URL"))
            finally:
                server.shutdown()
        last = scenario["runs"][0]["exchanges"][2]
        self.assertEqual(last["status"], 200)
        self.assert_waited(last["end_ms"] - last["start_ms"], 300)

    def test_a_static_program_runs_in_real_time_and_is_an_error_if_warp_is_demanded(self):
        text = subject(f"{PROGRAMS}/warp_static date; {CURL} $UPSTREAM_URL")
        [scenario] = self.run_all([text])
        self.assertEqual((scenario["clock"], scenario["verdict"]), ("real", "pass"))
        self.assertRegex(self.said, "warp_static, a static program")
        self.assertEqual(self.warp(text, code=2)["verdict"], "error")
        self.assertRegex(self.said, "the warp clock cannot be used: .*static")

    def test_a_run_that_has_jumped_is_made_again_in_real_time(self):
        # The first sleep is long only under warp, so that the test need not sit through it.
        command = f"echo >>starts; sleep ${{BROWNOUT_WARP:+10}}0; {PROGRAMS}/warp_static date; {CURL} $UPSTREAM_URL"
        [scenario] = self.run_all(["reference = false\n" + subject(command)], "--files", "shared")
        self.assertEqual((scenario["clock"], len(scenario["runs"][0]["exchanges"])), ("real", 1))
        self.assertEqual((self.folder / "starts").read_text(), "\n\n")
        self.assertIn("a static program", self.said)

    def test_a_moved_binary_warps_parallel_runs_and_calls_without_privileges(self):
        moved = self.folder / "moved"
        shutil.copy(BROWNOUT, moved)
        temporary = self.folder / "tmp"
        temporary.mkdir()
        for path in (self.folder, temporary):
            path.chmod(0o777)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        text = ('repeat = 2\n[[fault]]\nkind = "reset"\nfirst = 2\ncount = "call"\n[load]\ncalls = 4\nconcurrency = 2\n'
                + subject(f"{CURL} --max-time 900 --retry 2 --retry-all-errors --retry-delay 100 $UPSTREAM_URL"))
        scenarios = self.run_all([text] * 4, "--clock", "warp", "--jobs", "4", launch=(moved,),
                                 env={**os.environ, "TMPDIR": str(temporary)}, **user)
        calls = [call for scenario in scenarios for run in scenario["runs"] for call in run["calls"]]
        self.assertEqual(len(calls), 32)
        for call in calls:
            self.assert_waited(call["end_ms"] - call["start_ms"], 200_000)
        self.assertEqual(list(temporary.iterdir()), [])

    def test_a_system_that_hides_processes_gets_real_time(self):
        # In a new namespace with the old /proc, that folder shows other processes under our numbers.
        hidden = ["unshare", "--user", "--map-root-user", "--pid", "--fork"]
        if subprocess.run([*hidden, "true"], capture_output=True).returncode != 0:
            self.skipTest("this system has no user namespaces")
        [scenario] = self.run_all([subject(f"sleep 0.1; {CURL} $UPSTREAM_URL")], launch=(*hidden, BROWNOUT),
                                  env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})  # which needs /proc too
        self.assertEqual(scenario["clock"], "real")
        self.assertIn("another namespace", self.said)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
