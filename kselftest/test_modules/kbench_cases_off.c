// SPDX-License-Identifier: GPL-2.0-only
/* The same cases, compiled out. */
#define KBENCH_DISABLE
#include "kbench_cases.c" /* NOLINT(bugprone-suspicious-include) */
