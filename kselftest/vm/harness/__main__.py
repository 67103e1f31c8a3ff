# SPDX-License-Identifier: GPL-2.0-only
import sys

from . import cli

sys.exit(cli.main())
