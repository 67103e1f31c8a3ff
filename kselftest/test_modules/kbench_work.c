// SPDX-License-Identifier: GPL-2.0-only
/*
 * A known workload, run in the writer's task and on its CPU:
 *
 *	echo KIND [KEY=NUMBER...] > /sys/module/kbench_work/parameters/run
 *
 * KIND is also the site: masked, scope, unmasked, scope_unmasked, span, or empty
 * (masked, with no body). "call" has no site: it calls kbench_work_target(), which
 * runs the body and returns the tag, for probes.
 *
 *	n=1		regions
 *	tag=0		the first one's tag; each next one's is 1 more
 *	cpu=		run on this CPU
 *	softirq=1	run in a tasklet
 *	hardirq=1	run in an interrupt
 *
 * The body of region i (from 0):
 *
 *	spin=0		turns of a loop of two instructions,
 *	step=0		plus this many times i,
 *	period=		with i taken modulo this,
 *	slow=0 at=0	plus "slow" turns if i is "at"
 *	allocs=0	kmalloc() and kfree() pairs,
 *	size=64		of this many bytes
 *	faults=0	minor page faults
 *	sleeps=0	voluntary context switches
 *	migrate=1	a move to the next online CPU
 *
 * The parameter "regions" counts the regions run so far.
 */
#include <kbench.h>
#include <linux/completion.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/mman.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "test_module.h"

struct job {
	void (*region)(struct job *job, unsigned long turns, u64 tag);
	unsigned long n, tag, cpu, softirq, hardirq;
	unsigned long spin, step, period, slow, at;
	unsigned long allocs, size, faults, sleeps, migrate;
	bool extras;
	char __user *page;
	int err;
	struct tasklet_struct tasklet;
	struct irq_work irq_work;
	struct completion done;
};

static unsigned long regions;
module_param(regions, ulong, 0444);
MODULE_PARM_DESC(regions, "Regions run so far");

static noinline void extras(struct job *job)
{
	unsigned long i;
	char byte __maybe_unused;

	for (i = 0; i < job->allocs; i++) {
		void *object = kmalloc(job->size, GFP_ATOMIC);

		BENCH_KEEP(object);
		kfree(object);
	}
	/* Reads, as Linux 5.10 retries a write to shared memory and then counts it as major. */
	for (i = 0; i < job->faults; i++, job->page += PAGE_SIZE)
		if (get_user(byte, job->page))
			job->err = -EFAULT;
	for (i = 0; i < job->sleeps; i++)
		test_sleep();
	if (job->migrate) {
		job->cpu = cpumask_next(job->cpu, cpu_online_mask);
		if (job->cpu >= nr_cpu_ids)
			job->cpu = cpumask_first(cpu_online_mask);
		if (set_cpus_allowed_ptr(current, cpumask_of(job->cpu)))
			job->err = -ENXIO;
	}
}

static __always_inline void body(struct job *job, unsigned long turns)
{
	test_spin(turns);
	if (unlikely(job->extras))
		extras(job);
}

static void run_empty(struct job *job, unsigned long turns, u64 tag)
{
	BENCH_BEGIN(empty);
	BENCH_END(empty, tag);
}

static void run_masked(struct job *job, unsigned long turns, u64 tag)
{
	BENCH_BEGIN(masked);
	body(job, turns);
	BENCH_END(masked, tag);
}

static void run_scope(struct job *job, unsigned long turns, u64 tag)
{
	BENCH_SCOPE(scope);
	BENCH_TAG(scope, tag);
	body(job, turns);
}

static void run_unmasked(struct job *job, unsigned long turns, u64 tag)
{
	BENCH_BEGIN_UNMASKED(unmasked);
	body(job, turns);
	BENCH_END_UNMASKED(unmasked, tag);
}

static void run_scope_unmasked(struct job *job, unsigned long turns, u64 tag)
{
	BENCH_SCOPE_UNMASKED(scope_unmasked);
	BENCH_TAG(scope_unmasked, tag);
	body(job, turns);
}

static void run_span(struct job *job, unsigned long turns, u64 tag)
{
	struct kbench_span state;

	BENCH_SPAN_BEGIN(span, &state);
	body(job, turns);
	BENCH_SPAN_END(span, &state, tag);
}

static __probed u64 kbench_work_target(struct job *job, unsigned long turns, u64 tag)
{
	body(job, turns);
	return tag;
}

static void run_call(struct job *job, unsigned long turns, u64 tag)
{
	BENCH_KEEP(kbench_work_target(job, turns, tag));
}

