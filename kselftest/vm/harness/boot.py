# SPDX-License-Identifier: GPL-2.0-only
"""One boot of a guest, which runs a list of jobs.

The guest has three serial ports: the console, the jobs' output, and a control
line for exit statuses, so that nothing a job prints can pass for a verdict.
Nothing orders one port against another. The guest therefore marks the end of
each job on all three, and waits for our answer before it starts the next.
"""

import contextlib
import itertools
import os
import selectors
import subprocess
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from . import host, initramfs
from .guest import Guest

END = "kbench-vm: end of job"
BOOT_SECONDS = 300
PORTS = ("console", "output", "control")
boots = itertools.count()


@dataclass
class Outcome:
    console: list[str] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    status: int | None = None
    # Why the guest is gone, if it is.
    death: str = ""
    # What SysRq showed of a hang.
    tasks: list[str] = field(default_factory=list)
    ended: set[str] = field(default_factory=set)


class Line:
    """Two pipes, which QEMU opens as PATH.in and PATH.out.

    A socket would be full after some hundred one-byte writes, and the guest's
    console drops what it cannot send at once.
    """

    def __init__(self, path: Path) -> None:
        self.input, self.writer = os.pipe()
        self.reader, self.output = os.pipe()
        os.set_blocking(self.writer, False)
        self.links = {path.with_suffix(".in"): self.input, path.with_suffix(".out"): self.output}
        for link, fd in self.links.items():
            link.unlink(missing_ok=True)
            link.symlink_to(f"/proc/self/fd/{fd}")

    def write(self, data: bytes) -> None:
        # A guest that has stopped listening shows by its silence.
        with contextlib.suppress(BlockingIOError):
            os.write(self.writer, data)

    def close(self) -> None:
        for fd in (self.input, self.writer, self.reader):
            os.close(fd)
        for link in self.links:
            link.unlink()


