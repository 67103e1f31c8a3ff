// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sites inside code that kbench calls, and regions that last too long for a
 * narrow counter. Write "SCENARIO [NUMBER]" to the parameter "run".
 *
 * The module has a PMU whose events count their own reads. After "refuse N", the
 * Nth event to be created fails for want of memory; after "deny N", with EACCES.
 */
#include <kbench.h>
#include <linux/perf_event.h>
#include <linux/tracepoint.h>

#include "test_module.h"

static unsigned int hits;
module_param(hits, uint, 0444);
MODULE_PARM_DESC(hits, "Regions run in the PMU's read and the tracepoint's consumer");

static unsigned int events;
module_param(events, uint, 0444);
MODULE_PARM_DESC(events, "Events that exist");

static unsigned int countdown;
module_param(countdown, uint, 0444);
MODULE_PARM_DESC(countdown, "Events to be created until one fails");

static bool armed;
static int failure;

/* One region of each kind that has a site. */
static void inner_regions(void)
{
	struct kbench_span span;

	if (!READ_ONCE(armed))
		return;
	{
		BENCH_SCOPE(inner);
		hits++;
	}
	{
		BENCH_SCOPE_UNMASKED(inner_unmasked);
		hits++;
	}
	BENCH_SPAN_BEGIN(inner_span, &span);
	hits++;
	BENCH_SPAN_END(inner_span, &span, 0);
}

/* Runs @count masked regions, and as many unmasked ones. */
static int outer(unsigned long count)
{
	unsigned long i;

	for (i = 0; i < count; i++) {
		/* So that the inner regions run from kbench and nowhere else. */
		local_irq_disable();
		WRITE_ONCE(armed, true);
		{
			BENCH_SCOPE(outer);
			BENCH_TAG(outer, i);
		}
		{
			BENCH_SCOPE_UNMASKED(outer_unmasked);
			BENCH_TAG(outer_unmasked, i);
		}
		WRITE_ONCE(armed, false);
		local_irq_enable();
	}
	return 0;
}

/* It takes none of the tracepoint's arguments, so it fits any. */
static void consumer(void *data)
{
	inner_regions();
}

static struct tracepoint *sample_tracepoint;

#ifdef CONFIG_TRACEPOINTS
static int find_tracepoint(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = ((struct tp_module *)data)->mod;

	if (!strcmp(module->name, "kbench") && module->num_tracepoints)
		sample_tracepoint = tracepoint_ptr_deref(&module->tracepoints_ptrs[0]);
	return NOTIFY_OK;
}

/* The same as outer(), with a consumer on kbench:sample. */
static int consumed(unsigned long count)
{
	struct notifier_block block = { .notifier_call = find_tracepoint };
	int err;

	/* It is called at once, for each module that is loaded. */
	register_tracepoint_module_notifier(&block);
	unregister_tracepoint_module_notifier(&block);
	err = sample_tracepoint ? tracepoint_probe_register(sample_tracepoint, consumer, NULL) :
				  -ENODEV;
	if (err)
		return err;
	outer(count);
	tracepoint_probe_unregister(sample_tracepoint, consumer, NULL);
	tracepoint_synchronize_unregister();
	return 0;
}
#endif

static void linger(unsigned long ms)
{
	const u64 end = ktime_get_mono_fast_ns() + ms * NSEC_PER_MSEC;

	while (ktime_get_mono_fast_ns() < end)
		test_spin(100000);
}

static int long_unmasked(unsigned long ms)
{
	preempt_disable();
	{
		BENCH_SCOPE_UNMASKED(long_unmasked);
		linger(ms);
	}
	preempt_enable();
	return 0;
}

/* With IRQs off, perf hears of no overflow. */
static int long_deaf(unsigned long ms)
{
	local_irq_disable();
	{
		BENCH_SCOPE_UNMASKED(long_deaf);
		linger(ms);
	}
	local_irq_enable();
	return 0;
}

static int refuse(unsigned long nth)
{
	countdown = nth;
	failure = -ENOMEM;
	return 0;
}

static int deny(unsigned long nth)
{
	countdown = nth;
	failure = -EACCES;
	return 0;
}

static int run(char *text)
{
	static const struct test_scenario scenarios[] = {
		TEST_SCENARIO(outer), TEST_SCENARIO(refuse), TEST_SCENARIO(deny),
		TEST_SCENARIO(long_unmasked), TEST_SCENARIO(long_deaf),
#ifdef CONFIG_TRACEPOINTS
		TEST_SCENARIO(consumed),
#endif
		{}
	};

	return test_dispatch(scenarios, text);
}

TEST_RUN_PARAM(run, "SCENARIO [NUMBER]: run it");

/* kbench creates and releases its events one at a time. */
static void destroy(struct perf_event *event)
{
	events--;
}

static int event_init(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (countdown && !--countdown)
		return failure;
	events++;
	event->destroy = destroy;
	return 0;
}

static void event_read(struct perf_event *event)
{
	inner_regions();
	local64_inc(&event->count);
}

static int event_add(struct perf_event *event, int flags)
{
	return 0;
}

static void event_switch(struct perf_event *event, int flags)
{
}

static struct pmu pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_invalid_context,
	.capabilities = PERF_PMU_CAP_NO_EXCLUDE | PERF_PMU_CAP_NO_INTERRUPT,
	.event_init = event_init,
	.add = event_add,
	.del = event_switch,
	.start = event_switch,
	.stop = event_switch,
	.read = event_read,
};

static int __init hazards_init(void)
{
	return perf_pmu_register(&pmu, KBUILD_MODNAME, -1);
}

static void __exit hazards_exit(void)
{
	perf_pmu_unregister(&pmu);
}

module_init(hazards_init);
module_exit(hazards_exit);

MODULE_DESCRIPTION("kbench test: recursion, refusals and long regions");
MODULE_LICENSE("GPL");
