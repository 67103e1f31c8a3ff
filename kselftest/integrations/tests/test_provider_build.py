# SPDX-License-Identifier: GPL-2.0-only
"""The LTTng provider is built when it can be, and never stands in kbench's way."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "tools/packaging/tests"))
from roots import TOP, VERSION, Root, archive, guest, host  # noqa: E402

INSTALL = "make -C /root/checkout dkms-install KVER={}"


@pytest.fixture(scope="module")
def root(request, tmp_path_factory):
    """It has LTTng's source, unbuilt, as DKMS finds it when a new kernel arrives."""
    folder = tmp_path_factory.mktemp("provider")
    root = Root("bookworm")
    request.addfinalizer(root.discard)
    host.run("tar", "-xf", host.run(TOP / "tools/packaging/make-dist", folder).strip(), cwd=folder)
    root.put(folder / f"kbench-{VERSION}", "/root/checkout")
    archive.Archive("bookworm").unpack(folder, "lttng-modules-dkms")
    root.put(next((folder / "usr/src").iterdir()), "/usr/src")
    root.add_kernel("x86")
    return root


def configure(root, settings=""):
    return root.run(f"{settings} /root/checkout/module/lttng/configure {root.modules}/build")


def test_it_can_be_switched_off(root):
    assert configure(root, "LTTNG_DIR=none") == ""


def test_a_wrong_folder_is_named(root):
    assert "/etc is not the source of lttng-modules" in configure(root, "LTTNG_DIR=/etc")


def test_dkms_builds_one_that_loads_into_lttng(root):
    root.run(INSTALL.format(root.release))
    module = root.run(f"modinfo -k {root.release} -n kbench_lttng").strip()
    assert root.run(f"modinfo -F depends {module}").strip() == "lttng-tracer"
    assert "kbench_sample" in guest(root.row, """
        lttng-sessiond --daemonize --kmod-probes=sched
        insmod /kbench/kbench_lttng.ko
        lttng list --kernel""", "--lttng", "--file", f"{root.path}{module}")


def test_a_source_that_does_not_build_costs_only_the_provider(root):
    root.run("sed -i '1i #error too old' /usr/src/lttng-modules-*/src/lttng-probes.c")
    root.run(INSTALL.format(root.release))
    root.run(f"modinfo -k {root.release} kbench")
    root.refused(f"modinfo -k {root.release} kbench_lttng")
    log = root.run(f"cat /var/lib/dkms/kbench/{VERSION}/{root.release}/*/log/make.log")
    assert "leaving out the LTTng provider" in log and "too old" in log
