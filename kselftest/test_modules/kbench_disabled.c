// SPDX-License-Identifier: GPL-2.0-only
#define KBENCH_DISABLE
#include "macros.h"

MODULE_DESCRIPTION("kbench test: every macro, compiled out");
MODULE_LICENSE("GPL");
