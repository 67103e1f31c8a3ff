# SPDX-License-Identifier: GPL-2.0-only
"""Turns the files that ./measure and follow.py leave into tables."""

import csv
import json
import re
from pathlib import Path
from statistics import mean, median

from harness import host

METHODS = {
    "masked": "kbench, masked",
    "none": "kbench, masked, events=none",
    "summary": "kbench, masked, mode=summary",
    "unmasked": "kbench, unmasked",
    "off": "kbench, site off",
    "disabled": "kbench, compiled out",
    "driver": "driver reads",
    "bare": "bare reads, no checks",
    "probe": "kbench, probed call",
    "lttng": "LTTng, probed call",
    "bpftrace": "bpftrace, probed call",
}
KINDS = {
    "Serialising": r"[lm]fence|cpuid|serialize|rdtscp|wrmsr|iretq?|isb|dsb|eret|brk",
    # With one CPU, Linux patches "lock" into "ds".
    "Atomic": r"lock|ds|cmpxchg\w*|xadd|xchg .*\(.*|(ldadd|ldclr|ldset|cas|swp|stl?x[rp]|stadd)\w*",
    "Counter reads": r"rdpmc|rdmsr|mrs\s.*pm(c|ev|xev)cntr\d*_el0",
    "Clock reads": r"rdtscp?|mrs\s.*cnt[pv]ct(ss)?_el0",
}
LINE_BYTES = 64
# The counter and the branch of a timed loop.
LOOP_INSTRUCTIONS = 2

Columns = dict[str, list[float]]


def symbols(module: Path) -> dict[str, tuple[int, int]]:
    """The offset and size of each function."""
    found = re.findall(r"^(\w+) (\w+) [tT] (\S+)", host.run("nm", "-S", module), re.M)
    return {name: (int(offset, 16), int(size, 16)) for offset, size, name in found}


def read_rows(path: Path) -> Columns:
    rows = list(csv.DictReader(path.read_text().splitlines()))
    if not rows:
        raise host.Error(f"{path} has no samples")
    if "metric" in rows[0]:
        return {row["metric"]: [int(row["sum"]) / int(row["n"])] for row in rows}
    return {name: [int(row[name]) for row in rows if row[name]]
            for name in rows[0] if re.fullmatch(r"latency|c\d", name)}


def read_lttng(text: str) -> Columns:
    """The differences between each entry and its return."""
    columns: Columns = {}
    entry: dict[str, int] = {}
    for time, event, fields in re.findall(r"^\[(\d+)\].* target_(entry|exit): (.*)", text, re.M):
        values = {name: int(value) for name, value in re.findall(r"_(c\d) = (\d+)", fields)}
        values["latency"] = int(time)
        for name in entry if event == "exit" else ():
            columns.setdefault(name, []).append(values[name] - entry[name])
        entry = values if event == "entry" else {}
    return columns


def read_bpftrace(text: str) -> Columns:
    counts = re.findall(r"^@latency\[(\d+)\]: (\d+)", text, re.M)
    return {"latency": [int(value) for value, count in counts for _ in range(int(count))]}


def medians(out: Path, name: str) -> dict[str, float]:
    """What a method reported for an empty region, by column."""
    if name in ("off", "disabled"):
        return {}
    reader = {"lttng": read_lttng, "bpftrace": read_bpftrace}.get(name)
    columns = reader((out / f"{name}.txt").read_text()) if reader else read_rows(
        out / f"{name}.csv")
    if not columns or not all(columns.values()):
        raise host.Error(f"'{METHODS.get(name, name)}' left a column unmeasured; see {out}")
    return {column: median(values) for column, values in columns.items()}


def table(rows: list[list[object]]) -> str:
    cells = [[f"{cell:,.0f}" if isinstance(cell, (int, float)) else str(cell) for cell in row]
             for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("  ".join(cell.rjust(width) if i else cell.ljust(width)
                               for i, (cell, width) in enumerate(zip(row, widths)))
                     for row in cells)


def costs(out: Path, unit: str) -> str:
    # Only cycles need converting: where instructions are exact, each takes a nanosecond.
    long = medians(out, "rate")
    rate = long["c0"] / long["latency"] if unit == "cycles" else 1
    rows: list[list[object]] = [["Method", "Counters", "Inside", "Empty latency", "Whole sample"]]
    absent = []
    for name, title in METHODS.items():
        if not (out / f"{name}.cost").exists():
            absent.append(title.partition(",")[0])
            continue
        counts = medians(out, name)
        latency = counts.pop("latency", None)
        rows.append([title, "-" if latency is None else len(counts),
                     f"{mean(counts.values()):,.1f}" if counts else "-",
                     "-" if latency is None else latency * rate,
                     int((out / f"{name}.cost").read_text()) * rate])
    time, size = map(int, (out / "drain.cost").read_text().split())
    rows.append([f"kbench, draining a row of {size} bytes", "-", "-", "-", time * rate])
    return table(rows) + (f"\nNot run there: {', '.join(absent)}." if absent else "")


def paths(out: Path) -> str:
    rows: list[list[object]] = [["Path of one sample", "Executed", *KINDS, "Code lines",
                                 "Data lines"]]
    for name, title in METHODS.items():
        if not (out / f"{name}.json").exists():
            continue
        steps = json.loads((out / f"{name}.json").read_text())
        (out / f"{name}.path").write_text("".join(f"{s['pc']:x}  {s['text']}\n" for s in steps))
        rows.append([
            title, len(steps) - LOOP_INSTRUCTIONS,
            *(sum(bool(re.match(rf"({kind})(\s|$)", s["text"])) for s in steps)
              for kind in KINDS.values()),
            len({(s["pc"] + end) // LINE_BYTES for s in steps for end in (0, s["length"] - 1)}),
            len({address // LINE_BYTES for s in steps for address in s["data"]})])
    return table(rows) if len(rows) > 1 else ""


def code_sizes(out: Path) -> str:
    functions = symbols(out / "kbench_cost.ko")

    def size(kind: str) -> int:
        return sum(length for name, (_, length) in functions.items()
                   if name.partition(".")[0] == f"{kind}_loop")

    return "Code bytes that a site adds to a function: " + ", ".join(
        f"{kind} {size(kind) - size('empty')}" for kind in ("masked", "unmasked", "span")) + "."


def report(out: Path, machine: str, unit: str) -> str:
    counters, release = (out / "machine").read_text().split()
    title = f"== {machine}, Linux {release}, {counters} counters: {unit}"
    return "\n\n".join(filter(None, (title, costs(out, unit), paths(out), code_sizes(out))))
