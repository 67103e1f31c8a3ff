// SPDX-License-Identifier: GPL-2.0-only
/*
 * Regions of every kind in every context, at random, for progs/torture.c.
 * Write to the parameter "run":
 *
 *	start SEED	until "stop"
 *	nap MS		start no region for this long
 *	stop		end them all; the counts are then final
 *
 * The module counts its own attempts, to be set against kbench's.
 */
#include <kbench/site.h>
#include <linux/atomic.h>

static atomic_long_t attempts;

static __always_inline bool count_attempt(bool on)
{
	if (on)
		atomic_long_inc(&attempts);
	return on;
}

/* Only the branch itself knows whether a site that is being switched was on. */
#undef __kbench_site_on
#define __kbench_site_on(site) count_attempt(static_branch_likely(&(site)->key))

#include <kbench.h>
#include <linux/hash.h>
#include <linux/interrupt.h>
#include <linux/kthread.h>
#ifdef CONFIG_X86
#include <asm/nmi.h>
#endif

#include "test_module.h"
#include "torture_tag.h"

#define CREATE_TRACE_POINTS
#include "torture_trace.h"

#define WORKERS		4
#define HANDOVERS	8
/* Two more than kbench allows. */
#define TOO_DEEP	18

static unsigned long first_serial;
module_param(first_serial, ulong, 0444);
MODULE_PARM_DESC(first_serial, "The serial number of the first tag");

static bool calling = true;
module_param(calling, bool, 0444);
MODULE_PARM_DESC(calling, "Whether to call kbench_torture_target()");

static atomic_long_t serial, calls, nmi_bursts;
static atomic64_t dice;
static struct task_struct *workers[WORKERS];
static struct tasklet_struct tasklets[WORKERS];
static unsigned long nap_until;
static bool running;

/* A span that whoever comes next will end. */
static struct handover {
	atomic_t taken;
	bool open;
	unsigned int marks;
	struct kbench_span span;
} handovers[HANDOVERS];

static unsigned int roll(unsigned int sides)
{
	const u64 value = atomic64_add_return(GOLDEN_RATIO_64, &dice);

	return hash_64(value ^ value >> 31, 32) % sides;
}

static enum torture_context context(void)
{
	if (in_nmi())
		return TORTURE_NMI;
	if (hardirq_count())
		return TORTURE_HARDIRQ;
	return in_serving_softirq() ? TORTURE_SOFTIRQ : TORTURE_TASK;
}

static u64 tag(enum torture_kind kind, unsigned int marks)
{
	union torture_tag new = { 0 };

	new.serial = first_serial + atomic_long_fetch_inc(&serial);
	new.kind = kind;
	new.context = context();
	new.marks = marks;
	new.cpu = raw_smp_processor_id();
	new.tid = current->pid;
	return new.custom;
}

static unsigned int region(unsigned int depth, bool may_sleep);

/* This and the regions return the marks that they made. An NMI's would spoil the region it hit. */
static unsigned int body(unsigned int depth, bool may_sleep)
{
	const unsigned int marks = in_nmi() ? 0 : 1 + roll(7);

	if (marks) {
		trace_torture_marks(marks);
		trace_torture_triple(3 * marks);
	}
	test_spin(roll(2000));
	if (may_sleep && !roll(32))
		test_sleep();
	if (may_sleep && !roll(128))
		set_cpus_allowed_ptr(current, cpumask_of(roll(nr_cpu_ids)));
	return marks + (depth < 3 && !roll(3) ? region(depth + 1, may_sleep) : 0);
}

static noinline unsigned int run_masked(unsigned int depth, unsigned int levels)
{
	unsigned int marks;

	BENCH_BEGIN(masked);
	marks = levels > 1 ? run_masked(depth, levels - 1) : body(depth, false);
	BENCH_END(masked, tag(TORTURE_MASKED, marks));
	return marks;
}

static noinline unsigned int run_scope(unsigned int depth)
{
	BENCH_SCOPE(scope);
	const unsigned int marks = body(depth, false);

	BENCH_TAG(scope, tag(TORTURE_SCOPE, marks));
	return marks;
}

static noinline unsigned int run_unmasked(unsigned int depth, bool may_sleep)
{
	unsigned int marks;

	BENCH_BEGIN_UNMASKED(unmasked);
	marks = body(depth, may_sleep);
	BENCH_END_UNMASKED(unmasked, tag(TORTURE_UNMASKED, marks));
	return marks;
}

static void end_span(struct handover *handover)
{
	if (handover->open)
		BENCH_SPAN_END(span, &handover->span, tag(TORTURE_SPAN, handover->marks));
	handover->open = false;
}

static noinline unsigned int run_span(unsigned int depth, bool may_sleep)
{
	struct handover *handover = &handovers[roll(HANDOVERS)];
	unsigned int marks;

	if (atomic_xchg(&handover->taken, 1))
		return 0;
	end_span(handover);
	BENCH_SPAN_BEGIN(span, &handover->span);
	marks = body(depth, may_sleep);
	handover->marks = marks;
	handover->open = true;
	if (roll(2))
		end_span(handover);
	/* Pairs with the exchange above. */
	atomic_set_release(&handover->taken, 0);
	return marks;
}

