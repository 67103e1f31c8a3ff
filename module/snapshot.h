/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KBENCH_SNAPSHOT_H
#define KBENCH_SNAPSHOT_H

#include "percpu.h"

/*
 * These write the full counts of a range of slots to @value, and return the
 * map without the counters that are not running. IRQs are masked.
 */
u32 kbench_snapshot_driver(const struct kbench_slots *slots, unsigned int first, u64 *value);
u32 kbench_snapshot_direct(const struct kbench_slots *slots, u64 *value);

/* Driver reads are slow, so they stay outside of what the direct counters see. */
static __always_inline u32 kbench_snapshot_start(const struct kbench_slots *slots, u64 *value)
{
	u32 map = slots->meta.map;

	if (slots->nr > slots->meta.nr_raw)
		map = kbench_snapshot_driver(slots, slots->meta.nr_raw, value);
	return slots->meta.nr_raw ? map & kbench_snapshot_direct(slots, value) : map;
}

static __always_inline u32 kbench_snapshot_stop(const struct kbench_slots *slots, u64 *value)
{
	u32 map = slots->meta.nr_raw ? kbench_snapshot_direct(slots, value) : slots->meta.map;

	if (slots->nr > slots->meta.nr_raw)
		map &= kbench_snapshot_driver(slots, slots->meta.nr_raw, value);
	return map;
}

#endif /* KBENCH_SNAPSHOT_H */
