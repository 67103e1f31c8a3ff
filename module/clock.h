/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KBENCH_CLOCK_H
#define KBENCH_CLOCK_H

#include <linux/ktime.h>

#include "percpu.h"

/* c->tick_ns has 32 bits of fraction, and is 0 where the raw clock is not to be used. */
static __always_inline u64 kbench_clock_ns(const struct kbench_cpu *c, u64 ticks)
{
	return (unsigned __int128)ticks * c->tick_ns >> 32;
}

/* The fast clock can step back a little while timekeeping is updated. */
static __always_inline u64 kbench_clock_between(u64 start_ns, u64 end_ns)
{
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

void kbench_clock_init(void);
u64 kbench_clock_tick_ns(void);

#endif /* KBENCH_CLOCK_H */
