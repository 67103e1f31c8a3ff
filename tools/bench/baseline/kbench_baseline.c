// SPDX-License-Identifier: GPL-2.0-only
/*
 * The two methods that "make bench" holds kbench against, on an empty region:
 *
 * driver	reads each event through its perf driver, then the monotonic clock,
 *		at both ends. This is what an exported interface allows.
 * bare		reads the registers and the raw clock, and checks nothing. Its
 *		numbers can be wrong unnoticed, so it is a limit and not a tool.
 *
 * Load it with raw event codes as "events", and use it on CPU 0. Writing a
 * method to the parameter "run" sets "cost" as kbench_cost does, and leaves the
 * last loop's samples in debugfs as kbench_baseline.csv.
 */
#include <kbench/region.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/seq_file.h>

#include "../../../module/compat.h"

#define MAX_EVENTS	8
#define TURNS		128
#define TRIES		8

struct sample {
	u64 latency;
	u64 value[MAX_EVENTS];
};

static unsigned long events[MAX_EVENTS];
static unsigned int nr_events;
module_param_array(events, ulong, &nr_events, 0400);
MODULE_PARM_DESC(events, "Raw codes of the core events");

static unsigned long cost;
module_param(cost, ulong, 0400);
MODULE_PARM_DESC(cost, "Nanoseconds a sample, from the last run");

static struct perf_event *event[MAX_EVENTS];
static struct sample samples[TURNS];
static bool samples_are_bare;
static struct dentry *file;

/* With a constant @nr, no loop is left to be counted. */
#define for_each_event(nr, step) do {					\
	step(0);							\
	(void)((nr) > 1 && (step(1), 1) && (nr) > 2 && (step(2), 1) &&	\
	       (nr) > 3 && (step(3), 1) && (nr) > 4 && (step(4), 1) &&	\
	       (nr) > 5 && (step(5), 1) && (nr) > 6 && (step(6), 1) &&	\
	       (nr) > 7 && (step(7), 1));				\
} while (0)

#ifdef CONFIG_X86_64

#define COUNTER_MASK	GENMASK_ULL(47, 0)
#define ticks_khz()	tsc_khz
#define fence()		({ asm volatile("lfence" : : : "memory"); })

static u32 rdpmc_index[MAX_EVENTS];

static __always_inline void read_bare(unsigned int i, u64 *value)
{
	u32 *half = (u32 *)value;

	asm volatile("rdpmc; mov %%eax, %0; mov %%edx, %1"
		     : "=m"(half[0]), "=m"(half[1]) : "c"(rdpmc_index[i]) : "rax", "rdx", "memory");
}

static bool locate(unsigned int i)
{
	rdpmc_index[i] = event[i]->hw.event_base_rdpmc;
	return event[i]->hw.event_base;
}

#else

#define COUNTER_MASK	GENMASK_ULL(31, 0)
#define ticks_khz()	(read_sysreg(cntfrq_el0) / 1000)
#define fence()		isb()

/* The first event must be cycles, which has a register of its own. */
static __always_inline void read_bare(unsigned int i, u64 *value)
{
	*value = i == 0 ? read_sysreg(pmccntr_el0) : i == 1 ? read_sysreg(pmevcntr0_el0) :
		 i == 2 ? read_sysreg(pmevcntr1_el0) : i == 3 ? read_sysreg(pmevcntr2_el0) :
		 i == 4 ? read_sysreg(pmevcntr3_el0) : i == 5 ? read_sysreg(pmevcntr4_el0) :
		 i == 6 ? read_sysreg(pmevcntr5_el0) : read_sysreg(pmevcntr6_el0);
}

static bool locate(unsigned int i)
{
	return event[i]->hw.idx == (i ? KBENCH_ARM_EVENT0_IDX + i - 1 : KBENCH_ARM_CYCLE_IDX);
}

#endif

static __always_inline void read_driver(unsigned int i, u64 *value)
{
	event[i]->pmu->read(event[i]);
	*value = local64_read(&event[i]->count);
}

#define read_start(i)	(bare ? read_bare(i, &start[i]) : read_driver(i, &start[i]))
#define read_end(i)	(bare ? read_bare(i, &end[i]) : read_driver(i, &end[i]))
#define store(i)	(sample->value[i] = end[i] - start[i])

static __always_inline void measure(struct sample *sample, bool bare, unsigned int nr)
{
	u64 start[MAX_EVENTS] __kbench_uninitialized, end[MAX_EVENTS] __kbench_uninitialized;
	unsigned long flags;
	u64 began, ended;

	local_irq_save(flags);
	if (bare) {
		fence();
		for_each_event(nr, read_start);
		began = kbench_clock_start();
		ended = kbench_clock_stop();
		for_each_event(nr, read_end);
		fence();
	} else {
		for_each_event(nr, read_start);
		began = ktime_get_mono_fast_ns();
		for_each_event(nr, read_end);
		ended = ktime_get_mono_fast_ns();
	}
	sample->latency = ended - began;
	for_each_event(nr, store);
	local_irq_restore(flags);
}

