/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KBENCH_HOTPLUG_H
#define KBENCH_HOTPLUG_H

#include <linux/types.h>

/* Moves before and after each suspend, in which a raw clock may stop or start over. */
extern u32 kbench_suspends;

/* Waits until CPUs that came or went have been seen to. Not under kbench_lock. */
void kbench_hotplug_settle(void);
bool kbench_hotplug_suspending(void);

int kbench_hotplug_init(void);
void kbench_hotplug_exit(void);

#endif /* KBENCH_HOTPLUG_H */
