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

u32 kbench_snapshot_driver(const struct kbench_slots *slots, unsigned int first, u64 *value)
{
	u32 map = slots->meta.map;
	unsigned int slot;

	for (slot = first; slot < slots->nr; slot++)
		map &= ~read_by_driver(slots, slot, value);
	return map;
}

u32 kbench_snapshot_all(const struct kbench_cpu *c, u64 *value)
{
	const u32 map = kbench_snapshot_direct(c, kbench_nmi_count(), value);

	return map & kbench_snapshot_rest(c, value);
}
