# SPDX-License-Identifier: GPL-2.0-only
"""The snippets of docs/integrations.md, as they stand there, in one guest."""

import csv
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[3]
PAGE = (TOP / "docs/integrations.md").read_text()
SCRIPTS = re.findall(r"^```sh\n(.*?)^```", PAGE, re.M | re.S)

# Ten samples, of which the one tagged 7 is slow.
WORKLOAD = """#!/bin/sh
echo masked n=10 slow=2000000 at=7 >/sys/module/kbench_work/parameters/run
"""
SESSION = """set -e
mkdir /tmp/page
cd /tmp/page
cp /out/workload .
insmod /kbench/module/kbench.ko events=none nmi=flag
insmod /kbench/kselftest/test_modules/kbench_work.ko
perf config record.build-id=skip
lttng-sessiond --daemonize --kmod-probes=sched
echo install kbench_lttng /sbin/insmod /kbench/module/lttng/kbench_lttng.ko >/etc/modprobe.d/k.conf
for script in /out/*.sh; do
    echo 1 >/sys/module/kbench/parameters/reset
    /bin/bash -e $script >output
    cp output $script.txt
done
cp tasks.csv kbench.prom timeline.json /out
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "workload").write_text(WORKLOAD)
    (folder / "workload").chmod(0o755)
    for number, script in enumerate(SCRIPTS):
        (folder / f"{number:02}.sh").write_text(script)
    subprocess.run([TOP / "kselftest/vm/run", "skylake-nosmt", "--lttng", "--out", folder,
                    "--timeout", "1200", "--exec", SESSION], check=True, stdin=subprocess.DEVNULL)
    return folder


def printed(out, words):
    number, = (number for number, script in enumerate(SCRIPTS) if words in script)
    return (out / f"{number:02}.sh.txt").read_text()


def recorded(out):
    return list(csv.DictReader((out / "tasks.csv").read_text().splitlines()))


def test_ftrace(out):
    assert printed(out, "stacktrace").count("=> run_regions") == 1


def test_perf(out):
    assert re.findall(r"site=(\w+) .* custom=(\d+)", printed(out, "perf record")) == [
        ("masked", "7")]


def test_bpftrace(out):
    text = printed(out, "bpftrace")
    assert "@ns[masked]" in text
    assert sum(map(int, re.findall(r"(\d+) \|", text))) == 10


def test_lttng(out):
    text = printed(out, "babeltrace2")
    assert re.findall(r"kbench_sample: .* custom = (\d+)", text) == list("0123456789")
    assert " sched_switch: " in text


def test_slices(out):
    assert "workload" in printed(out, "--slices")
    assert sum(int(row["instructions"]) for row in recorded(out)
               if (row["site"], row["comm"]) == ("slice", "workload")) > 4000000


def test_exports(out):
    assert re.search(r'^kbench_latency_seconds_count{site="slice".*} [1-9]',
                     (out / "kbench.prom").read_text(), re.M)
    events = json.loads((out / "timeline.json").read_text())["traceEvents"]
    assert any("workload" in event["name"] for event in events)


def run_pandas(folder, monkeypatch):
    monkeypatch.chdir(folder)
    names = {}
    exec(re.search(r"^```python\n(.*?)^```", PAGE, re.M | re.S)[1], names)
    return names["rows"], names["by_task"]


def test_pandas_adds_up_a_recording(out, monkeypatch):
    wanted = Counter()
    for row in recorded(out):
        wanted[row["comm"]] += int(row["instructions"])
    assert run_pandas(out, monkeypatch)[1].instructions.to_dict() == wanted


def test_pandas_keeps_tags_names_and_empty_cells(tmp_path, monkeypatch):
    (tmp_path / "tasks.csv").write_text(
        "latency,instructions,page_faults,custom,site,comm\n"
        f"5,,0,{2**64 - 1},slice,null\n7,,0,,slice,null\n")
    rows, by_task = run_pandas(tmp_path, monkeypatch)
    assert int(rows.custom[0]) == 2**64 - 1
    assert by_task.latency["null"] == 12
    assert by_task.page_faults["null"] == 0
    assert by_task.instructions.isna().all()
