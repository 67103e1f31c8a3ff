# SPDX-License-Identifier: GPL-2.0-only
"""Runs inside gdb: steps a guest through one turn of a loop, and lists what it executed.

A sample's path crosses modules, the kernel and patched code, and skips most of
what it passes, so no disassembly of a file can show it.
"""

import json
import re
from collections import Counter
from pathlib import Path

import gdb

MAX_STEPS = 50000
MASK = 2**64 - 1
X86_OPERAND = re.compile(r"(%gs:)?(-?0x[0-9a-f]+)?\((?:%(\w+))?(?:,%(\w+),(\d))?\)|"
                         r"(%gs:)(0x[0-9a-f]+)")
ARM64_OPERAND = re.compile(r"\[(\w+)(?:, #(-?\d+)|, ([wx]\d+)(?:, (\w+)(?: #(\d))?)?)?\]")


def register(name: str | None) -> int:
    return int(gdb.newest_frame().read_register(name)) & MASK if name else 0


def x86_addresses(text: str, after: int) -> list[int]:
    if re.search(r"\b(lea|nop)", text):
        return []
    addresses = []
    for found in X86_OPERAND.finditer(text):
        segment, offset, base, index, scale, lone_segment, lone_offset = found.groups()
        addresses.append((register("gs_base") if segment or lone_segment else 0) +
                         int(offset or lone_offset or "0", 16) +
                         (after if base == "rip" else register(base)) +
                         register(index) * int(scale or 1))
    return addresses


def arm64_addresses(text: str, after: int) -> list[int]:
    found = ARM64_OPERAND.search(text)
    if not found:
        return []
    base, offset, index, extension, shift = found.groups()
    more = register(index and "x" + index[1:])
    if index and index[0] == "w":
        more &= 2**32 - 1
        more -= (more >> 31 << 32) * (extension == "sxtw")
    return [register(base) + int(offset or 0) + (more << int(shift or 0))]


def follow(socket: str, start: int, size: int, ready: str, output: str) -> None:
    """Write the second turn of the loop in this function; the first may take a slow path."""
    gdb.execute(f"target remote {socket}")
    stop = gdb.Breakpoint(f"*{start:#x}")
    Path(ready).touch()
    gdb.execute("continue")
    stop.delete()

    architecture = gdb.newest_frame().architecture()
    addresses = x86_addresses if "x86" in architecture.name() else arm64_addresses
    steps: list[dict] = []
    visits: Counter[int] = Counter()
    while len(steps) < MAX_STEPS:
        pc = register("pc")
        visits[pc] += start <= pc < start + size
        if visits[pc] == 3:
            second = [i for i, step in enumerate(steps) if step["pc"] == pc][1]
            Path(output).write_text(json.dumps(steps[second:]))
            break
        found = architecture.disassemble(pc)[0]
        stack = register("sp")
        data = [address & MASK for address in addresses(found["asm"], pc + found["length"])]
        steps.append({"pc": pc, "length": found["length"], "text": found["asm"],
                      "data": [address for address in data if abs(address - stack) > 4096]})
        # "stepi" would take a whole load-exclusive loop for one instruction.
        gdb.execute("maintenance packet vCont;s", to_string=True)
        gdb.execute("maintenance flush register-cache", to_string=True)
    gdb.execute("detach")
