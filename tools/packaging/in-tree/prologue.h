/* SPDX-License-Identifier: GPL-2.0-only */
/* In a kernel tree, sites that cannot reach kbench are compiled out. */
#if !IS_REACHABLE(CONFIG_KBENCH) && !defined(KBENCH_DISABLE)
#define KBENCH_DISABLE
#if IS_MODULE(CONFIG_KBENCH)
/* Not a warning, which CONFIG_WERROR would make an error. */
#pragma message "kbench: built-in sites need CONFIG_KBENCH=y, so these are compiled out"
#endif
#endif
