# SPDX-License-Identifier: GPL-2.0-only
"""Writes an archive in cpio's "newc" format, which needs no privileges to hold a device."""

import stat
from pathlib import Path, PurePosixPath


def entry(name: str, mode: int, data: bytes = b"", device: tuple[int, int] = (0, 0)) -> bytes:
    path = name.encode() + b"\0"
    fields = (0, mode, 0, 0, 1, 0, len(data), 0, 0, *device, len(path), 0)
    head = b"070701" + b"".join(b"%08x" % value for value in fields) + path
    return head + bytes(-len(head) % 4) + data + bytes(-len(data) % 4)


def write(archive: Path, files: dict[str, bytes]) -> None:
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    with archive.open("wb") as out:
        for name in sorted(folders - {"."} | {"dev"}):
            out.write(entry(name, stat.S_IFDIR | 0o755))
        out.write(entry("dev/console", stat.S_IFCHR | 0o600, device=(5, 1)))
        for name, data in files.items():
            out.write(entry(name, stat.S_IFREG | 0o755, data))
        out.write(entry("TRAILER!!!", 0))
