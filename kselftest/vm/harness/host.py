# SPDX-License-Identifier: GPL-2.0-only
"""The machine that runs the harness: its folders, packages and locks."""

import contextlib
import fcntl
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

VM = Path(__file__).resolve().parents[1]
TOP = VM.parents[1]
BUILD = TOP / "build" / "vm"
CACHE = Path(os.environ.get("KBENCH_CACHE") or
             Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kbench").resolve()
JOBS = len(os.sched_getaffinity(0))
MACHINE = platform.machine()

# kmod's programs are not on an ordinary user's PATH.
os.environ["PATH"] = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


class Error(Exception):
    """A failure whose message tells the user all there is to know."""


def say(text: str) -> None:
    sys.stderr.write(f"vm: {text}\n")
    sys.stderr.flush()


def attempt(*command: object, cwd: Path | None = None,
            env: dict[str, str] | None = None) -> tuple[bool, str]:
    """Run a command; return whether it succeeded, and all that it printed."""
    try:
        done = subprocess.run([str(word) for word in command], cwd=cwd, text=True,
                              errors="replace", env={**os.environ, "LC_ALL": "C", **(env or {})},
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT)
    except FileNotFoundError:
        raise Error(f"{command[0]} is not installed") from None
    return done.returncode == 0, done.stdout


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    ok, output = attempt(*command, cwd=cwd, env=env)
    if not ok:
        tail = "\n".join(output.splitlines()[-40:])
        raise Error(f"failed: {shlex.join(map(str, command))}\n{tail}")
    return output


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other threads and other runs away from path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, make: Callable[[Path], None], key: str = "", keep: bool = False) -> Path:
    """Return a folder of the cache, which make() fills unless it did so under the same key.

    With keep, make() finds what it left last time, and so can be incremental.
    """
    folder = CACHE / name
    stamp = folder / ".complete"
    with locked(folder):
        if not stamp.exists() or stamp.read_text() != key:
            stamp.unlink(missing_ok=True)
            if folder.exists() and not keep:
                shutil.rmtree(folder)
            folder.mkdir(exist_ok=True)
            make(folder)
            stamp.write_text(key)
    return folder


def codename() -> str:
    """The host's Debian release, or nothing on another distribution."""
    release = platform.freedesktop_os_release()
    return release.get("VERSION_CODENAME", "sid") if release["ID"] == "debian" else ""


def missing_packages(packages: tuple[str, ...]) -> list[str]:
    _, states = attempt("dpkg-query", "-W", "-f", "${Package} ${db:Status-Status}\n", *packages)
    return [name for name in packages if f"{name} installed" not in states.splitlines()]


def apt_get(*words: str) -> None:
    command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q",
               "-o", "DPkg::Lock::Timeout=600", "-o", "Dpkg::Use-Pty=0", *words]
    if os.geteuid():
        if not shutil.which("sudo"):
            raise Error(f"there is no sudo; as root, run: apt-get {' '.join(words)}")
        command.insert(0, "sudo")
    # A broken third-party source fails an update that still fetched Debian's lists.
    (attempt if words[0] == "update" else run)(*command)


def install(*packages: str) -> None:
    """Make sure of these Debian packages."""
    if os.environ.get("KBENCH_NO_INSTALL"):
        return
    if not shutil.which("dpkg-query"):
        raise Error("this is not Debian. Install your distribution's equivalents of these, and "
                    f"set KBENCH_NO_INSTALL=1: {' '.join(packages)}")
    if not missing_packages(packages):
        return
    with locked(CACHE / "install"):
        missing = missing_packages(packages)
        if not missing:
            return
        if not codename():
            raise Error(f"this is not Debian, so please install: {' '.join(missing)}")
        say(f"installing{' with sudo' if os.geteuid() else ''}: {' '.join(missing)}")
        apt_get("update")
        apt_get("install", "-y", "--no-install-recommends", *missing)
