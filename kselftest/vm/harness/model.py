# SPDX-License-Identifier: GPL-2.0-only
"""The QEMU that has x86-pmu/ in it."""

import hashlib
import os
import shutil
from pathlib import Path

from . import host
from .archive import Archive

PROGRAM = "qemu-system-x86_64"


def make(folder: Path) -> None:
    host.install("dpkg-dev", "gcc", "meson", "ninja-build", "pkgconf", "libattr1-dev",
                 "libcap-ng-dev", "libfdt-dev", "libglib2.0-dev", "libpixman-1-dev")
    host.say("building QEMU with the x86 PMU model; this takes some minutes, once")
    work = folder / "work"
    work.mkdir()
    Archive("bookworm", kind="deb-src").apt("apt-get", "source", "--download-only", "qemu",
                                            cwd=work)
    # apt has checked the files against the archive's signature.
    host.run("dpkg-source", "--no-check", "-x", next(work.glob("*.dsc")), "qemu", cwd=work)
    host.run(host.VM / "x86-pmu/build", work / "qemu")
    shutil.move(work / "qemu/build" / PROGRAM, folder)
    shutil.rmtree(work)


def program() -> Path:
    """Each version has its own folder, so that checkouts can share the cache."""
    files = sorted((host.VM / "x86-pmu").iterdir())
    version = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
    return host.cached(f"qemu-pmu-{version}", make) / PROGRAM


def command() -> list[str]:
    # The firmware is that of the host's QEMU.
    return [os.environ.get("KBENCH_QEMU_PMU") or str(program()),
            "-L", "/usr/share/qemu", "-L", "/usr/share/seabios"]
