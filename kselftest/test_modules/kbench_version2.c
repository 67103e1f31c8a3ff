// SPDX-License-Identifier: GPL-2.0-only
/* The cases of kbench_version1.c, one of them 3% longer. */
#define LENGTH 103
#include "kbench_version1.c" /* NOLINT(bugprone-suspicious-include) */
