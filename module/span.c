// SPDX-License-Identifier: GPL-2.0-only
/*
 * Measurements whose state the caller keeps: spans, unmasked regions and
 * probed calls. Anything can happen between the two ends, so the stop works
 * out what did, and keeps the counts that are still this task's on this CPU.
 */
#include <linux/kernel_stat.h>

#include "clock.h"
#include "record.h"
#include "snapshot.h"
#include "span.h"

#define MAY_WRAP (KBENCH_WRAP_NS != U64_MAX)

static_assert(ARRAY_SIZE(((struct kbench_span *)0)->value) == KBENCH_MAX_EVENTS);

/* Moves whenever an attempt that was measured ends on this CPU. */
static __always_inline unsigned long attempts_so_far(const struct kbench_cpu *c)
{
	return c->head + READ_ONCE(c->lost) + c->counts.summarised + c->counts.below_min;
}

static __always_inline u32 irqs_so_far(void)
{
	return MAY_WRAP ? kstat_this_cpu->irqs_sum : 0;
}

static __always_inline u16 kind_flag(enum kbench_kind kind)
{
	if (kind == KBENCH_KIND_UNMASKED)
		return KBENCH_UNMASKED;
	return kind == KBENCH_KIND_SPAN ? KBENCH_SPAN : KBENCH_PROBE;
}

void kbench_span_begin(struct kbench_span *span, const struct kbench_source *source,
		       enum kbench_kind kind)
{
	const struct task_struct *task = current;
	unsigned long irq_flags;
	struct kbench_cpu *c;
	u8 state;

	local_irq_save(irq_flags);
	c = this_cpu_ptr(&kbench_cpu);
	state = kbench_cpu_enter(c);

	/* x86 runs a breakpoint's handler as an NMI. A probe's return shows the truth. */
	if (unlikely(state & KBENCH_BUSY || (in_nmi() && kind != KBENCH_KIND_PROBE))) {
		span->state = KBENCH_SPAN_INVALID;
	} else if (!kbench_record_admit(c)) {
		span->state = KBENCH_SPAN_SKIPPED;
	} else {
		span->state = KBENCH_SPAN_RUNNING;
		span->flags = kind_flag(kind);
		span->source = *source;
		span->generation = c->generation;
		span->attempts = attempts_so_far(c);
		span->cpu = smp_processor_id();
		span->nmis = kbench_nmi_count();
		span->irqs = irqs_so_far();
		span->tid = task->pid;
		span->switches = kbench_task_switches(task);
		span->minor_faults = task->min_flt;
		span->major_faults = task->maj_flt;
		span->migrations = task->se.nr_migrations;
		span->timestamp = ktime_get_mono_fast_ns();
		span->map = kbench_snapshot_start(&c->slots, span->value);
		span->latency = c->tick_ns ? span->timestamp : ktime_get_mono_fast_ns();
	}

	kbench_cpu_leave(c, state);
	local_irq_restore(irq_flags);
}
EXPORT_SYMBOL_GPL(kbench_span_begin);

static u64 task_count(const struct kbench_span *span, enum kbench_task_count which)
{
	const struct task_struct *task = current;

	switch (which) {
	case KBENCH_TASK_FAULTS:
		return task->min_flt - span->minor_faults + task->maj_flt - span->major_faults;
	case KBENCH_TASK_MINOR_FAULTS:
		return task->min_flt - span->minor_faults;
	case KBENCH_TASK_MAJOR_FAULTS:
		return task->maj_flt - span->major_faults;
	case KBENCH_TASK_SWITCHES:
		return kbench_task_switches(task) - span->switches;
	default:
		return task->se.nr_migrations - span->migrations;
	}
}

/*
 * Perf widens a narrow counter from its overflow interrupt, and loses a lap if
 * that is held off for too long. Each interrupt taken vouches for a tick's time.
 */
static bool may_have_wrapped(const struct kbench_span *span)
{
	return MAY_WRAP &&
	       span->latency > KBENCH_WRAP_NS + (u64)(irqs_so_far() - span->irqs) * TICK_NSEC;
}

/* The task has kept the CPU throughout. */
static __always_inline void stop_in_place(struct kbench_cpu *c, struct kbench_span *span,
					  const u64 *now, u32 map)
{
	const unsigned int nr = c->slots.nr;

	if (span->nmis != kbench_nmi_count())
		span->flags |= KBENCH_NMI;
	if (unlikely(span->generation != c->generation)) {
		span->map = 0;
		return;
	}
	if (span->attempts != attempts_so_far(c))
		span->flags |= KBENCH_NESTED;
	span->map &= unlikely(may_have_wrapped(span)) ? map & ~c->slots.hardware_map : map;
#define subtract(i) (span->value[i] = now[i] - span->value[i])
	if (nr)
		kbench_unroll(nr, subtract);
#undef subtract
}

