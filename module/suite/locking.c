// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping others out. An operation is a whole pair, such as a lock and its
 * unlock, so that any number of them can follow each other in a batch.
 */
#include <kbench.h>
#include <linux/atomic.h>
#include <linux/mutex.h>
#include <linux/percpu.h>
#include <linux/rcupdate.h>
#include <linux/smp.h>
#include <linux/spinlock.h>

/* Each has its cache line, or contention for one would be charged to another. */
static __cacheline_aligned DEFINE_SPINLOCK(spinlock);
static __cacheline_aligned DEFINE_MUTEX(mutex);
static __cacheline_aligned atomic_t counter;
static DEFINE_PER_CPU(unsigned long, percpu_counter);

/*
 * Unmasked, since masking IRQs that are masked already is another, cheaper path.
 * Objtool follows at most 31 reads of the x86 flags in one function, and a
 * debugging kernel makes two for each pair.
 */
BENCH_CASE_BATCH(irq_save_restore, 14, .unmasked = true)
{
	unsigned long flags;

	local_irq_save(flags);
	local_irq_restore(flags);
}

BENCH_CASE_BATCH(preempt_disable_enable, 64, .unmasked = true)
{
	preempt_disable();
	preempt_enable();
}

/* On PREEMPT_RT a spinlock_t may sleep. */
BENCH_CASE_BATCH(spinlock, 32, .contended = true, .unmasked = IS_ENABLED(CONFIG_PREEMPT_RT))
{
	spin_lock(&spinlock);
	spin_unlock(&spinlock);
}

BENCH_CASE_BATCH(mutex, 32, .contended = true, .unmasked = true)
{
	mutex_lock(&mutex);
	mutex_unlock(&mutex);
}

BENCH_CASE_BATCH(rcu_read, 64, .contended = true)
{
	rcu_read_lock();
	rcu_read_unlock();
}

BENCH_CASE_BATCH(atomic_inc, 64, .contended = true)
{
	atomic_inc(&counter);
}

/* It always finds the value that it expects. */
BENCH_CASE_BATCH(atomic_cmpxchg, 64)
{
	static __cacheline_aligned atomic_t zero;

	BENCH_KEEP(atomic_cmpxchg(&zero, 0, 0));
}

BENCH_CASE_BATCH(this_cpu_inc, 64, .contended = true)
{
	this_cpu_inc(percpu_counter);
}

static void do_nothing(void *unused)
{
}

static int find_other_cpu(struct kbench_run *bench)
{
	const unsigned int cpu = cpumask_any_but(cpu_online_mask, raw_smp_processor_id());

	if (cpu >= nr_cpu_ids)
		return BENCH_SKIP(bench, "it needs a second CPU");
	bench->data = (void *)(unsigned long)cpu;
	return 0;
}

/* There and back. Waiting for another CPU with IRQs masked can deadlock. */
BENCH_CASE(cross_cpu_call, .setup = find_other_cpu, .unmasked = true)
{
	if (smp_call_function_single((unsigned long)bench->data, do_nothing, NULL, true))
		BENCH_FAIL(bench, "the other CPU went offline");
}
