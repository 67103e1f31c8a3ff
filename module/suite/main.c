// SPDX-License-Identifier: GPL-2.0-only
/* Cases register themselves, so a module of them needs neither an init nor an exit. */
#include <linux/module.h>

MODULE_DESCRIPTION("Ready-made kbench cases: locks, atomics, memory, clocks and IPIs");
MODULE_LICENSE("GPL");
