// SPDX-License-Identifier: GPL-2.0-only
/* What an empty region reads, measured through the same macros as any other. */
#include <kbench/site.h>

/* These sites are always on, and known to nobody else. */
#undef __KBENCH_SITE
#define __KBENCH_SITE(var, site_name, site_kind) \
	static struct kbench_site var = { .key = STATIC_KEY_FALSE_INIT, .source.ops = 1 }
#undef __kbench_site_on
#define __kbench_site_on(site) static_branch_likely(&floor_key)
static DEFINE_STATIC_KEY_TRUE(floor_key);

#include <kbench.h>
#include <linux/cpu.h>
#include <linux/sort.h>

#include "floor.h"
#include "probes.h"
#include "record.h"

#define WARM_UP	8
#define ROUNDS	63

/* Under kbench_lock. */
static struct kbench_row rows[ROUNDS];
static struct kbench_probe *probe;

static noinline void empty_masked(void)
{
	BENCH_BEGIN(floor);
	BENCH_END(floor, 0);
}

static noinline void empty_unmasked(void)
{
	BENCH_BEGIN_UNMASKED(floor);
	BENCH_END_UNMASKED(floor, 0);
}

static noinline void empty_span(void)
{
	static struct kbench_span span;

	BENCH_SPAN_BEGIN(floor, &span);
	BENCH_SPAN_END(floor, &span, 0);
}

static noinline void empty_function(void)
{
	barrier();
}

static void (*const empty[])(void) = {
	[KBENCH_KIND_MASKED] = empty_masked,
	[KBENCH_KIND_UNMASKED] = empty_unmasked,
	[KBENCH_KIND_SPAN] = empty_span,
	[KBENCH_KIND_PROBE] = empty_function,
};

static void divert(struct kbench_row *row)
{
	struct kbench_cpu *c;

	local_irq_disable();
	c = this_cpu_ptr(&kbench_cpu);
	c->floor_task = row ? current : NULL;
	c->floor_row = row;
	kbench_cpu_set_gate(c, KBENCH_GATE_FLOOR, row);
	local_irq_enable();
}

static int run_rounds(void *kind)
{
	unsigned int round;

	for (round = 0; round < WARM_UP + ROUNDS; round++) {
		struct kbench_row *row = &rows[round % ROUNDS];

		/* A row that an NMI has cost is left without an origin. */
		row->origin.source.ops = 0;
		preempt_disable();
		divert(row);
		empty[*(enum kbench_kind *)kind]();
		divert(NULL);
		preempt_enable();
	}
	return 0;
}

static int compare_u64(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

static bool median(unsigned int metric, u64 *result)
{
	static u64 values[ROUNDS];
	const struct kbench_row *row;
	unsigned int nr = 0;

	for (row = rows; row < rows + ROUNDS; row++) {
		if (!row->origin.source.ops)
			continue;
		if (!metric)
			values[nr++] = row->latency;
		else if (kbench_row_value(row, metric - 1, &values[nr]))
			nr++;
	}
	sort(values, nr, sizeof(*values), compare_u64, NULL);
	*result = values[nr / 2];
	return nr;
}

bool kbench_floor_measure(unsigned int cpu, enum kbench_kind kind, struct kbench_floor *floor)
{
	unsigned int metric;
	int err;

	lockdep_assert_held(&kbench_lock);
	if (kind == KBENCH_KIND_PROBE) {
		/* Kept for the next CPU, as removing a probe takes a grace period. */
		probe = probe ?: kbench_probe_for_floor(empty_function);
		if (!probe)
			return false;
	}

	cpus_read_lock();
	err = cpu_online(cpu) ? smp_call_on_cpu(cpu, run_rounds, &kind, false) : -ENXIO;
	cpus_read_unlock();
	if (err)
		return false;

	floor->measured = 0;
	for (metric = 0; metric < ARRAY_SIZE(floor->median); metric++)
		if (median(metric, &floor->median[metric]))
			floor->measured |= BIT(metric);
	return true;
}

void kbench_floor_finish(void)
{
	if (probe)
		kbench_probe_destroy(probe);
	probe = NULL;
}