static void run_regions(struct job *job, bool may_sleep)
{
	unsigned long i, phase = 0;

	for (i = 0; i < job->n && !job->err; i++) {
		job->region(job, job->spin + phase * job->step + (i == job->at ? job->slow : 0),
			    job->tag + i);
		if (++phase == job->period)
			phase = 0;
		if (may_sleep && i % 256 == 255) {
			cond_resched();
			if (fatal_signal_pending(current))
				job->err = -EINTR;
		}
	}
	job->n = i;
}

static void in_tasklet(struct tasklet_struct *tasklet)
{
	struct job *job = container_of(tasklet, struct job, tasklet);

	run_regions(job, false);
	complete(&job->done);
}

static void in_irq_work(struct irq_work *work)
{
	struct job *job = container_of(work, struct job, irq_work);

	run_regions(job, false);
	complete(&job->done);
}

static int run_in_interrupt(struct job *job)
{
	if (job->faults || job->sleeps || job->migrate)
		return -EINVAL;
	init_completion(&job->done);
	if (job->softirq) {
		tasklet_setup(&job->tasklet, in_tasklet);
		tasklet_schedule(&job->tasklet);
		wait_for_completion(&job->done);
		tasklet_kill(&job->tasklet);
		return job->err;
	}
#ifdef IRQ_WORK_INIT_HARD
	job->irq_work = IRQ_WORK_INIT_HARD(in_irq_work);
#else
	init_irq_work(&job->irq_work, in_irq_work);
	atomic_set(&job->irq_work.flags, IRQ_WORK_HARD_IRQ);
#endif
	irq_work_queue(&job->irq_work);
	wait_for_completion(&job->done);
	irq_work_sync(&job->irq_work);
	return job->err;
}

static int run_in_task(struct job *job)
{
	const unsigned long bytes = job->n * job->faults * PAGE_SIZE;
	unsigned long address = 0;

	if (bytes) {
		/* Shared, as private memory may come in huge pages. */
		address = vm_mmap(NULL, 0, bytes, PROT_READ | PROT_WRITE,
				  MAP_ANONYMOUS | MAP_SHARED, 0);
		if (IS_ERR_VALUE(address))
			return (int)address;
		job->page = (char __user *)address;
	}
	run_regions(job, true);
	if (bytes)
		vm_munmap(address, bytes);
	return job->err;
}

static int parse_key(struct job *job, char *word)
{
#define KEY(name) { #name, &job->name }
	const struct {
		const char *name;
		unsigned long *value;
	} keys[] = {
		KEY(n), KEY(tag), KEY(cpu), KEY(softirq), KEY(hardirq), KEY(spin), KEY(step),
		KEY(period), KEY(slow), KEY(at), KEY(allocs), KEY(size), KEY(faults), KEY(sleeps),
		KEY(migrate),
	};
	const char *name = strsep(&word, "=");
	size_t i;

	for (i = 0; word && i < ARRAY_SIZE(keys); i++)
		if (!strcmp(name, keys[i].name))
			return kstrtoul(word, 0, keys[i].value);
	return -EINVAL;
}

static int parse(struct job *job, char *text)
{
#define KIND(name) { #name, run_##name }
	static const struct {
		const char *name;
		void (*region)(struct job *job, unsigned long turns, u64 tag);
	} kinds[] = {
		KIND(empty), KIND(masked), KIND(scope), KIND(unmasked), KIND(scope_unmasked),
		KIND(span), KIND(call),
	};
	const char *kind = strsep(&text, " ");
	int err = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kind, kinds[i].name))
			job->region = kinds[i].region;
	while (text && !err)
		err = parse_key(job, strsep(&text, " "));
	job->extras = job->allocs || job->faults || job->sleeps || job->migrate;
	return job->region && job->cpu < nr_cpu_ids ? err : -EINVAL;
}

static int run(char *text)
{
	struct job job = { .n = 1, .size = 64, .cpu = raw_smp_processor_id() };
	cpumask_var_t allowed;
	int err;

	err = parse(&job, text);
	if (err)
		return err;
	if (!alloc_cpumask_var(&allowed, GFP_KERNEL))
		return -ENOMEM;
	cpumask_copy(allowed, &current->cpus_mask);
	err = set_cpus_allowed_ptr(current, cpumask_of(job.cpu));
	if (!err) {
		err = job.softirq || job.hardirq ? run_in_interrupt(&job) : run_in_task(&job);
		set_cpus_allowed_ptr(current, allowed);
		kernel_param_lock(THIS_MODULE);
		regions += job.n;
		kernel_param_unlock(THIS_MODULE);
	}
	free_cpumask_var(allowed);
	return err;
}

TEST_RUN_PARAM(run, "KIND [KEY=NUMBER...]: run regions");

MODULE_DESCRIPTION("kbench test: a known workload");
MODULE_LICENSE("GPL");
