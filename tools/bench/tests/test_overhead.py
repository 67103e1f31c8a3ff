# SPDX-License-Identifier: GPL-2.0-only
"""The benchmark counts in ways that share no code, so each can check the others."""

import re
import subprocess
from pathlib import Path

import pytest

OVERHEAD = Path(__file__).resolve().parents[1] / "overhead"


def tables(*arguments):
    """The table of costs and that of paths, each as {method: {column: number}}."""
    text = subprocess.run([OVERHEAD, *arguments], check=True, text=True, stdout=subprocess.PIPE,
                          stdin=subprocess.DEVNULL).stdout
    found = []
    for block in text.split("\n\n")[1:3]:
        head, *rows = (re.split(r"  +", line) for line in block.splitlines())
        found.append({row[0]: {column: float(cell.replace(",", ""))
                               for column, cell in zip(head[1:], row[1:]) if cell != "-"}
                      for row in rows if len(row) > 1})
    return found


@pytest.fixture(scope="module")
def arm64():
    return tables("arm64")


@pytest.fixture(scope="module")
def x86_cycles():
    return tables("--unit", "cycles", "skylake-nosmt")


def test_timing_a_loop_agrees_with_stepping_through_it(arm64):
    costs, paths = arm64
    assert len(paths) == 8
    for method in ("kbench, masked", "kbench, site off", "driver reads", "bare reads, no checks"):
        assert costs[method]["Whole sample"] == pytest.approx(paths[method]["Executed"], abs=1)


def test_every_method_has_the_same_counters(arm64, x86_cycles):
    for (costs, paths), counters in ((arm64, 7), (x86_cycles, 8)):
        for method in ("kbench, masked", "kbench, probed call", "driver reads",
                       "bare reads, no checks"):
            assert costs[method]["Counters"] == counters
            assert paths[method]["Counter reads"] == 2 * counters


def test_cycles_and_the_tracers(x86_cycles):
    costs, paths = x86_cycles
    assert costs["LTTng, probed call"]["Counters"] == 8
    assert costs["kbench, compiled out"]["Whole sample"] == 0
    # The emulated x86 takes two cycles for an instruction.
    for method in ("kbench, masked", "LTTng, probed call", "bpftrace, probed call"):
        assert costs[method]["Whole sample"] == pytest.approx(2 * paths[method]["Executed"],
                                                              rel=0.05)
        assert 0 < costs[method]["Empty latency"] < costs[method]["Whole sample"]


def test_a_guest_that_cannot_count_exactly_is_refused():
    done = subprocess.run([OVERHEAD, "x86"], text=True, capture_output=True)
    assert done.returncode and "does not count instructions exactly" in done.stderr
