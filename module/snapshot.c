// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts as perf keeps them: 64 bits since the event was created. Unlike raw
 * registers, two of these can be subtracted although perf ran in between.
 */
#include "snapshot.h"

/* Returns the bits to take out of the map. */
static u32 read_by_driver(const struct kbench_slots *slots, unsigned int slot, u64 *value)
{
	struct perf_event *event = slots->event[slot];

	/* The checks of perf_event_read_local(), which is not exported. */
	if (event->state != PERF_EVENT_STATE_ACTIVE || event->oncpu != smp_processor_id() ||
	    event->hw.state & PERF_HES_STOPPED)
		return kbench_map_column(slots->column[slot]);
	event->pmu->read(event);
	value[slot] = local64_read(&event->count);
	return 0;
}

noinline u32 kbench_snapshot_driver(const struct kbench_slots *slots, unsigned int first,
				    u64 *value)
{
	u32 map = slots->meta.map;
	unsigned int slot;

	for (slot = first; slot < slots->nr; slot++)
		map &= ~read_by_driver(slots, slot, value);
	return map;
}

/* The sum that the driver's read would make, without its stores. */
static __always_inline bool read_directly(struct perf_event *event, u64 mask, u64 *value)
{
	u64 raw = 0;

	if (unlikely(event->oncpu < 0 || event->hw.state & PERF_HES_STOPPED ||
		     !kbench_pmu_read_one(event, &raw)))
		return false;
	*value = local64_read(&event->count) + ((raw - local64_read(&event->hw.prev_count)) & mask);
	return true;
}

u32 kbench_snapshot_direct(const struct kbench_slots *slots, u64 *value)
{
	const u32 nmis = kbench_nmi_count();
	const u64 mask = kbench_pmu_mask;

#define read_slot(i) do {							\
	if (!read_directly(slots->event[i], mask, &value[i]))			\
		goto by_driver;							\
} while (0)
	kbench_pmu_fence();
	kbench_unroll(slots->meta.nr_raw, read_slot);
	kbench_pmu_fence();
#undef read_slot

	/* An overflow NMI may have come between a register and its two words. */
	if (likely(kbench_nmi_count() == nmis))
		return slots->meta.map;
by_driver:
	return kbench_snapshot_driver(slots, 0, value);
}
