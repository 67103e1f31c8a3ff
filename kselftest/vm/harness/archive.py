# SPDX-License-Identifier: GPL-2.0-only
"""Debian's archive, through an apt state of our own: nothing here changes the host."""

import getpass
import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import host
from .matrix import NATIVE, Arch

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror(security: bool) -> str:
    """The mirror that the host itself uses."""
    chosen = os.environ.get("KBENCH_MIRROR")
    if chosen:
        return chosen.rstrip("/") + ("-security" if security else "")
    if host.codename():
        for _ in range(2):
            found = host.run("apt-get", "indextargets", "--format", "$(REPO_URI)",
                             "Label: Debian-Security" if security else "Label: Debian").split()
            if found:
                return found[0]
            host.apt_get("update")
    raise host.Error(f"apt knows no Debian {'security ' if security else ''}mirror: "
                     "set KBENCH_MIRROR to the address of one")


class Archive:
    def __init__(self, *suites: str, kind: str = "deb", arch: Arch = NATIVE) -> None:
        self.suites = suites
        self.kind = kind
        self.arch = arch
        host.install("debian-archive-keyring", "xz-utils")
        # The archive drops superseded packages, so lists go stale within days.
        self.state = host.cached(f"apt/{kind}-{suites[-1]}-{arch.name}", self.update,
                                 key=time.strftime("%F %H"), keep=True)

    def update(self, state: Path) -> None:
        self.state = state
        (state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        (state / "sources.list").write_text("".join(
            f"{self.kind} [signed-by={KEYRING}] {mirror(suite.endswith('-security'))} "
            f"{suite} main\n" for suite in self.suites))
        self.apt("apt-get", "update", "--error-on=any")

    def apt(self, program: str, *words: str, cwd: Path | None = None) -> str:
        options = {
            "Dir::Etc::SourceList": self.state / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "Dir::Etc::Preferences": "/dev/null",
            "Dir::Etc::PreferencesParts": "/dev/null",
            "Dir::State": self.state,
            "Dir::State::Lists": self.state / "lists",
            "Dir::State::status": self.state / "status",
            "Dir::Cache": self.state,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "APT::Architectures": f"{NATIVE.debian},{self.arch.debian}",
            "APT::Default-Release": self.suites[-1] if "backports" in self.suites[-1] else "",
            "APT::Sandbox::User": getpass.getuser(),
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
        }
        return host.run(program, "-q", *(f"-o{name}={value}" for name, value in options.items()),
                        *words, cwd=cwd)

    def depends(self, package: str) -> list[str]:
        """The first alternative of each of a package's dependencies."""
        record = self.apt("apt-cache", "show", "--no-all-versions", package)
        field = re.search(r"^Depends: (.*)", record, re.M)
        return re.findall(r"(?:^|, )([^\s,:]+)", field[1]) if field else []

    def closure(self, *packages: str) -> list[str]:
        """These packages of the host's architecture and all that they need."""
        plan = self.apt("apt-get", "install", "--simulate", "--no-install-recommends",
                        "-oAPT::Default-Release=", *packages)
        return [f"{name}:{NATIVE.debian}={version}"
                for name, version in re.findall(r"^Inst ([^\s:]+) \((\S+)", plan, re.M)]

    def unpack(self, root: Path, *packages: str) -> None:
        with tempfile.TemporaryDirectory(dir=root) as folder:
            self.apt("apt-get", "download", *packages, cwd=Path(folder))
            with ThreadPoolExecutor(host.JOBS) as pool:
                list(pool.map(lambda deb: host.run("dpkg-deb", "-x", deb, root),
                              Path(folder).glob("*.deb")))
