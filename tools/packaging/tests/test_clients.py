# SPDX-License-Identifier: GPL-2.0-only
"""The line in a client's Kbuild, against a checkout and after "make modules_install"."""

import shutil
from pathlib import Path

import pytest
from roots import TOP, Root, host, kernel_of

EXAMPLE = TOP / "docs/examples/client"


@pytest.fixture(scope="module")
def root(request, release):
    root = Root("bookworm")
    request.addfinalizer(root.discard)
    root.add_kernel("x86")
    root.put(release, "/srv/checkout")
    root.run(f"make -j{host.JOBS} -C /srv/checkout modules KDIR={root.modules}/build")
    return root


@pytest.fixture
def client(tmp_path):
    return Path(shutil.copytree(EXAMPLE, tmp_path / "client",
                                ignore=shutil.ignore_patterns("*.o", "*.ko")))


def build(client, row, *words):
    return host.attempt("make", "-C", client, *words, env=kernel_of(row).environment())


def depends(client):
    return host.run("modinfo", "-F", "depends", client / "kbench_client.ko").strip()


@pytest.fixture
def built(root):
    """A checkout that was built for Debian 12's kernel."""
    return root.path / "srv/checkout"


def test_the_manual_gives_the_examples_line():
    line = (EXAMPLE / "Kbuild").read_text().splitlines()[1]
    assert line.startswith("include ")
    for name in ("kbench.mk", "docs/install.md"):
        assert line + "\n" in (TOP / name).read_text()


def test_against_a_checkout(client, built):
    ok, output = build(client, "x86", f"KBENCH_DIR={built}")
    assert ok and "undefined" not in output, output
    assert depends(client) == "kbench"


def test_other_symbols_and_flags_do_not_displace_kbenchs(client, built, tmp_path):
    (tmp_path / "other.symvers").touch()
    with (client / "Kbuild").open("a") as kbuild:
        kbuild.write("ccflags-y := -DOTHER\n")
    ok, output = build(client, "x86", f"KBENCH_DIR={built}",
                       f"KBUILD_EXTRA_SYMBOLS={tmp_path}/other.symvers")
    assert ok, output
    assert depends(client) == "kbench"


def test_a_checkout_of_another_kernel_is_refused(client, built):
    ok, output = build(client, "7.3-x86", f"KBENCH_DIR={built}")
    assert not ok and f"was built for Linux {kernel_of('x86').release}" in output, output


@pytest.mark.parametrize("row", ["5.10-x86", "x86", "7.3-x86"])
def test_only_a_disabled_client_does_without_symbols(client, release, row):
    ok, output = build(client, row, f"KBENCH_DIR={release}")
    assert not ok and f"kbench in {release} is not built" in output, output
    ok, output = build(client, row, f"KBENCH_DIR={release}", "KBENCH_DISABLE=1")
    assert ok and "undefined" not in output, output
    assert depends(client) == ""


def test_the_source_may_disable_itself(client, release):
    source = client / "kbench_client.c"
    source.write_text("#define KBENCH_DISABLE\n" + source.read_text())
    ok, output = build(client, "x86", f"KBENCH_DIR={release}")
    assert ok, output
    assert depends(client) == ""


def test_a_staged_install_stays_in_its_folder(root):
    root.run(f"""
        make -C /srv/checkout modules_install KDIR={root.modules}/build INSTALL_MOD_PATH=/root/s
        test -s /root/s{root.modules}/kbench/Module.symvers
        test ! -e {root.modules}/kbench""")


def test_after_modules_install(root):
    make = f"make -C /root/client KDIR={root.modules}/build"
    root.run("cp -r /srv/checkout/docs/examples/client /root")
    assert f"install kbench-dkms for Linux {root.release}" in root.refused(make)
    root.run(f"""
        make -C /srv/checkout modules_install KDIR={root.modules}/build
        mv /srv/checkout /srv/moved
        {make}
        mv /srv/moved /srv/checkout""")
    assert root.run("modinfo -F depends /root/client/kbench_client.ko").strip() == "kbench"
    assert "kbench.ko" in root.run(f"modprobe -S {root.release} --show-depends kbench")
