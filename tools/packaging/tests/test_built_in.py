# SPDX-License-Identifier: GPL-2.0-only
"""kbench as part of a kernel tree, measuring the page allocator."""

import csv
import filecmp
import os
import re
import shutil
from pathlib import Path

import pytest
from roots import TOP, guest, host, kernels

CONFIG = Path(__file__).with_name("tiny.config")
# It stays, so that only the first run builds a whole kernel.
WORK = host.CACHE / "packaging/tiny"
LINUX, OUT = WORK / "linux", WORK / "out"
# The last runs from before jump labels and the allocators are set up.
SITES = [
    ("mm/page_alloc.c", "struct page *__alloc_pages_noprof(",
     "BENCH_SCOPE_UNMASKED(alloc_pages);\n\tBENCH_TAG(alloc_pages, order);"),
    ("mm/page_alloc.c", "struct page *__rmqueue_pcplist(", "BENCH_SCOPE(rmqueue_pcplist);"),
    ("mm/memblock.c", "static int __init_memblock memblock_add_range(", "BENCH_SCOPE(early);"),
]


def make(*words):
    return host.attempt("make", "-s", "-C", TOP, *words)


def kbuild(out, *words):
    return host.run("make", "-s", "-C", LINUX, f"O={out}", f"-j{host.JOBS}", "ARCH=x86_64",
                    "CROSS_COMPILE=x86_64-linux-gnu-", *words)


def instrument(name, function, lines):
    path = LINUX / name
    text, count = re.subn(rf"(?m)^({re.escape(function)}[^{{;]*\{{\n)", rf"\1\t{lines}\n",
                          path.read_text())
    assert count == 1
    if "<kbench.h>" not in text:
        text = text.replace("\n#include <", "\n#include <kbench.h>\n#include <", 1)
    # The file is a hard link into the pristine source.
    path.unlink()
    path.write_text(text)


def differences(one, other):
    """Files that are hard links to one another are not read."""
    compared = filecmp.dircmp(one, other, ignore=[])
    found = compared.left_only + compared.right_only + compared.common_funny + [
        name for name in compared.common_files
        if not os.path.samefile(one / name, other / name) and
        ((one / name).read_bytes(), (one / name).stat().st_mode) !=
        ((other / name).read_bytes(), (other / name).stat().st_mode)]
    return [str(one / name) for name in found if (one / name).exists() or (other / name).exists()
            ] + [path for name in compared.common_dirs if not (one / name).is_symlink()
                 for path in differences(one / name, other / name)]


@pytest.fixture(scope="module")
def kernel():
    source = kernels.source()
    with host.locked(WORK):
        WORK.mkdir(exist_ok=True)
        shutil.rmtree(LINUX, ignore_errors=True)
        host.run("cp", "-al", source, LINUX)
        host.run("make", "-C", TOP, "link-tree", f"TREE={LINUX}")
        for site in SITES:
            instrument(*site)
        output = host.run(host.VM / "build-kernel", LINUX, OUT, CONFIG)
        assert "warning" not in output.lower(), output
        yield OUT


def tables(output):
    return [list(csv.DictReader(part.splitlines())) for part in output.split("--\n")]


def test_sites_stay_off_until_asked_for_and_then_measure(kernel):
    sites, idle, samples, stats = tables(guest("skylake-nosmt", """
        cd /sys/kernel/debug/kbench
        enable=/sys/module/kbench/parameters/enable
        grep -qx 0 $enable
        cat sites.csv; echo --; cat samples.csv; echo --
        echo 1 >$enable
        dd if=/dev/zero of=/tmp/pages bs=4096 count=300 2>/dev/null
        echo 0 >$enable
        cat samples.csv; echo --; cat stats.csv""", "--kernel", kernel))
    assert {(row["site"], row["module"], row["enabled"]) for row in sites} >= {
        (name, "kernel", "0") for name in ("alloc_pages", "rmqueue_pcplist", "early")}
    assert idle == []
    for name in ("alloc_pages", "rmqueue_pcplist"):
        rows = [row for row in samples if row["site"] == name and row["comm"] == "dd"]
        counted = [int(row["instructions"]) for row in rows if row["instructions"]]
        assert len(counted) >= 300 and min(counted) > 10, name
    assert {"0"} <= {row["custom"] for row in samples if row["site"] == "alloc_pages"}
    assert (stats[0]["invalid"], stats[0]["recorded"]) == ("0", str(len(samples)))


def test_the_command_line_measures_from_boot(kernel):
    samples, = tables(guest(
        "skylake-nosmt", "head -n 50 /sys/kernel/debug/kbench/samples.csv", "--kernel", kernel,
        "--append", "kbench.enable=1 kbench.events=instructions kbench.sites=rmqueue_*"))
    assert len(samples) == 49
    assert list(samples[0])[:5] == ["timestamp", "cpu", "latency", "instructions", "custom"]
    assert {row["site"] for row in samples} == {"rmqueue_pcplist"}


def test_a_client_module_needs_nothing_installed(kernel, tmp_path):
    client = shutil.copytree(TOP / "docs/examples/client", tmp_path / "client")
    host.run("make", "-C", client, f"KDIR={kernel}", "ARCH=x86_64",
             "CROSS_COMPILE=x86_64-linux-gnu-")
    output = guest("skylake-nosmt", """
        insmod /kbench/kbench_client.ko rounds=5
        grep -c ,jhash,kbench_client, /sys/kernel/debug/kbench/samples.csv""",
                   "--kernel", kernel, "--file", client / "kbench_client.ko",
                   "--append", "kbench.enable=1 kbench.sites=jhash")
    assert output.strip() == "10"


@pytest.mark.parametrize("setting", ["m", "n"])
def test_instrumented_code_builds_without_it(kernel, setting):
    out = WORK / "out-other"
    out.mkdir(exist_ok=True)
    (out / ".config").write_text((kernel / ".config").read_text().replace(
        "CONFIG_KBENCH=y", f"CONFIG_KBENCH={setting}"))
    kbuild(out, "olddefconfig")
    (out / "mm/memblock.o").unlink(missing_ok=True)
    output = kbuild(out, "mm/memblock.o")
    assert ("built-in sites need CONFIG_KBENCH=y" in output) == (setting == "m"), output
    assert "kbench" not in host.run("nm", out / "mm/memblock.o")
    assert "kbench" in host.run("nm", kernel / "mm/memblock.o")


def test_linking_twice_and_unlinking_leaves_the_tree_as_it_was():
    source = kernels.source()
    tree = host.CACHE / f"packaging/linux {os.getpid()}"
    try:
        host.run("cp", "-al", source, tree)
        for _ in range(2):
            ok, output = make("link-tree", f"TREE={tree}")
            assert ok, output
        assert (tree / "lib/Makefile").read_text().count("CONFIG_KBENCH") == 1
        assert str(tree / "lib/Makefile") in differences(tree, source)
        ok, output = make("unlink-tree", f"TREE={tree}")
        assert ok, output
        assert differences(tree, source) == []
        assert "is not linked" in make("unlink-tree", f"TREE={tree}")[1]

        (tree / "include/measure.h").write_text("the user's")
        ok, output = make("link-tree", f"TREE={tree}")
        assert not ok and "measure.h exists" in output
        assert differences(tree, source) == [str(tree / "include/measure.h")]
    finally:
        shutil.rmtree(tree)


def test_only_a_kernel_tree_is_accepted(tmp_path):
    ok, output = make("link-tree", f"TREE={tmp_path}")
    assert not ok and "is not a kernel source tree" in output
    assert "TREE=" in make("link-tree")[1]
    assert not list(tmp_path.iterdir())