static __probed u64 kbench_torture_target(unsigned int depth, bool may_sleep)
{
	return tag(TORTURE_CALL, body(depth, may_sleep));
}

static unsigned int run_call(unsigned int depth, bool may_sleep)
{
	union torture_tag result;

	atomic_long_inc(&calls);
	result.custom = kbench_torture_target(depth, may_sleep);
	return result.marks;
}

static unsigned int region(unsigned int depth, bool may_sleep)
{
	switch (roll(calling ? TORTURE_KINDS : TORTURE_CALL)) {
	case TORTURE_MASKED:
		return run_masked(depth, !depth && !roll(128) ? TOO_DEEP : 1);
	case TORTURE_SCOPE:
		return run_scope(depth);
	case TORTURE_UNMASKED:
		return run_unmasked(depth, may_sleep);
	case TORTURE_SPAN:
		return run_span(depth, may_sleep);
	default:
		return run_call(depth, may_sleep);
	}
}

/* A client's mistake, which must never become a row. */
static noinline void run_sleepy(void)
{
	BENCH_BEGIN(sleepy);
	local_irq_enable();
	test_sleep();
	local_irq_disable();
	BENCH_END(sleepy, 0);
	local_irq_enable();
}

static bool awake(void)
{
	return READ_ONCE(running) && time_after_eq(jiffies, READ_ONCE(nap_until));
}

static void burst(unsigned int most, bool may_sleep)
{
	unsigned int left = 1 + roll(most);

	while (left-- && awake())
		region(0, may_sleep);
}

static void in_tasklet(struct tasklet_struct *tasklet)
{
	burst(8, false);
}

static void in_ipi(void *tasklet)
{
	burst(4, false);
	/* An idle CPU may run this with no interrupt, and PREEMPT_RT forbids softirqs there. */
	if (hardirq_count())
		tasklet_schedule(tasklet);
}

static int work(void *tasklet)
{
	while (!kthread_should_stop()) {
		burst(32, true);
		/* It lands in whatever that CPU is doing, and so does the softirq behind it. */
		if (awake())
			smp_call_function_single(roll(nr_cpu_ids), in_ipi, tasklet, true);
		if (awake() && !roll(16))
			run_sleepy();
		usleep_range(1000 + roll(8000), 10000);
	}
	return 0;
}

#ifdef CONFIG_X86
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	if (awake()) {
		atomic_long_inc(&nmi_bursts);
		burst(2, false);
	}
	/* Injected NMIs have no other owner. */
	return NMI_HANDLED;
}

static int __init torture_init(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
}
module_init(torture_init);
#endif

static int stop(unsigned long unused)
{
	unsigned int i;

	WRITE_ONCE(running, false);
	for (i = 0; i < WORKERS && workers[i]; i++) {
		kthread_stop(workers[i]);
		tasklet_kill(&tasklets[i]);
		workers[i] = NULL;
	}
	/* For NMI handlers. */
	synchronize_rcu();
	for (i = 0; i < HANDOVERS; i++)
		end_span(&handovers[i]);
	return 0;
}

static int start(unsigned long seed)
{
	struct task_struct *worker;
	unsigned int i;

	if (workers[0])
		return -EBUSY;
	atomic64_set(&dice, seed);
	WRITE_ONCE(nap_until, jiffies);
	WRITE_ONCE(running, true);
	for (i = 0; i < WORKERS; i++) {
		tasklet_setup(&tasklets[i], in_tasklet);
		worker = kthread_run(work, &tasklets[i], "torture/%u", i);
		if (IS_ERR(worker)) {
			stop(0);
			return PTR_ERR(worker);
		}
		workers[i] = worker;
	}
	return 0;
}

static int nap(unsigned long ms)
{
	WRITE_ONCE(nap_until, jiffies + msecs_to_jiffies(ms));
	return 0;
}

static int run(char *text)
{
	static const struct test_scenario scenarios[] = {
		TEST_SCENARIO(start), TEST_SCENARIO(nap), TEST_SCENARIO(stop), {}
	};

	return test_dispatch(scenarios, text);
}

TEST_RUN_PARAM(run, "start SEED, nap MS or stop");

static int counts_get(char *buf, const struct kernel_param *kp)
{
	return sprintf(buf, "%ld %ld %ld %ld\n", atomic_long_read(&attempts),
		       atomic_long_read(&calls), atomic_long_read(&serial),
		       atomic_long_read(&nmi_bursts));
}

static int counts_set(const char *value, const struct kernel_param *kp)
{
	return -EPERM;
}

static const struct kernel_param_ops counts_ops = { .set = counts_set, .get = counts_get };
module_param_cb(counts, &counts_ops, NULL, 0444);
MODULE_PARM_DESC(counts, "Attempts at sites that were on, calls, tags, and NMIs that ran regions");

static void __exit torture_exit(void)
{
	stop(0);
#ifdef CONFIG_X86
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
#endif
}
module_exit(torture_exit);

MODULE_DESCRIPTION("kbench test: regions everywhere, at random");
MODULE_LICENSE("GPL");
