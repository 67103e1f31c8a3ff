// SPDX-License-Identifier: GPL-2.0-only
/*
 * The threads that run a case.
 *
 * All threads of a turn pass the same meeting points in the same order,
 * whatever goes wrong. Whoever finds a reason to stop only notes it; the last
 * to arrive before each sample decides for all whether there is to be one.
 */
#include <linux/kthread.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "config.h"
#include "record.h"
#include "turn.h"

#define DEFAULT_SAMPLES	200
#define DEFAULT_WARMUP	20
#define DEFAULT_TIME_MS	1000
/* One long sample may be a hypervisor's doing. */
#define LONG_MASKED_MS	100
#define LONG_IN_A_ROW	3
/* How long a thread spins for the others before it starts to sleep. */
#define SPIN_NS		(2 * NSEC_PER_MSEC)

enum step { STEP_WARM, STEP_RECORD, STEP_END };

struct worker {
	struct kbench_run bench;
	struct turn *turn;
	struct task_struct *task;
	unsigned int cpu;
	unsigned int long_in_a_row;
	bool record;
	u64 samples;
} ____cacheline_aligned;

struct turn {
	struct kbench_stage *stage;
	struct kbench_case *def;
	struct kbench_turn_result *result;
	unsigned int threads;
	bool cold;
	/* Whoever sets it first fills in the result, which is read once all threads are gone. */
	atomic_t over;
	bool waited;
	atomic_t running;
	wait_queue_head_t finished;

	/* Written by the last to arrive at a meeting, and read after it. */
	enum step step;
	u64 warmup, samples, taken;
	u64 time_ns, spent_ns, last_ns;
	bool warmup_is_timed;

	atomic_t arrived ____cacheline_aligned;
	unsigned int meetings ____cacheline_aligned;
	struct worker worker[];
};

static __printf(4, 0) void end_turn_va(struct turn *turn, enum kbench_outcome outcome,
				       bool ends_run, const char *format, va_list args)
{
	struct kbench_turn_result *result = turn->result;

	if (atomic_xchg(&turn->over, 1))
		return;
	result->outcome = outcome;
	result->ends_run = ends_run;
	vsnprintf(result->why.text, sizeof(result->why.text), format, args);
	/* Habit ends a kernel message with one. */
	*strchrnul(result->why.text, '\n') = '\0';
}

static __printf(4, 5) void end_turn(struct turn *turn, enum kbench_outcome outcome, bool ends_run,
				    const char *format, ...)
{
	va_list args;

	va_start(args, format);
	end_turn_va(turn, outcome, ends_run, format, args);
	va_end(args);
}

#define fail_case(turn, ...)	end_turn(turn, KBENCH_CASE_FAILED, false, __VA_ARGS__)
#define stop_case(turn, ...)	end_turn(turn, KBENCH_CASE_STOPPED, false, __VA_ARGS__)
#define stop_run(turn, ...)	end_turn(turn, KBENCH_CASE_STOPPED, true, __VA_ARGS__)

static struct worker *worker_of(struct kbench_run *bench)
{
	return container_of(bench, struct worker, bench);
}

int kbench_case_end(struct kbench_run *bench, bool failed, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	end_turn_va(worker_of(bench)->turn, failed ? KBENCH_CASE_FAILED : KBENCH_CASE_SKIPPED,
		    false, format, args);
	va_end(args);
	return -ECANCELED;
}
EXPORT_SYMBOL_GPL(kbench_case_end);

/* Once one thread has given up, the others' samples are no longer contended as stated. */
static bool keep_sample(struct worker *w)
{
	const bool keep = w->record && !atomic_read(&w->turn->over) &&
			  raw_smp_processor_id() == w->cpu;

	w->samples += keep;
	return keep;
}

