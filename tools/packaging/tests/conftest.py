# SPDX-License-Identifier: GPL-2.0-only
import os
from pathlib import Path

import pytest
from roots import TOP, VERSION, host

# These would turn the tests' builds away from what the tests set up.
for name in ("MAKEFLAGS", "MAKELEVEL", "KBENCH_DIR", "KBENCH_DISABLE", "KDIR", "KERNELDIR"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The unpacked tarball, which is thereby shown to lack nothing. Do not build in it."""
    folder = tmp_path_factory.mktemp("release")
    tarball = Path(host.run(TOP / "tools/packaging/make-dist", folder).strip())
    host.run("tar", "-xf", tarball, cwd=folder)
    return folder / f"kbench-{VERSION}"