class Boot:
    def __init__(self, guest: Guest, jobs: list[str], echo: Callable[[str, str], None]) -> None:
        self.echo = echo
        self.slowdown = guest.slowdown
        self.logs = host.BUILD / "logs" / f"{guest.row.name}-{os.getpid()}-{next(boots)}"
        self.logs.mkdir(parents=True, exist_ok=True)
        self.archive = self.logs / "initramfs"
        initramfs.write(self.archive, guest.initramfs(jobs))

        self.partial = dict.fromkeys(PORTS, b"")
        self.selector = selectors.DefaultSelector()
        self.lines = {name: Line(self.logs / name) for name in (*PORTS, "monitor")}
        for name, line in self.lines.items():
            self.selector.register(line.reader, selectors.EVENT_READ, name)
        theirs = [fd for line in self.lines.values() for fd in (line.input, line.output)]
        self.nmi_period = 0.0
        self.next_nmi = 0.0
        self.outcome = Outcome()

        # setpriv takes QEMU along however we end.
        command = ["setpriv", "--pdeathsig", "KILL",
                   *guest.command(self.archive, [self.logs / name for name in PORTS],
                                  self.logs / "monitor")]
        with (self.logs / "qemu.log").open("w") as log:
            print(*command, file=log, flush=True)
            self.qemu = subprocess.Popen(command, pass_fds=theirs, stdin=subprocess.DEVNULL,
                                         stdout=log, stderr=log)
        for line in self.lines.values():
            os.close(line.output)

    def close(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
        self.archive.unlink()
        self.selector.close()
        for line in self.lines.values():
            line.close()

    def send(self, port: str, text: str) -> None:
        self.lines[port].write(text.encode())

    def on_control(self, line: str) -> None:
        match line.split():
            case ["exit", status] if status.isdigit():
                self.outcome.status = int(status)
                self.outcome.ended.add("control")
            case ["nmi", "once"]:
                self.send("monitor", "nmi\n")
            case ["nmi", hertz] if hertz.isdigit():
                self.nmi_period = 1 / int(hertz) if int(hertz) else 0

    def on_line(self, port: str, line: str) -> None:
        if port == "control":
            self.on_control(line)
            return
        if line.endswith(END):
            self.outcome.ended.add(port)
            line = line.removesuffix(END) if port == "output" else ""
            if not line:
                return
        (self.outcome.output if port == "output" else self.outcome.console).append(line)
        self.echo(port, line)

    def receive(self, port: str) -> bytes:
        data = os.read(self.lines[port].reader, 1 << 16)
        if not data:
            self.selector.unregister(self.lines[port].reader)
        elif port in PORTS:
            with (self.logs / f"{port}.log").open("ab") as log:
                log.write(data)
            *lines, self.partial[port] = (self.partial[port] + data).split(b"\n")
            for line in lines:
                self.on_line(port, line.decode(errors="replace").rstrip("\r"))
        return data

    def pump(self, seconds: float) -> bool:
        """Listen until the job ends; return False if time or QEMU ran out first."""
        deadline = time.monotonic() + seconds
        while len(self.outcome.ended) < len(PORTS):
            now = time.monotonic()
            if now >= deadline or not self.selector.get_map():
                return False
            if self.nmi_period and now >= self.next_nmi:
                self.send("monitor", "nmi\n")
                self.next_nmi = now + self.nmi_period
            wake = min(deadline, self.next_nmi) if self.nmi_period else deadline
            for key, _ in self.selector.select(wake - now):
                self.receive(key.data)
        return True

    def starved(self) -> float:
        """The longest that a thread of QEMU has waited for a CPU of the host, in seconds."""
        waits = [0]
        for path in Path(f"/proc/{self.qemu.pid}/task").glob("*/schedstat"):
            with contextlib.suppress(OSError):
                waits.append(int(path.read_text().split()[1]))
        return max(waits) / 1e9

    def pump_fairly(self, seconds: float) -> bool:
        """As pump(), but time that a busy host withholds is given back."""
        while seconds >= 1 and self.selector.get_map():
            before = self.starved()
            if self.pump(seconds):
                return True
            seconds = min(self.starved() - before, 0.95 * seconds)
        return self.pump(min(seconds, 1))

    def show_hang(self) -> None:
        """Have SysRq log the busy CPUs and the blocked tasks."""
        before = len(self.outcome.console)
        for key in "9lw":
            self.send("monitor", "chardev-send-break port0\n")
            self.pump(0.3)
            self.send("console", key)
            self.pump(1)
        self.outcome.tasks = self.outcome.console[before:]
        del self.outcome.console[before:]

    def wait(self, seconds: float) -> Outcome:
        self.nmi_period = 0
        seconds *= self.slowdown
        if not self.pump_fairly(seconds):
            if self.selector.get_map():
                self.outcome.death = f"no end within {seconds:g} seconds"
                self.show_hang()
            else:
                self.qemu.wait()
                words = [line for line in (self.logs / "qemu.log").read_text().splitlines()[1:]
                         if "warning:" not in line]
                self.outcome.death = " ".join(["the guest stopped", *words])
            for port, rest in self.partial.items():
                if rest:
                    self.on_line(port, rest.decode(errors="replace"))
        outcome, self.outcome = self.outcome, Outcome()
        return outcome

    def start(self) -> Outcome:
        return self.wait(BOOT_SECONDS)

    def next_job(self, seconds: float) -> Outcome:
        self.send("control", "go\n")
        return self.wait(seconds)

    def interact(self, seconds: float) -> None:
        """Run the next job with the console on our terminal."""
        deadline = time.monotonic() + seconds
        self.send("control", "go\n")
        with raw_terminal():
            while "control" not in self.outcome.ended and self.qemu.poll() is None:
                if time.monotonic() > deadline:
                    raise host.Error(f"the guest's {seconds:g} seconds are up")
                self.relay()

    def relay(self) -> None:
        # Unlike epoll, select() accepts a regular file as standard input.
        with selectors.SelectSelector() as selector:
            selector.register(sys.stdin, selectors.EVENT_READ, "")
            for key in self.selector.get_map().values():
                selector.register(key.fileobj, selectors.EVENT_READ, key.data)
            ready = [key.data for key, _ in selector.select(1)]
        for port in ready:
            if not port:
                typed = os.read(sys.stdin.fileno(), 1024)
                self.lines["console"].write(typed or b"\4")
                if not typed:
                    time.sleep(0.2)
            elif (data := self.receive(port)) and port == "console":
                os.write(sys.stdout.fileno(), data)


@contextlib.contextmanager
def raw_terminal() -> Iterator[None]:
    if not sys.stdin.isatty():
        yield
        return
    saved = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
