# SPDX-License-Identifier: GPL-2.0-only
"""The whole harness, on guests that misbehave while their KTAP says that all is well."""

import shutil
import subprocess

import pytest
from harness import build, host, kernels, matrix, suite
from harness.guest import Guest

FINE = "echo 1..1; echo ok 1 fine"


@pytest.fixture(scope="module", params=["x86", "arm64"])
def guest(request, tmp_path_factory):
    row = matrix.ROWS[request.param]
    kernel = kernels.get(row.kernel, row.machine.arch)
    folder = shutil.copytree(host.VM / "tests/faulty", tmp_path_factory.mktemp("vm") / "faulty")
    ok, output = build.kbuild(kernel, folder)
    assert ok, output
    return Guest(row, kernel, row.cpus, row.icount, share=False,
                 files={"kbench/kselftest/faulty.ko": (folder / "faulty.ko").read_bytes()})


def run(guest, script, header=None, timeout=120):
    """Run script, and then a test that passes."""
    guest.files["kbench/kselftest/first.sh"] = script.encode()
    guest.files["kbench/kselftest/second.sh"] = FINE.encode()
    runner = suite.Runner(guest, timeout, set())
    runner.run_tests([suite.Test("first", header or {}), suite.Test("second", {})])
    return runner.verdict


@pytest.mark.parametrize("misdeed, why", [
    ("insmod faulty.ko", "WARNING:"),
    ("insmod faulty.ko oops=1", "the kernel said"),
    ("poweroff -f", "the guest stopped"),
    ("echo exit 0; while :; do :; done", "no end within"),
])
def test_misdeed_fails_that_test_alone(guest, misdeed, why):
    verdict = run(guest, f"{misdeed}; {FINE}", timeout=10 if why == "no end within" else 120)
    assert why in verdict.failures[0]
    assert all(failure.startswith("first: ") for failure in verdict.failures)
    assert verdict.passed >= 1


def test_warning_kept_from_the_console(guest):
    verdict = run(guest, f"dmesg -n 3; insmod faulty.ko; {FINE}")
    assert verdict.failures == ["finish: exit status 1"]


def test_boot_of_its_own(guest):
    script = f'grep -q debugfs=off /proc/cmdline && [ "$(nproc)" = 3 ] && {{ {FINE}; }}'
    verdict = run(guest, script, {"boot": "--append debugfs=off --cpus 3"})
    assert str(verdict) == "2 passed, 0 failed, 0 skipped"


def test_exec_status_files_and_nmi(tmp_path):
    (tmp_path / "in").write_text("carried\n")
    text = ("cp /etc/given /out/back; vm-nmi 100; "
            "until grep -q 'NMI: *[1-9]' /proc/interrupts; do sleep 0.1; done; echo seen; exit 7")
    done = subprocess.run([host.VM / "run", "x86", "--no-build", "--out", tmp_path, "--file",
                           f"{tmp_path}/in:/etc/given", "--exec", text], stdout=subprocess.PIPE)
    assert (done.returncode, done.stdout) == (7, b"seen\n")
    assert (tmp_path / "back").read_text() == "carried\n"