static __always_inline void loop(bool bare, unsigned int nr)
{
	struct sample *sample = samples;
	unsigned long turns = TURNS;

	do {
		if (nr)
			measure(sample++, bare, nr);
		/* Hidden, so that every loop has the same two instructions of its own. */
		asm volatile("" : "+r"(turns) : : "memory");
	} while (--turns);
}

#define DEFINE_LOOPS(nr)							\
	static noinline void driver_loop_##nr(void) { loop(false, nr); }	\
	static noinline void bare_loop_##nr(void) { loop(true, nr); }

DEFINE_LOOPS(0)
DEFINE_LOOPS(1)
DEFINE_LOOPS(2)
DEFINE_LOOPS(3)
DEFINE_LOOPS(4)
DEFINE_LOOPS(5)
DEFINE_LOOPS(6)
DEFINE_LOOPS(7)
DEFINE_LOOPS(8)

/* By the number of events. With none, a loop is empty. */
static void (*const loops[MAX_EVENTS + 1][2])(void) = {
	{ driver_loop_0, bare_loop_0 },
	{ driver_loop_1, bare_loop_1 }, { driver_loop_2, bare_loop_2 },
	{ driver_loop_3, bare_loop_3 }, { driver_loop_4, bare_loop_4 },
	{ driver_loop_5, bare_loop_5 }, { driver_loop_6, bare_loop_6 },
	{ driver_loop_7, bare_loop_7 }, { driver_loop_8, bare_loop_8 },
};

static u64 best_time(void (*run)(void))
{
	u64 best = U64_MAX;

	for (unsigned int tries = TRIES; tries; tries--) {
		const u64 began = ktime_get_ns();

		run();
		best = min(best, ktime_get_ns() - began);
	}
	return best;
}

/* Neither method checks, and reading an event that has no register can oops. */
static bool may_read(bool bare)
{
	for (unsigned int i = 0; i < nr_events; i++)
		if (event[i]->state != PERF_EVENT_STATE_ACTIVE || (bare && !locate(i)))
			return false;
	return true;
}

static int run_set(const char *method, const struct kernel_param *kp)
{
	const bool bare = sysfs_streq(method, "bare");
	int err = -ENXIO;

	if (!file || !(bare || sysfs_streq(method, "driver")))
		return -EINVAL;

	if (get_cpu() == 0 && may_read(bare)) {
		const s64 more = best_time(loops[nr_events][bare]) - best_time(loops[0][bare]);

		cost = DIV_ROUND_CLOSEST(more, TURNS);
		samples_are_bare = bare;
		err = 0;
	}
	put_cpu();
	return err;
}

static const struct kernel_param_ops run_ops = { .set = run_set };
module_param_cb(run, &run_ops, NULL, 0200);
MODULE_PARM_DESC(run, "The method to time: driver or bare");

static int samples_show(struct seq_file *out, void *unused)
{
	unsigned int i;

	seq_puts(out, "latency");
	for (i = 0; i < nr_events; i++)
		seq_printf(out, ",c%u", i);
	for (const struct sample *sample = samples; sample < samples + TURNS; sample++) {
		seq_printf(out, "\n%llu", !samples_are_bare ? sample->latency :
			   DIV_ROUND_CLOSEST_ULL(sample->latency * USEC_PER_SEC, ticks_khz()));
		for (i = 0; i < nr_events; i++)
			seq_printf(out, ",%llu", sample->value[i] & COUNTER_MASK);
	}
	seq_putc(out, '\n');
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(samples);

static void release_events(unsigned int nr)
{
	while (nr--)
		perf_event_release_kernel(event[nr]);
}

static int __init baseline_init(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_RAW, .size = sizeof(attr), .pinned = 1 };

	if (!nr_events)
		return -EINVAL;
	for (unsigned int i = 0; i < nr_events; i++) {
		attr.config = events[i];
		event[i] = perf_event_create_kernel_counter(&attr, 0, NULL, NULL, NULL);
		if (IS_ERR(event[i])) {
			release_events(i);
			return PTR_ERR(event[i]);
		}
	}
	file = debugfs_create_file("kbench_baseline.csv", 0400, NULL, NULL, &samples_fops);
	return 0;
}
module_init(baseline_init);

static void __exit baseline_exit(void)
{
	/* The parameter outlives this function. */
	kernel_param_lock(THIS_MODULE);
	debugfs_remove(file);
	file = NULL;
	kernel_param_unlock(THIS_MODULE);
	release_events(nr_events);
}
module_exit(baseline_exit);

MODULE_DESCRIPTION("kbench benchmark: driver reads and bare reads");
MODULE_LICENSE("GPL");