void kbench_case_masked_end(struct kbench_run *bench, unsigned long token, u64 ticks)
{
	struct worker *w = worker_of(bench);
	const struct kbench_case *def = w->turn->def;

	if (!irqs_disabled()) {
		fail_case(w->turn, "its body enabled IRQs or slept, so it needs .unmasked = true");
		kbench_masked_cancel(token);
	} else if (!keep_sample(w)) {
		kbench_masked_cancel(token);
	} else if (def->options->nr_args) {
		kbench_masked_commit(token, &def->site.source, ticks, bench->arg);
	} else {
		kbench_masked_commit_untagged(token, &def->site.source, ticks);
	}
}
EXPORT_SYMBOL_GPL(kbench_case_masked_end);

void kbench_case_unmasked_end(struct kbench_run *bench, struct kbench_span *span)
{
	struct worker *w = worker_of(bench);

	if (keep_sample(w))
		kbench_span_commit(span, w->turn->def->options->nr_args, bench->arg);
}
EXPORT_SYMBOL_GPL(kbench_case_unmasked_end);

/* Returns when all threads are here. The last to arrive first calls @last, if there is one. */
static void meet(struct turn *turn, void (*last)(struct turn *turn))
{
	const unsigned int meeting = READ_ONCE(turn->meetings);
	unsigned int spins = 0;
	u64 since = 0;

	/* Fully ordered, so the last sees what all the others did before they came. */
	if (atomic_inc_return(&turn->arrived) == turn->threads) {
		atomic_set(&turn->arrived, 0);
		if (last)
			last(turn);
		/* Pairs with the acquire below. */
		smp_store_release(&turn->meetings, meeting + 1);
		return;
	}
	/* Pairs with the release above. */
	while (smp_load_acquire(&turn->meetings) == meeting) {
		cpu_relax();
		if (++spins % 64)
			continue;
		since = since ?: ktime_get_ns();
		if (ktime_get_ns() - since > SPIN_NS)
			schedule_timeout_idle(1);
		else
			cond_resched();
	}
}

static void start_clock(struct turn *turn)
{
	turn->last_ns = ktime_get_ns();
}

static void choose_step(struct turn *turn)
{
	const u64 now = ktime_get_ns();
	const bool waited = READ_ONCE(turn->waited);
	const bool was_warm = turn->step == STEP_WARM;

	WRITE_ONCE(turn->waited, false);
	if (!waited)
		turn->spent_ns += now - turn->last_ns;
	turn->last_ns = now;
	if (was_warm && turn->warmup_is_timed && turn->spent_ns > turn->time_ns / 10)
		turn->warmup = 0;

	if (atomic_read(&turn->over) || turn->taken == turn->samples ||
	    (turn->taken && turn->spent_ns > turn->time_ns)) {
		turn->step = STEP_END;
	} else if (turn->warmup) {
		turn->step = STEP_WARM;
		turn->warmup--;
	} else if (waited && !was_warm && turn->stage->request->warmup) {
		/* The reader may have had this CPU and its caches. */
		turn->step = STEP_WARM;
	} else {
		turn->step = STEP_RECORD;
		turn->taken++;
	}
}

/* Going offline breaks a thread's affinity, also when the CPU is back by now. */
static bool is_pinned(struct worker *w)
{
	if (raw_smp_processor_id() == w->cpu && READ_ONCE(current->nr_cpus_allowed) == 1)
		return true;
	stop_run(w->turn, "CPU %u went offline", w->cpu);
	return false;
}

/* Returns whether to wait for the reader. With IRQs masked, this CPU's settings stand still. */
static bool look_at_cpu(struct worker *w)
{
	const struct kbench_cpu *c = this_cpu_ptr(&kbench_cpu);
	struct turn *turn = w->turn;

	if (!is_pinned(w))
		return false;
	if (READ_ONCE(turn->stage->stop))
		stop_run(turn, "interrupted");
	else if (!static_key_enabled(&turn->def->site.key))
		stop_case(turn, "its site was turned off by enable or sites");
	else if (c->filter.unselected)
		stop_run(turn, "CPU %u was taken out of cpus", w->cpu);
	else if (c->gate & KBENCH_GATE_SUMMARY && kbench_turn_needs_rows(turn->def))
		stop_case(turn, "mode=summary would lose its batch size or its argument");
	else if (!(c->gate & KBENCH_GATE_SUMMARY))
		/* A quarter is left to the other sites, which cannot wait. */
		return c->gate & KBENCH_GATE_PAUSED ||
		       c->ring_size - (c->head - READ_ONCE(c->tail)) <= c->ring_size / 4;
	return false;
}

