# SPDX-License-Identifier: GPL-2.0-only
"""Debian's LTTng for a guest.

Its packages are unpacked into the cache, because installing them would start a
daemon on the host and build modules for the host's kernel.
"""

import re
import shutil
from pathlib import Path

from . import build, host
from .archive import Archive
from .guest import Guest
from .kernels import Kernel

# Of LTTng's many probes, these serve the tests and the benchmark.
PROBES = ("probe-sched", "probe-statedump", "kprobes", "kretprobes", "uprobes")


def modules(kernel: Kernel) -> Path:
    """Return a root with lttng-modules installed for this kernel, and its built source in src/."""
    def make(root: Path) -> None:
        host.say(f"building lttng-modules for {kernel.name}; this takes minutes, once")
        Archive(host.codename()).unpack(root, "lttng-modules-dkms")
        source = next((root / "usr/src").iterdir()).rename(root / "src")
        shutil.rmtree(root / "usr")
        unwanted = re.compile(rf"lttng-(?!(?:{'|'.join(PROBES)})\.)[\w-]+\.o\b")
        probes = source / "src/probes/Kbuild"
        probes.write_text(unwanted.sub("", probes.read_text()))
        (source / "src/tests/Kbuild").write_text("")
        ok, output = build.make("-C", kernel.kdir, f"M={source}", "CONFIG_LTTNG=m", "KCFLAGS=-g0",
                                "modules", env=kernel.environment())
        if not ok:
            raise host.Error(f"lttng-modules does not build:\n{build.findings(output)}")
        installed = root / "lib/modules" / kernel.release
        installed.mkdir(parents=True)
        for module in source.rglob("*.ko"):
            shutil.copy(module, installed)
        host.run("depmod", "-b", root, kernel.release)

    return host.cached(f"lttng/{kernel.name}", make, key=f"{kernel.release} {PROBES}")


def tools() -> Path:
    def make(root: Path) -> None:
        archive = Archive(host.codename())
        archive.unpack(root, "lttng-tools")
        (root / "libraries").write_text(" ".join(
            name for name in archive.depends("lttng-tools") if name.startswith("lib")))

    root = host.cached("lttng/tools", make, key=host.codename())
    host.install("babeltrace2", *(root / "libraries").read_text().split())
    return root


def guest_files(guest: Guest) -> build.Files:
    """What makes LTTng look installed in the guest."""
    if not (guest.host_root and host.codename()):
        raise host.Error("--lttng needs a Debian host, and a guest that runs in the host's root")
    root = tools()
    files = {f"extra/{path.relative_to(root)}": path.read_bytes()
             for folder in ("usr/bin", "usr/lib") for path in (root / folder).rglob("*")
             if path.is_file()}
    root = modules(guest.kernel)
    # The kernel's own folder of modules is shared with guests that have no LTTng.
    files["extra/etc/modprobe.d/lttng.conf"] = "".join(
        f"install {path.stem} /sbin/modprobe -C /dev/null -d {root} {path.stem}\n"
        for path in root.glob("lib/modules/*/*.ko")).encode()
    return files


def providers(kernel: Kernel) -> build.Products:
    """Build what needs LTTng's headers, once kbench itself is built."""
    source = modules(kernel) / "src"
    path = build.stage_path(kernel.name)
    with host.locked(path):
        stage = build.Stage(path, f"{kernel.kdir} {source}")
        for folder in ("module/lttng", "docs/examples/lttng"):
            if stage.part(folder, (*build.MODULE, "kbench.mk", folder), lambda: build.make(
                    "-C", kernel.kdir, f"M={path / folder}", f"LTTNG_DIR={source}",
                    "KCFLAGS=-g1" + (" -Werror" if build.WERROR else ""), "modules",
                    env=kernel.environment())):
                stage.collect(f"{folder}/*.ko")
    return stage.products
