/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading the core PMU's registers behind perf's back. That is sound while
 * IRQs are masked and no NMI arrives, because perf moves and re-arms counters
 * only from interrupts and context switches. It follows that the registers
 * are looked up anew for every region.
 *
 * Each architecture's header provides:
 *
 * struct kbench_pmu_plan	which registers hold this CPU's direct counters
 * struct kbench_pmu_raw	one reading of them all
 * kbench_pmu_width()		bits in a reading; 0 if nothing is read directly
 * kbench_pmu_is_direct()	whether a running core event can be read so
 * kbench_pmu_plan()		plans for nr events and returns a shape, or -1
 * kbench_pmu_ready()		whether all still run as planned
 * kbench_pmu_read()		reads a shape's registers, with no fence
 * kbench_pmu_delta()		a slot's difference, with junk above the width
 * kbench_pmu_read_one()	reads one event's register
 * kbench_pmu_fence()		waits for earlier instructions
 * kbench_pmu_pinned()		whether kbench_pmu_read() is safe in this context
 * kbench_nmi_count()		NMIs so far on this CPU, if KBENCH_SEES_NMIS
 * KBENCH_FULL_SHAPE		the shape when a common CPU's counters are all in use
 * KBENCH_WRAP_NS		how long a counter is sure not to go full circle
 */
#ifndef KBENCH_PMU_H
#define KBENCH_PMU_H

#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "compat.h"
#include "events.h"

/* A shape with this bit needs more than registers read; see kbench_masked_stop(). */
#define KBENCH_SHAPE_SLOW 0x80

/* Runs step(i) for each i below nr, which is at least 1, with no loop counter to be counted. */
#define kbench_unroll(nr, step) do {					\
	switch (__builtin_expect(nr, KBENCH_MAX_EVENTS)) {		\
	case 8:								\
		step(7);						\
		fallthrough;						\
	case 7:								\
		step(6);						\
		fallthrough;						\
	case 6:								\
		step(5);						\
		fallthrough;						\
	case 5:								\
		step(4);						\
		fallthrough;						\
	case 4:								\
		step(3);						\
		fallthrough;						\
	case 3:								\
		step(2);						\
		fallthrough;						\
	case 2:								\
		step(1);						\
		fallthrough;						\
	default:							\
		step(0);						\
	}								\
} while (0)

/*
 * An event that is not running still names a register, which may be another's
 * by now. Perf sets oncpu with the active state and clears it with any other,
 * and a core event runs on its own CPU or none. So two ORs check a whole set.
 */
struct kbench_pmu_health {
	int oncpu;
	int hw_state;
};

static __always_inline void kbench_pmu_examine(struct kbench_pmu_health *health,
					       const struct perf_event *event)
{
	health->oncpu |= event->oncpu;
	health->hw_state |= event->hw.state;
}

static __always_inline bool kbench_pmu_healthy(struct kbench_pmu_health health)
{
	return health.oncpu >= 0 && !(health.hw_state & PERF_HES_STOPPED);
}

#if defined(CONFIG_X86_64)
#include "pmu_x86.h"
#elif defined(CONFIG_ARM64)
#include "pmu_arm64.h"
#else
#include "pmu_none.h"
#endif

#endif /* KBENCH_PMU_H */
