# SPDX-License-Identifier: GPL-2.0-only
"""The judge, on outputs and logs written out here."""

import pytest
from harness import judge, matrix, suite


def verdict(text, status=0):
    return judge.ktap(text.split("|"), status, {"pmu", "model-zen"})


@pytest.mark.parametrize("text, status, passed, skipped", [
    ("KTAP version 1|1..2|ok 1 a|# not ok 2 in a comment|ok 2 b", 0, 2, 0),
    ("ok 1 a|1..1", 0, 1, 0),
    ("1..2|ok 1 a|ok 2 b # SKIP needs smp: two CPUs", 0, 1, 1),
    ("1..1|ok 1 a # SKIP needs model-zen2", 4, 0, 1),
    ("1..0 # SKIP needs smp", 4, 0, 1),
    ("1..1|  1..2|  ok 1 x|  ok 2 y|ok 1 a", 0, 1, 0),
])
def test_passes(text, status, passed, skipped):
    assert verdict(text, status) == judge.Verdict(passed, skipped)


@pytest.mark.parametrize("text, status, why", [
    ("1..2|ok 1 a|not ok 2 b", 0, "not ok 2 b"),
    ("1..1|not ok 1 a # SKIP needs smp", 0, "not ok 1 a"),
    ("1..1|  not ok 1 x|ok 1 a", 0, "not ok 1 x"),
    ("1..1|ok 1 a|Bail out! fire", 0, "Bail out!"),
    ("1..2|ok 1 a", 0, "do not match the plan"),
    ("1..1|ok 1 a|ok 2 b", 0, "do not match the plan"),
    ("1..2|ok 1 a|ok 1 a", 0, "do not match the plan"),
    ("ok 1 a", 0, "0 plans"),
    ("", 0, "0 plans"),
    ("1..1|ok 1 a|1..1", 0, "2 plans"),
    ("1..1|ok 1 a", None, "no verdict"),
    ("1..1|ok 1 a", 1, "exit status 1"),
    ("1..1|ok 1 a", 4, "exit status 4"),
    ("1..1|ok 1 a # SKIP", 4, "without a reason"),
    ("1..0", 0, "without a reason"),
    ("1..1|ok 1 a # SKIP needs pmu: counters", 4, "which this guest has"),
    ("1..1|ok 1 a # skip needs pmu", 4, "which this guest has"),
    ("1..0 # SKIP needs model-zen", 4, "which this guest has"),
])
def test_fails(text, status, why):
    failures = verdict(text, status).failures
    assert len(failures) == 1 and why in failures[0]


@pytest.mark.parametrize("line", [
    "WARNING: CPU: 0 PID: 1 at kernel/events/core.c:1 f+0x1/0x2",
    "WARNING: possible circular locking dependency detected",
    "BUG: KASAN: slab-use-after-free in f+0x1/0x2",
    "BUG: KCSAN: data-race in f / g",
    "watchdog: BUG: soft lockup - CPU#0 stuck for 22s!",
    "UBSAN: shift-out-of-bounds in f.c:1:2",
    "Internal error: Oops: 0000000096000004 [#1] SMP",
    "rcu: INFO: rcu_preempt self-detected stall on CPU",
    "INFO: task rmmod:1 blocked for more than 120 seconds.",
    "unchecked MSR access error: RDMSR from 0x1",
    "kmemleak: 1 new suspected memory leaks (see /sys/kernel/debug/kmemleak)",
    "Kernel panic - not syncing: Fatal exception",
])
def test_kernel_trouble(line):
    log = ["[    1.0] fine", "[    1.1] ------------[ cut here ]------------", f"[    1.2] {line}"]
    assert judge.kernel_log(log) == [f"the kernel said: [    1.2] {line}"]


def test_kernel_chatter():
    assert not judge.kernel_log([
        "[    0.1] RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable",
        "[    1.0] kbench: loading out-of-tree module taints kernel.",
        "[    1.1] Uhhuh. NMI received for unknown reason 20 on CPU 0.",
    ])


def test_rows_and_slow_lines():
    test = suite.Test("t", {"rows": "x86 skylake*", "slow": "skylake-smp"})
    rows = ("x86", "6.12-x86", "skylake", "skylake-smp")
    assert [test.runs_on(row, False) for row in rows] == [True, False, True, True]
    assert [test.runs_on(row, True) for row in rows] == [True, False, True, False]


def test_every_kselftest_runs_on_some_row():
    assert [test.name for test in suite.find_tests([]) if test.header.get("rows") != "none"
            if not any(test.runs_on(row, False) for row in matrix.ROWS)] == []


def breakpoint_oops(before):
    return ["[  860.698224] Oops: int3: 0000 [#1] PREEMPT SMP KASAN",
            "[  860.698602] RIP: 0010:__schedule+0x531/0x1290",
            f"[  860.698715] Code: 0f 85 e1 0a 00 00 {before} <1f> 44 00 00",
            "[  860.703865] Code: 00 00 90 <90> 90"]


def test_only_a_breakpoint_that_is_gone_is_the_emulators_fault():
    assert judge.stale_breakpoint(breakpoint_oops("0f"))
    assert not judge.stale_breakpoint(breakpoint_oops("cc"))
    assert not judge.stale_breakpoint(["[  1.0] WARNING: CPU: 0 PID: 1", *breakpoint_oops("0f")])
    assert not judge.stale_breakpoint(["[  1.0] Oops: 0000 [#1]", "[  1.0] Code: 0f <1f> 44"])


def test_an_injected_failure_excuses_only_its_own_stack():
    injected = ["[  1.0] fail_nth: vmalloc error: size 4096", "[  1.0] Call Trace:"]
    assert not judge.kernel_log(injected)
    assert judge.kernel_log([*injected, "[  2.0] Call Trace:"])
    assert judge.kernel_log([injected[0], "[  1.0] BUG: KASAN: use-after-free"])
    assert judge.kernel_log([injected[0].replace("fail_nth", "insmod"), injected[1]])
