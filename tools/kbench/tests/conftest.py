# SPDX-License-Identifier: GPL-2.0-only
"""What the tests of the command share. "make -C tools check" sets $KBENCH."""
import os
import pathlib
import subprocess

import pytest

TOP = pathlib.Path(__file__).resolve().parents[3]
KBENCH = os.environ.get("KBENCH", str(TOP / "build/tools/kbench"))


@pytest.fixture
def kbench(tmp_path):
    """Runs the command in the test's own folder, and checks its exit status."""
    def run(*args, status=0, **options):
        result = subprocess.run([KBENCH, *map(str, args)], cwd=tmp_path, text=True,
                                capture_output=True, timeout=120, **options)
        assert result.returncode == status, result.stderr
        return result
    return run