static bool must_wait(struct worker *w)
{
	bool wait;

	local_irq_disable();
	wait = look_at_cpu(w);
	local_irq_enable();
	return wait && !atomic_read(&w->turn->over);
}

static void wait_for_room(struct worker *w)
{
	struct kbench_stage *stage = w->turn->stage;

	if (!must_wait(w))
		return;
	WRITE_ONCE(w->turn->waited, true);
	atomic_inc(&stage->waiting);
	do {
		/* A stale answer only changes how long this sleeps. */
		const bool has_reader = data_race(kbench_sample_file_open);

		if (!has_reader && !test_and_set_bit(0, &stage->warned))
			pr_info("run: waiting for room in CPU %u's buffer; read samples.csv or stream.csv, or write an empty line to run\n",
				w->cpu);
		schedule_timeout_idle(has_reader ? 1 : HZ / 20);
	} while (must_wait(w));
	atomic_dec(&stage->waiting);
}

static void evict_caches(const struct kbench_stage *stage)
{
	const char *buffer = stage->evict;
	size_t at;

	for (at = 0; at < stage->request->evict; at += L1_CACHE_BYTES) {
		READ_ONCE(buffer[at]);
		if (!(at % SZ_1M))
			cond_resched();
	}
}

/* Brings kbench's own code and data back after an eviction, as the floor has them. */
static void rehearse(struct kbench_case *def)
{
	if (def->options->unmasked) {
		struct kbench_span span;

		__kbench_span_start(&span, &def->site.source, KBENCH_KIND_UNMASKED);
		__kbench_span_stop(&span);
	} else {
		const struct kbench_masked region = __kbench_masked_start();

		if (region.token) {
			__kbench_masked_stop(region);
			kbench_masked_cancel(region.token);
		}
	}
}

/* Masked here as well, because a sample that a filter skips would mask nothing. */
static void sample_masked(struct worker *w)
{
	const u64 start = ktime_get_ns();
	unsigned long switches;

	local_irq_disable();
	switches = kbench_task_switches(current);
	w->turn->def->sample(&w->bench);
	if (switches != kbench_task_switches(current))
		fail_case(w->turn, "its body enabled IRQs or slept, so it needs .unmasked = true");
	if (irqs_disabled())
		local_irq_enable();

	if (ktime_get_ns() - start < LONG_MASKED_MS * NSEC_PER_MSEC)
		w->long_in_a_row = 0;
	else if (++w->long_in_a_row == LONG_IN_A_ROW)
		fail_case(w->turn, "it masks IRQs for over %d ms at a time; make its batch smaller or give it .unmasked = true",
			  LONG_MASKED_MS);
}

static bool prepares(struct worker *w, int (*fn)(struct kbench_run *bench), const char *what)
{
	const int err = fn ? fn(&w->bench) : 0;

	if (err)
		fail_case(w->turn, "its %s returned %d", what, err);
	return !err;
}

static void take_sample(struct worker *w)
{
	struct turn *turn = w->turn;
	const struct kbench_case_options *options = turn->def->options;
	bool ready;

	w->record = turn->step == STEP_RECORD;
	ready = prepares(w, options->before, ".before");
	if (turn->cold && w->record) {
		evict_caches(turn->stage);
		rehearse(turn->def);
	}
	/* Some may sleep in the first meeting. The second finds them all awake. */
	meet(turn, NULL);
	meet(turn, NULL);
	if (!ready)
		return;

	/* Even if the turn is over: .after may count on the body having run. */
	if (options->unmasked)
		turn->def->sample(&w->bench);
	else
		sample_masked(w);
	is_pinned(w);
	if (options->after)
		options->after(&w->bench);
	w->bench.iteration++;
}

