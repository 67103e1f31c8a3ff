// SPDX-License-Identifier: GPL-2.0-only
/* kbench_cost with its sites compiled out. */
#define KBENCH_DISABLE
#include "kbench_cost.c" /* NOLINT(bugprone-suspicious-include) */
