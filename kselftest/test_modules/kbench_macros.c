// SPDX-License-Identifier: GPL-2.0-only
#include "macros.h"

MODULE_DESCRIPTION("kbench test: every macro");
MODULE_LICENSE("GPL");
