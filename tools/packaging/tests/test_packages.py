# SPDX-License-Identifier: GPL-2.0-only
"""The tarball, and the Debian packages that are made of it."""

import csv
import tarfile

import pytest
from roots import TOP, VERSION, Root, host


@pytest.fixture(scope="module")
def packages(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages") / "source"
    host.run("cp", "-a", release, folder)
    host.run("make", "deb", cwd=folder)
    return folder / "build/dist"


@pytest.fixture(scope="module")
def root(request, packages):
    root = Root(host.codename())
    request.addfinalizer(root.discard)
    root.add_kernel("x86")
    root.before = root.traces()
    root.put(packages, "/root/dist")
    root.run("dpkg --path-include='/usr/share/doc/kbench*' -i /root/dist/kbench{,-dkms}_*.deb")
    return root


def test_the_tarball_is_repeatable_and_has_only_sources(tmp_path):
    for name in "ab":
        host.run(TOP / "tools/packaging/make-dist", tmp_path / name)
    first, second = (tmp_path / name / f"kbench-{VERSION}.tar.gz" for name in "ab")
    assert first.read_bytes() == second.read_bytes()
    with tarfile.open(first) as tar:
        names = [name.removeprefix(f"kbench-{VERSION}/") for name in tar.getnames()]
    assert {"COPYING", "dkms.conf", "kbench.mk", "module/main.c"} <= set(names)
    assert not [name for name in names
                if name.startswith(("build/", ".git/")) or name.endswith((".o", ".ko", ".cmd"))]


def test_lintian_finds_no_error(packages):
    ok, output = host.attempt("lintian", "--allow-root", "--fail-on=error",
                              *packages.glob("*.changes"))
    assert ok, output


def test_the_command_comes_with_its_files(root):
    assert VERSION in root.run("kbench --version")
    root.run("""
        test -s /usr/share/man/man1/kbench.1.gz
        test -s /usr/share/bash-completion/completions/kbench
        grep -q ^ExecStart=/usr/bin/kbench /lib/systemd/system/kbench-prometheus.service""")
    assert root.run("find /etc/systemd -name 'kbench*'") == ""


def test_they_record_and_report(root):
    root.run(f"""
        cp -r /usr/share/doc/kbench-dkms/examples/client /root
        make -C /root/client KDIR={root.modules}/build""")
    output = root.boot("""
        cd /root
        modprobe kbench
        kbench record -o a.csv -- insmod client/kbench_client.ko rounds=50 2>log || cat log
        kbench report --by custom --format csv a.csv 2>log || cat log""")
    rows = {row["custom"]: row for row in csv.DictReader(output.splitlines())
            if row.get("metric") == "latency"}
    assert {size: (row["site"], row["n"]) for size, row in rows.items()} == {
        "64": ("jhash", "50"), "1024": ("jhash", "50")}, output


def test_the_ready_made_cases_run(root):
    output = root.boot("cd /root; kbench run --format csv spinlock 2>log || cat log")
    rows = [row for row in csv.DictReader(output.splitlines()) if row.get("metric") == "latency"]
    assert rows and all("spinlock" in row["site"] and int(row["n"]) > 0 for row in rows), output


def test_make_does_not_remove_what_dpkg_owns(root, release):
    root.put(release, "/root/checkout")
    assert "package kbench-dkms" in root.refused("make -C /root/checkout dkms-uninstall")
    root.run(f"modinfo -k {root.release} kbench")


def test_purging_leaves_no_trace(root):
    root.run("dpkg --purge kbench kbench-dkms")
    assert root.traces() == root.before
