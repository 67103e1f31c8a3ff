# SPDX-License-Identifier: GPL-2.0-only
"""kbench export, from files. tools/monitoring has the tests against Prometheus itself."""
import json

import pytest

from recordings import SUMMARY_HEADER, summary_row, write

HEADER = "timestamp,cpu,latency,instructions,custom,site,module,pid,comm,seq,flags"


def row(start, ns, site="s", cpu=0, count=None, tag=None, pid=1, comm="sh", seq=None, flags=""):
    return start, cpu, ns, count, tag, site, "m", pid, comm, seq, flags


@pytest.fixture
def trace(kbench):
    def run(*args):
        phases = {}
        for event in json.loads(kbench("export", "trace", *args).stdout)["traceEvents"]:
            phases.setdefault(event["ph"], []).append(event)
        return phases
    return run


@pytest.fixture
def metrics(kbench):
    def run(*args):
        lines = kbench("export", "prometheus", *args).stdout.splitlines()
        pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
        assert len(dict(pairs)) == len(pairs)
        return {name: float(value) for name, value in pairs}
    return run


def test_trace_has_a_track_for_each_cpu(trace, tmp_path):
    write(tmp_path / "a.csv", HEADER, [row(1105, 20, "inner", count=7, tag=2**64 - 1),
                                       row(1001, 500, "outer"), row(1050, 9, 'a\\b', cpu=3)])
    events = trace("a.csv")
    names = {e["tid"]: e["args"]["name"] for e in events["M"] if e["name"] == "thread_name"}
    assert [(names[e["tid"]], e["name"], e["ts"], e["dur"]) for e in events["X"]] == \
        [("CPU 0", "inner", 1.105, 0.02), ("CPU 0", "outer", 1.001, 0.5),
         ("CPU 3", "a\\b", 1.05, 0.009)]
    inner, outer = (e["args"] for e in events["X"][:2])
    assert (inner["instructions"], inner["custom"]) == (7, str(2**64 - 1))
    assert "instructions" not in outer
    assert len(trace("--sites", "*er", "a.csv")["X"]) == 2


def test_trace_moves_what_does_not_nest(trace, tmp_path):
    write(tmp_path / "a.csv", HEADER, [
        row(100, 100), row(150, 100, "overlap"), row(300, 9, "span", flags="span"),
        row(400, 9, "slept", flags="unmasked|switched"), row(150, 900, "slice", flags="slice")])
    events = trace("a.csv")
    assert [e["name"] for e in events["X"]] == ["s", "sh"]
    assert events["X"][0]["tid"] != events["X"][1]["tid"]
    assert [(b["name"], b["ts"], e["ts"], b["id2"] == e["id2"])
            for b, e in zip(events["b"], events["e"])] == \
        [("overlap", 0.15, 0.25, True), ("span", 0.3, 0.309, True), ("slept", 0.4, 0.409, True)]


def test_trace_nests_many_children(trace, tmp_path):
    write(tmp_path / "a.csv", HEADER, [row(10 * i, 5) for i in range(1, 20000)] + [row(0, 10**6)])
    assert len(trace("a.csv")["X"]) == 20000


def test_trace_marks_every_loss(trace, tmp_path):
    write(tmp_path / "a.csv", HEADER, [row(1000, 100, seq=0), row(5000, 100, seq=4)],
          stats=[{"cpu": 0, "full": 9, "nmi": None, "invalid": 1}])
    assert [(e["ts"], e["args"]["samples"]) for e in trace("a.csv")["i"]] == [(1.1, 3), (5.1, 7)]


def test_prometheus_values(metrics, tmp_path):
    write(tmp_path / "a.csv", HEADER,
          [row(0, 100, count=5), row(0, 101, count=6), row(0, 11 * 10**9), row(0, 1, cpu=1)],
          stats=[{"cpu": 0, "full": 9, "nmi": None, "invalid": 0}],
          sites=[{"site": "f", "module": "kernel", "kind": "probe", "missed": 2}])
    found, labels = metrics("a.csv"), 'site="s",module="m",cpu="0"'
    assert [found[f'kbench_latency_seconds_bucket{{{labels},le="{le}"}}']
            for le in ("5e-08", "1e-07", "2e-07", "10", "+Inf")] == [0, 1, 2, 2, 3]
    assert found[f"kbench_latency_seconds_sum{{{labels}}}"] == 11.000000201
    assert {k: v for k, v in found.items() if "latency" not in k} == {
        f'kbench_events_total{{{labels},event="instructions"}}': 11,
        f'kbench_event_samples_total{{{labels},event="instructions"}}': 2,
        'kbench_lost_samples_total{cpu="0",cause="full"}': 9,
        'kbench_lost_samples_total{cpu="0",cause="invalid"}': 0,
        'kbench_missed_calls_total{site="f",module="kernel"}': 2}


def test_prometheus_folds_overflow(metrics, tmp_path):
    write(tmp_path / "a.csv", HEADER, [row(0, 5, pid=i % 500, seq=2 * i) for i in range(1000)])
    found = metrics("--by", "pid,comm", "--max-series", 3, "a.csv")
    counts = {k: v for k, v in found.items() if "_count" in k}
    assert list(counts.values()) == [2, 2, 2, 994]
    assert list(counts)[3] == 'kbench_latency_seconds_count{site="(overflow)"}'
    assert found['kbench_lost_samples_total{cpu="0",cause="unknown"}'] == 999


def test_prometheus_from_a_summary(metrics, tmp_path):
    write(tmp_path / "a.csv", HEADER, [row(0, ns, count=4) for ns in (7, 300, 70000)])
    write(tmp_path / "b.csv", SUMMARY_HEADER, [summary_row("s", [7, 300, 70000]),
                                               summary_row("s", [4] * 3, metric="instructions")])
    assert metrics("b.csv") == metrics("a.csv")


@pytest.mark.parametrize("format", ["prometheus", "trace"])
def test_output_is_replaced_whole_or_not_at_all(kbench, tmp_path, format):
    write(tmp_path / "a.csv", HEADER, [row(0, 5)])
    write(tmp_path / "bad.csv", HEADER, [row(0, 5), row(0, "x")])
    out = tmp_path / "d/out"
    out.parent.mkdir()
    out.write_text("before")
    with out.open() as reader:
        kbench("export", format, "-o", out, "bad.csv", status=1)
        assert out.read_text() == "before" and list(out.parent.iterdir()) == [out]
        kbench("export", format, "-o", out, "a.csv", umask=0o022)
        assert reader.read() == "before"
    assert out.read_text() == kbench("export", format, "a.csv").stdout
    assert out.stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize("args,message", [
    ([], "name a format"), (["svg", "a.csv"], "not 'svg'"),
    (["trace", "a.csv"], "a.csv:2: a trace needs a timestamp"),
    (["trace", "-o", "a.json", "a.csv"], "a recording's file"),
    (["trace", "--by=pid", "a.csv"], "are for prometheus"),
    (["prometheus", "--by=pid", "a.csv"], "--by needs the columns"),
    (["prometheus", "--duration=1", "a.csv"], "for a live export"),
])
def test_bad_usage(kbench, tmp_path, args, message):
    write(tmp_path / "a.csv", "latency", [[1]])
    assert message in kbench("export", *args, status=1).stderr
