# SPDX-License-Identifier: GPL-2.0-only
"""A module's life under DKMS. Compiling is slow, so each root's tests continue one another."""

import pytest
from roots import VERSION, Root, host, kernel_of

CLIENT = "make -C /root/client KDIR={}/build clean modules"
# The rows of the kernel that is there at first, and of the one that comes later.
KERNELS = {"bookworm": ("x86", "6.12-x86"), "trixie": ("6.12-x86", "7.3-x86")}


@pytest.fixture(scope="module", params=KERNELS)
def root(request, release, tmp_path_factory):
    """Debian 12 installs with "make dkms-install", trixie with DKMS's own steps on a clone."""
    root = Root(request.param)
    request.addfinalizer(root.discard)
    root.put(release / "docs/examples/client", "/root/client")
    root.add_kernel(KERNELS[root.suite][0])
    root.before = root.traces()
    if root.suite == "bookworm":
        root.put(release, "/root/checkout")
        root.run(f"make -C /root/checkout dkms-install KVER={root.release}")
    else:
        clone = tmp_path_factory.mktemp("git") / "clone"
        host.run("cp", "-a", release, clone)
        host.run("git", "init", "-q", clone)
        root.put(clone, "/root/checkout")
        root.run(f"""
            dkms add /root/checkout
            dkms build kbench/{VERSION} -k {root.release}
            dkms install kbench/{VERSION} -k {root.release}""")
    # Nothing that is installed may lean on the checkout.
    root.run("mv /root/checkout /root/moved")
    return root


def installed(root):
    return sorted(line.partition("/")[0] for line in root.run("dkms status").splitlines()
                  if f"{root.release}, x86_64: installed" in line)


def test_installs_for_a_kernel_that_is_not_running(root):
    assert root.run("uname -r").strip() != root.release
    assert installed(root) == ["kbench"]
    assert root.run(f"modinfo -k {root.release} -F version kbench").strip() == VERSION
    assert "DKMS" in root.run(f"modinfo -k {root.release} -F signer kbench")


def test_installs_every_module(root):
    for name in ("kbench", "kbench_suite"):
        assert "/updates/dkms/" in root.run(f"modinfo -k {root.release} -n {name}")


def test_a_client_builds_with_one_line(root):
    assert "undefined" not in root.run(CLIENT.format(root.modules))
    assert root.run("modinfo -F depends /root/client/kbench_client.ko").strip() == "kbench"


def test_the_clients_files_come_and_go_with_the_module(root):
    root.run(f"dkms uninstall kbench/{VERSION} -k {root.release}")
    assert f"install kbench-dkms for Linux {root.release}" in root.refused(
        CLIENT.format(root.modules))
    root.run(f"dkms install kbench/{VERSION} -k {root.release}")
    root.run(f"test -s {root.modules}/kbench/Module.symvers")


def test_removing_another_version_leaves_them(root):
    root.run(f"""
        cp -a /usr/src/kbench-{VERSION} /usr/src/kbench-0.1
        echo 0.1 >/usr/src/kbench-0.1/VERSION
        sed -i 's/^PACKAGE_VERSION="{VERSION}"/PACKAGE_VERSION="0.1"/' /usr/src/kbench-0.1/dkms.conf
        dkms add kbench/0.1
        cp -a /var/lib/dkms/kbench/{VERSION}/{root.release} /var/lib/dkms/kbench/0.1
        dkms remove kbench/0.1 --all
        rm -r /usr/src/kbench-0.1
        test -s {root.modules}/kbench/Module.symvers""")


def test_a_new_kernel_gets_kbench_and_then_its_client(root):
    root.run(f"make -C /root/client KDIR={root.modules}/build clean; dkms add /root/client")
    root.add_kernel(KERNELS[root.suite][1])
    assert installed(root) == ["kbench", "kbench-client"]


def test_the_old_kernel_takes_only_its_own_files_along(root):
    old = kernel_of(KERNELS[root.suite][0]).release
    root.remove_kernel(old)
    assert root.run("find /lib/modules -name kbench").split() == [f"{root.modules}/kbench"]


def test_modprobe_loads_it_with_its_options(root):
    root.run("echo options kbench entries=4096 events=none >/etc/modprobe.d/options.conf")
    lines = root.boot("""
        modprobe kbench_client rounds=7
        cat /sys/module/kbench/parameters/entries /sys/kernel/debug/kbench/samples.csv
        modprobe -r kbench_client
        test ! -e /sys/module/kbench""").splitlines()
    assert lines[0] == "4096"
    assert lines[1].startswith("timestamp,cpu,latency,custom,site,module,")
    assert sorted(line.split(",")[3:6] for line in lines[2:]) == (
        7 * [["1024", "jhash", "kbench_client"]] + 7 * [["64", "jhash", "kbench_client"]])


def test_uninstalls_without_a_trace(root):
    root.run("""
        dkms remove kbench-client/1.0 --all
        rm -r /usr/src/kbench-client-1.0
        make -C /root/moved dkms-uninstall""")
    assert root.traces() == root.before
    assert "kbench" not in root.run("dkms status")


def test_missing_headers_are_named_before_anything_changes(root):
    assert "linux-headers-5.99" in root.refused("make -C /root/moved dkms-install KVER=5.99")
    assert root.traces() == root.before


def test_a_clone_in_usr_src_is_kept_but_a_copy_of_one_is_not(root):
    source = f"/usr/src/kbench-{VERSION}"
    root.run(f"""
        mkdir -p /root/moved/.git
        dkms add /root/moved
        make -C /root/moved dkms-uninstall
        test ! -e {source}
        cp -a /root/moved {source}
        (cd {source} && dkms add .)
        make -C /root/moved dkms-uninstall
        test -f {source}/dkms.conf
        rm -r {source}""")
    assert root.traces() == root.before
