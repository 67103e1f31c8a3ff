# SPDX-License-Identifier: GPL-2.0-only
"""kbench export prometheus, read by Debian's promtool, node_exporter and Prometheus."""
import contextlib
import json
import os
import pathlib
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from typing import Iterator

import pytest

TOP = pathlib.Path(__file__).resolve().parents[2]
KBENCH = os.environ.get("KBENCH", str(TOP / "build/tools/kbench"))


def export(folder: pathlib.Path, copies: int = 1) -> None:
    """Ten samples in each copy. Two commands differ only in bytes that are not UTF-8."""
    rows = [b"0,%d,50,lookup,demo,7,sh" % (100 * i) for i in range(1, 7)]
    rows += [b'1,9,,lookup,demo,8,"a""b\\c"', b"1,9,,odd,demo,9,\xff", b"1,9,,odd,demo,9,\xfe",
             b"1,9,1,late,demo,10,x"]
    (folder / "run.csv").write_bytes(
        b"\n".join([b"cpu,latency,kmem:kmalloc,site,module,pid,comm", *rows * copies, b""]))
    (folder / "run.json").write_text(json.dumps(
        {"format_version": 1, "stats": [{"cpu": 0, "full": 4, "nmi": 0, "invalid": 0}]}))
    subprocess.run([KBENCH, "export", "prometheus", "--by=pid,comm", "--max-series=3",
                    "-o", "kbench.prom", "run.csv"], cwd=folder, check=True)


def test_promtool_accepts_it(tmp_path: pathlib.Path) -> None:
    export(tmp_path)
    with open(tmp_path / "kbench.prom") as metrics:
        subprocess.run(["promtool", "check", "metrics"], stdin=metrics, check=True)


@contextlib.contextmanager
def server(*command: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = "127.0.0.1:%d" % probe.getsockname()[1]
    with subprocess.Popen([*command, f"--web.listen-address={address}"]) as process:
        try:
            yield address
        finally:
            process.kill()


def query(address: str, expression: str) -> list[float]:
    url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": expression})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, timeout=10) as reply:
        return [float(series["value"][1]) for series in json.load(reply)["data"]["result"]]


def await_count(address: str, count: int) -> None:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if query(address, "sum(kbench_latency_seconds_count)") == [count]:
                return
        time.sleep(0.2)
    pytest.fail(f"Prometheus never saw {count} samples")


def test_prometheus_answers_through_node_exporter(tmp_path: pathlib.Path) -> None:
    export(tmp_path)
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(server(
            "prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile",
            f"--collector.textfile.directory={tmp_path}"))
        (tmp_path / "config.yml").write_text(json.dumps({"scrape_configs": [
            {"job_name": "node", "scrape_interval": "1s",
             "static_configs": [{"targets": [node]}]}]}))
        address = stack.enter_context(server("prometheus", f"--config.file={tmp_path}/config.yml",
                                             f"--storage.tsdb.path={tmp_path}/data"))
        await_count(address, 10)
        for expression, value in {
            "node_textfile_scrape_error": 0,
            'kbench_latency_seconds_sum{site="lookup",cpu="0"}': 2100e-9,
            'histogram_quantile(5 / 6, kbench_latency_seconds_bucket{comm="sh"})': 500e-9,
            'kbench_events_total{event="kmem:kmalloc",pid="7"}': 300,
            r'kbench_latency_seconds_count{comm="a\"b\\c"}': 1,
            'kbench_latency_seconds_count{site="odd"}': 2,
            'kbench_latency_seconds_count{site="(overflow)"}': 1,
            'kbench_lost_samples_total{cause="full"}': 4,
        }.items():
            assert query(address, expression) == [pytest.approx(value)], expression
        export(tmp_path, copies=3)
        await_count(address, 30)