static int work(void *data)
{
	struct worker *w = data;
	struct turn *turn = w->turn;
	const struct kbench_case_options *options = turn->def->options;
	const bool set_up = is_pinned(w) && prepares(w, options->setup, ".setup");

	meet(turn, start_clock);
	for (;;) {
		/* The last sample needs no room after it. */
		if (turn->taken < turn->samples)
			wait_for_room(w);
		/* Removing a probe waits for every task to pass such a point. */
		cond_resched_tasks_rcu_qs();
		meet(turn, choose_step);
		if (turn->step == STEP_END)
			break;
		take_sample(w);
	}
	if (set_up && options->teardown)
		options->teardown(&w->bench);

	if (atomic_dec_and_test(&turn->running))
		wake_up(&turn->finished);
	/* Staying until kthread_stop() keeps the task valid, and this code loaded. */
	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* The request comes before the case, and the time limit yields to a number that was asked for. */
static void set_limits(struct turn *turn)
{
	const struct kbench_request *request = turn->stage->request;
	const struct kbench_case_options *options = turn->def->options;
	const bool counted = request->samples != KBENCH_UNSET || options->samples;

	turn->samples = request->samples != KBENCH_UNSET ? request->samples :
			options->samples ?: DEFAULT_SAMPLES;
	turn->warmup = request->warmup != KBENCH_UNSET ? request->warmup :
		       options->warmup ?: DEFAULT_WARMUP;
	turn->warmup_is_timed = request->warmup == KBENCH_UNSET && !options->warmup;
	if (request->time_ms != KBENCH_UNSET)
		turn->time_ns = request->time_ms * NSEC_PER_MSEC;
	else
		turn->time_ns = counted ? U64_MAX : DEFAULT_TIME_MS * NSEC_PER_MSEC;
	/* So that the first warm-up sample is taken however late it is. */
	turn->step = STEP_RECORD;
}

/* Returns how many it made. None runs yet. */
static unsigned int create_threads(struct turn *turn, u64 arg)
{
	unsigned int cpu, nr = 0;

	for_each_cpu(cpu, &turn->stage->cpus) {
		struct worker *w = &turn->worker[nr];

		w->bench = (struct kbench_run){
			.arg = arg,
			.ops = turn->def->site.source.ops,
			.thread = nr,
			.threads = turn->threads,
		};
		w->turn = turn;
		w->cpu = cpu;
		w->task = kthread_create_on_node(work, w, cpu_to_node(cpu), "kbench/%u", cpu);
		if (IS_ERR(w->task)) {
			stop_run(turn, "cannot create a thread: %pe", w->task);
			break;
		}
		kthread_bind(w->task, cpu);
		nr++;
	}
	return nr;
}

void kbench_turn_take(struct kbench_stage *stage, struct kbench_case *def, u64 arg,
		      struct kbench_turn_result *result)
{
	const unsigned int threads = cpumask_weight(&stage->cpus);
	struct turn *turn = vzalloc(struct_size(turn, worker, threads));
	unsigned int created, i;

	*result = (struct kbench_turn_result){ .outcome = KBENCH_CASE_DONE };
	if (!turn) {
		result->outcome = kbench_refuse(&result->why, KBENCH_CASE_STOPPED, "no memory");
		result->ends_run = true;
		return;
	}
	turn->stage = stage;
	turn->def = def;
	turn->result = result;
	turn->threads = threads;
	turn->cold = kbench_turn_is_cold(stage->request, def);
	atomic_set(&turn->running, threads);
	init_waitqueue_head(&turn->finished);
	set_limits(turn);

	created = create_threads(turn, arg);
	if (created == threads) {
		for (i = 0; i < threads; i++)
			wake_up_process(turn->worker[i].task);
		wait_event_idle(turn->finished, !atomic_read(&turn->running));
	}
	for (i = 0; i < created; i++) {
		kthread_stop(turn->worker[i].task);
		result->samples += turn->worker[i].samples;
	}
	vfree(turn);
}