static __always_inline void stop_running(struct kbench_cpu *c, struct kbench_span *span, u64 ticks)
{
	const u64 end_ns = likely(c->tick_ns) ? 0 : ktime_get_mono_fast_ns();
	u64 now[KBENCH_MAX_EVENTS] __kbench_uninitialized;
	const u32 map = kbench_snapshot_stop(&c->slots, now);
	const struct task_struct *task = current;
	const bool same_cpu = span->cpu == smp_processor_id();
	/* All idle tasks have the id 0. */
	const bool same_task = span->tid == task->pid && (span->tid || same_cpu);
	unsigned int slot;

	/* Until now, latency held the start by the monotonic clock. */
	if (likely(same_cpu && same_task && span->switches == kbench_task_switches(task))) {
		span->latency = c->tick_ns ? kbench_clock_ns(c, ticks - span->ticks) :
					     kbench_clock_between(span->latency, end_ns);
		stop_in_place(c, span, now, map);
	} else {
		/* Raw clocks need not agree across CPUs, nor across a suspend. */
		span->latency = kbench_clock_between(span->latency,
						     end_ns ?: ktime_get_mono_fast_ns());
		span->map = 0;
		span->flags |= KBENCH_SWITCHED;
		if (!same_cpu || (same_task && span->migrations != task->se.nr_migrations))
			span->flags |= KBENCH_MIGRATED;
	}

	if (unlikely(c->slots.task_map) && same_task) {
		for (slot = c->slots.meta.nr_raw; slot < c->slots.nr; slot++)
			if (c->slots.task_count[slot])
				span->value[slot] = task_count(span, c->slots.task_count[slot]);
		span->map |= c->slots.task_map;
	}

	/* The values are now by this CPU's slots, which the commit has to find unchanged. */
	span->cpu = smp_processor_id();
	span->generation = c->generation;
	span->state = KBENCH_SPAN_STOPPED;
}

void kbench_span_stop(struct kbench_span *span, u64 ticks)
{
	unsigned long irq_flags;
	struct kbench_cpu *c;
	u8 state;

	if (unlikely(span->state != KBENCH_SPAN_RUNNING))
		return;
	local_irq_save(irq_flags);
	c = this_cpu_ptr(&kbench_cpu);
	state = kbench_cpu_enter(c);
	if (unlikely(state & KBENCH_BUSY || in_nmi()))
		span->state = KBENCH_SPAN_INVALID;
	else
		stop_running(c, span, ticks);
	kbench_cpu_leave(c, state);
	local_irq_restore(irq_flags);
}
EXPORT_SYMBOL_GPL(kbench_span_stop);

static __always_inline void record_span(struct kbench_cpu *c, const struct kbench_span *span,
					bool tagged, u64 custom)
{
	struct kbench_row *row = kbench_record_row(c);
	const unsigned int nr = c->slots.nr;

	row->timestamp = span->timestamp;
	row->latency = span->latency;
	row->custom = custom;
	row->meta = (struct kbench_meta){
		.map = span->map,
		.flags = span->flags | kbench_context_flags() | (tagged ? 0 : KBENCH_UNTAGGED),
	};
	/* The task can be preempted while its tag is evaluated. */
	if (unlikely(span->cpu != smp_processor_id())) {
		row->meta.map = 0;
		row->meta.flags |= KBENCH_SWITCHED | KBENCH_MIGRATED;
	} else if (unlikely(span->generation != c->generation)) {
		row->meta.map = 0;
	}
#define copy(i) (row->value[i] = span->value[i])
	if (nr)
		kbench_unroll(nr, copy);
#undef copy
	kbench_record_finish(c, row, &span->source);
}

void kbench_span_commit(struct kbench_span *span, bool tagged, u64 custom)
{
	unsigned long irq_flags;
	struct kbench_cpu *c;
	u8 state;

	local_irq_save(irq_flags);
	c = this_cpu_ptr(&kbench_cpu);
	state = kbench_cpu_enter(c);

	/* The stop ran in this same context, and has refused it if need be. */
	if (likely(span->state == KBENCH_SPAN_STOPPED)) {
		if (state & KBENCH_OPEN)
			c->frame.meta.flags |= KBENCH_NESTED;
		record_span(c, span, tagged, custom);
	} else if (span->state == KBENCH_SPAN_SKIPPED) {
		kbench_record_skip();
	} else {
		kbench_record_loss(invalid);
	}
	span->state = KBENCH_SPAN_CLOSED;

	kbench_cpu_leave(c, state);
	local_irq_restore(irq_flags);
}
EXPORT_SYMBOL_GPL(kbench_span_commit);
