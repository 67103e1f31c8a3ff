// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regions in awkward places, and spans that outlast a call. Write
 * "SCENARIO [NUMBER]" to the parameter "run".
 */
#include <kbench.h>
#include <linux/completion.h>
#include <linux/tracepoint.h>
#ifdef CONFIG_X86
#include <asm/nmi.h>
#endif

#include "test_module.h"

static unsigned int hits;
module_param(hits, uint, 0444);
MODULE_PARM_DESC(hits, "Regions run by a hook, up to the last time one was removed");

static atomic_t hooked;
static struct kbench_span request;
static DECLARE_COMPLETION(released);

static int span_begin(unsigned long arg)
{
	BENCH_SPAN_BEGIN(request, &request);
	return 0;
}

static int span_end(unsigned long tag)
{
	BENCH_SPAN_END(request, &request, tag);
	return 0;
}

/* Begun in an order other than that of their ends, in objects full of rubbish. */
static int span_overlap(unsigned long arg)
{
	struct kbench_span *spans = kmalloc_array(3, sizeof(*spans), GFP_KERNEL);
	int i;

	if (!spans)
		return -ENOMEM;
	memset(spans, 0xa5, 3 * sizeof(*spans));
	for (i = 0; i < 3; i++) {
		BENCH_SPAN_BEGIN(overlap, &spans[i]);
		test_spin(10000);
	}
	BENCH_SPAN_END(overlap, &spans[0], 0);
	BENCH_SPAN_END(overlap, &spans[2], 2);
	kfree(spans);
	return 0;
}

/* Stays in a region, asleep, until release(). */
static int wait_unmasked(unsigned long tag)
{
	int err;

	BENCH_BEGIN_UNMASKED(wait_unmasked);
	err = wait_for_completion_killable(&released);
	BENCH_END_UNMASKED(wait_unmasked, tag);
	return err;
}

/* The same by mistake. It enables IRQs itself, or debug kernels would complain first. */
static int wait_masked(unsigned long tag)
{
	int err;

	BENCH_BEGIN(wait_masked);
	local_irq_enable();
	err = wait_for_completion_killable(&released);
	local_irq_disable();
	BENCH_END(wait_masked, tag);
	local_irq_enable();
	return err;
}

static int release(unsigned long arg)
{
	complete(&released);
	return 0;
}

static int sleepy(unsigned long count)
{
	while (count--) {
		BENCH_BEGIN(sleepy);
		local_irq_enable();
		test_sleep();
		local_irq_disable();
		BENCH_END(sleepy, 0);
		local_irq_enable();
	}
	return 0;
}

static int leaky(unsigned long count)
{
	while (count--) {
		BENCH_BEGIN(leaky);
		local_irq_enable();
		BENCH_END(leaky, 0);
	}
	return 0;
}

/* Fails unless IRQs stay as the region's own code left them. */
static int leaky_off(unsigned long arg)
{
	bool masked;

	local_irq_disable();
	BENCH_BEGIN(leaky_off);
	local_irq_enable();
	BENCH_END(leaky_off, 0);
	masked = irqs_disabled();
	if (masked)
		local_irq_enable();
	return masked ? -EINVAL : 0;
}

/* It takes none of the tracepoint's arguments, so it fits any. */
static void hook(void *data)
{
	BENCH_BEGIN(hook);
	atomic_inc(&hooked);
	BENCH_END(hook, 0);
}

struct search {
	const char *name;
	struct tracepoint *found;
};

static void match(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

/* sched_switch fires under the run queue's lock, when the switch is counted but not yet made. */
static int while_hooked(void (*probe)(void *), void (*step)(void), unsigned long steps)
{
	struct search search = { "sched_switch" };
	int err;

	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return -EOPNOTSUPP;
	for_each_kernel_tracepoint(match, &search);
	err = search.found ? tracepoint_probe_register(search.found, probe, current) : -ENODEV;
	if (err)
		return err;
	while (steps--)
		step();
	tracepoint_probe_unregister(search.found, probe, current);
	tracepoint_synchronize_unregister();
	hits = atomic_read(&hooked);
	return 0;
}

static int in_scheduler(unsigned long sleeps)
{
	return while_hooked(hook, test_sleep, sleeps);
}

static struct kbench_span away;

static void begin_away(void *task)
{
	if (task == current)
		BENCH_SPAN_BEGIN(away, &away);
}

static void sleep_and_end(void)
{
	test_sleep();
	preempt_disable();
	BENCH_SPAN_END(away, &away, 0);
	preempt_enable();
}

static int span_in_scheduler(unsigned long sleeps)
{
	return while_hooked(begin_away, sleep_and_end, sleeps);
}

#ifdef CONFIG_X86
static int nmi_hook(unsigned int type, struct pt_regs *regs)
{
	struct kbench_span span;

	hook(NULL);
	{
		BENCH_SCOPE_UNMASKED(open_hook);
		atomic_inc(&hooked);
	}
	BENCH_SPAN_BEGIN(span_hook, &span);
	atomic_inc(&hooked);
	BENCH_SPAN_END(span_hook, &span, 0);
	return NMI_DONE;
}

/* The caller provides the NMIs. */
static int in_nmi_handler(unsigned long count)
{
	const int err = register_nmi_handler(NMI_LOCAL, nmi_hook, 0, KBUILD_MODNAME);
	unsigned int rounds;

	if (err)
		return err;
	for (rounds = 0; rounds < 100000 && atomic_read(&hooked) < count; rounds++) {
		test_spin(10000);
		cond_resched();
	}
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	hits = atomic_read(&hooked);
	return 0;
}
#endif

static int run(char *text)
{
	static const struct test_scenario scenarios[] = {
		TEST_SCENARIO(span_begin), TEST_SCENARIO(span_end), TEST_SCENARIO(span_overlap),
		TEST_SCENARIO(wait_unmasked), TEST_SCENARIO(wait_masked), TEST_SCENARIO(release),
		TEST_SCENARIO(sleepy), TEST_SCENARIO(leaky), TEST_SCENARIO(leaky_off),
		TEST_SCENARIO(in_scheduler), TEST_SCENARIO(span_in_scheduler),
#ifdef CONFIG_X86
		TEST_SCENARIO(in_nmi_handler),
#endif
		{}
	};

	return test_dispatch(scenarios, text);
}

TEST_RUN_PARAM(run, "SCENARIO [NUMBER]: run it");

MODULE_DESCRIPTION("kbench test: regions in awkward places");
MODULE_LICENSE("GPL");
