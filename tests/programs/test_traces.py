"""Judges the stored traces of the whole programs again, which takes seconds where running them takes minutes."""

import json
import lzma
import os
import subprocess

import pytest
from cases import CASES, assert_right_checks_fail, traces_of

JUDGE = os.environ["BROWNOUT_BUILD"] + "/tests/programs/judge_traces"


def judge(traces):
    return [json.loads(line) for line in subprocess.check_output([JUDGE], input=traces).splitlines()]


def failed_in(judged):
    return {check for trace in judged for check, status in trace["now"].items() if status == "fail"}


@pytest.mark.parametrize("case", CASES)
def test_verdict(case):
    judged = judge(lzma.decompress(traces_of(case).read_bytes()))
    # A check that is newer than the trace has to have nothing to judge in it.
    changed = [trace for trace in judged if trace["now"] != dict.fromkeys(trace["now"], "skip") | trace["then"]]
    assert len(judged) >= 10 and changed == []
    assert_right_checks_fail(case, failed_in(judged))


def test_the_verdict_comes_from_the_trace_and_not_from_what_was_stored_with_it():
    traces = lzma.decompress(traces_of("audit-webhooks").read_bytes())
    assert "honest" in failed_in(judge(traces.replace(b'"outcome":"failure"', b'"outcome":"success"')))
