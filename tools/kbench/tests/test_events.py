# SPDX-License-Identifier: GPL-2.0-only
"""The translation of events, against a made-up sysfs."""
import json
import os
import re

import pytest

PMUS = {
    "cpu/type": "4",
    "cpu/format/event": "config:0-7,32-35",
    "cpu/format/umask": "config:8-15",
    "cpu/format/inv": "config:23",
    "cpu/format/cmask": "config:24-31",
    "cpu/format/ldlat": "config1:0-15",
    "cpu/format/wide": "config2:0-63",
    "cpu/format/far": "config3:0-7",
    "cpu/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3",
    "cpu/events/shared": "event=1",
    "cpu/events/needy": "event=2,umask=?",
    "msr/type": "900",
    "msr/format/event": "config:0-63",
    "msr/events/tsc": "event=0x00",
    "msr/events/tsc.unit": "ticks",
    "msr/events/shared": "event=7",
}


@pytest.fixture
def listing(kbench, tmp_path):
    for name, text in PMUS.items():
        path = tmp_path / "sys/bus/event_source/devices" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    env = dict(os.environ, SYSFS_PATH=str(tmp_path / "sys"), LIBPFM_FORCE_PMU="skl")

    def run(*args, status=0):
        result = kbench("list", "--format", "json", *args, status=status, env=env)
        return result.stderr if status else json.loads(result.stdout)
    return run


@pytest.fixture
def vendor_listing(listing, kbench):
    if "libpfm4" not in kbench("--version").stdout:
        pytest.skip("built without libpfm4")
    return listing


@pytest.mark.parametrize("event, column, spec", [
    ("Cycles", "cpu_cycles", "cpu_cycles"),
    (" mine = L1-dcache-load-misses ", "mine", "L1_miss"),
    ("r01c2", "r01c2", "r01c2"),
    ("4/0x3c/1", "4/0x3c/1", "4/0x3c/1"),
    ("cpu/event=0x3c,umask=0/", "cpu_event_0x3c_umask_0", "4/0x3c"),
    ("cpu/event=0x1c2,umask=010,inv,cmask=16,name=odd/", "odd", "4/0x110800ac2"),
    ("own=cpu/event=1,name=odd/", "own", "4/0x1"),
    ("cpu/mem-loads,ldlat=30/", "cpu_mem-loads_ldlat_30", "4/0x1cd/0x1e"),
    ("cpu/wide=0xffffffffffffffff,name=w/", "w", "4/0x0/0x0/0xffffffffffffffff"),
    ("cpu/config=0x1234,config1=5/", "cpu_config_0x1234_config1_5", "4/0x1234/0x5"),
    ("cpu/r1a8/", "cpu_r1a8", "4/0x1a8"),
    ("cpu/needy,umask=3/", "cpu_needy_umask_3", "4/0x302"),
    ("msr/TSC/", "msr_TSC", "900/0x0"),
    ("mem-loads", "mem-loads", "4/0x1cd/0x3"),
])
def test_translation(listing, event, column, spec):
    [row] = listing("-e", event)
    assert (row["column"], row["spec"]) == (column, spec)


def test_commas_between_slashes_belong_to_the_event(listing):
    rows = listing("-e", "4/0x3c,cpu/event=1,umask=2/,a=msr/tsc/,cs", "-e", "faults,")
    assert [row["spec"] for row in rows] == [
        "4/0x3c", "4/0x201", "900/0x0", "context_switches", "page_faults"]


def test_default_expands_within_a_list(listing):
    assert listing("-e", "default")[0]["column"] == "L1_miss"
    columns = [row["column"] for row in listing("-e", "default,cs")]
    assert len(columns) == 9 and columns[:2] == ["instructions", "cpu_cycles"]


def test_long_labels_stay_valid_and_distinct(listing):
    stem = "cpu/" + "event=1," * 12
    columns = [row["column"] for row in listing("-e", f"{stem}umask=1/,{stem}umask=2/")]
    assert columns[0] != columns[1]
    assert all(re.fullmatch(r"[A-Za-z_][\w.:-]{62}", column) for column in columns)


@pytest.mark.parametrize("events, message", [
    ("instrucions", "did you mean 'instructions'"),
    ("cylces", "did you mean 'cycles'"),
    ("LLC_mis", "did you mean 'LLC_miss'"),
    ("mem-laods", "did you mean 'mem-loads'"),
    ("xyzzy", "unknown event 'xyzzy'; see 'kbench list'"),
    ("mrs/tsc/", "did you mean 'msr'"),
    ("cpu/evnt=1/", "did you mean 'event'"),
    ("cpu/umask=0x100/", "does not fit its 8 bits"),
    ("cpu/event=zz/", "takes a number"),
    ("cpu/event=-1/", "takes a number"),
    ("cpu/far=1/", "outside config, config1 and config2"),
    ("cpu/needy/", "needs a value for 'umask'"),
    ("cpu/event=1", "closing '/'"),
    ("cpu//", "nothing between"),
    ("sched:sched_switch/prev_comm==\"a/", "never closed"),
    ("cpu/event=1/u", "modifier"),
    ("cycles:k", "modifier"),
    ("shared", "cpu/shared/ or msr/shared/"),
    ("cycles,cpu_cycles", "two columns"),
    ("latency=cycles", "two columns"),
    ("1x=cycles", "label"),
    ("cs,,faults", "empty"),
    ("", "empty"),
    ("cmt", "resctrl"),
    (",".join(f"e{i}=cs" for i in range(257)), "at most 256"),
])
def test_refusals(listing, events, message):
    assert message in listing("-e", events, status=1)


@pytest.mark.parametrize("name", ["uops_issued.stall_cycles", "UOPS_ISSUED:STALL_CYCLES"])
def test_vendor_names(vendor_listing, name):
    [row] = vendor_listing("-e", name)
    assert row["column"] == name
    # Event 0x0e, unit mask 1, inverted, threshold 1. The kernel sets bits 16 to 22 itself.
    assert int(row["spec"].split("/")[1], 16) & ~0x7f0000 == 0x180010e


def test_vendor_listing(vendor_listing):
    names = [row["event"] for row in vendor_listing("vendor")]
    assert "inst_retired.any_p" in names and len(names) == len(set(names))


def test_vendor_near_miss(vendor_listing):
    assert "did you mean 'uops_issued.any'" in vendor_listing("-e", "uops_isued.any", status=1)


def test_every_listed_event_is_accepted(listing):
    rows = listing("hardware", "software", "cache", "pmu", "vendor")
    kinds = [row["kind"] for row in rows]
    assert [kinds.count(kind) for kind in ("hardware", "software", "cache")] == [10, 12, 42]
    assert [row["event"] for row in rows if row["kind"] == "pmu"] == [
        "cpu/mem-loads/", "cpu/shared/", "msr/shared/", "msr/tsc/"]
    assert len(listing("-e", ",".join(row["event"] for row in rows[:68]))) == 68


def test_patterns(listing):
    assert [row["event"] for row in listing("m??or-faults")] == ["minor-faults", "major-faults"]
    assert "no event matches" in listing("xyzzy", status=1)
