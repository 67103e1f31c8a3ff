// SPDX-License-Identifier: GPL-2.0-only
/* Benchmark cases of known length, and some that go wrong. */
#include <kbench.h>

#include "test_module.h"

#define NOPS(n) ({ asm volatile(".rept " #n "; nop; .endr"); })

BENCH_CASE(k7)
{
	NOPS(7);
}

BENCH_CASE(k0)
{
	NOPS(0);
}

BENCH_CASE_BATCH(k1_x1024, 1024)
{
	NOPS(1);
}

BENCH_CASE_BATCH(k7_x64, 64, .bytes = 14)
{
	NOPS(7);
}

BENCH_CASE_BATCH(k7_x100, 100)
{
	NOPS(7);
}

BENCH_CASE(k7_unmasked, .unmasked = true)
{
	NOPS(7);
}

BENCH_CASE_BATCH(k7_x64_unmasked, 64, .unmasked = true)
{
	NOPS(7);
}

BENCH_CASE_BATCH(base, 16)
{
	NOPS(100);
}

BENCH_CASE_BATCH(twin, 16)
{
	NOPS(100);
}

BENCH_CASE_BATCH(longer, 16)
{
	NOPS(103);
}

/* A quarter of an instruction. */
BENCH_CASE_BATCH(quarter, 64)
{
	if (!(bench_op % 4))
		NOPS(1);
}

BENCH_CASE(listed, BENCH_ARGS(0, 50, 7), .bytes = BENCH_BYTES_ARG)
{
	test_spin(bench->arg);
}

BENCH_CASE(powers, BENCH_POWERS(4, 100), .samples = 3, .warmup = 1)
{
	test_spin(bench->arg);
}

/* Each step appends its letter: in capitals if IRQs are masked. */
static char steps[256];
module_param_string(steps, steps, sizeof(steps), 0644);
MODULE_PARM_DESC(steps, "The steps that have run");

/* The step with this letter fails in its second iteration, or at once if it has only one. */
static char fail[4];
module_param_string(fail, fail, sizeof(fail), 0644);
MODULE_PARM_DESC(fail, "s, b, x (the body), a or t; e for an errno from the set-up");

static int note_step(struct kbench_run *bench, char letter)
{
	const size_t len = strlen(steps);

	if (len < sizeof(steps) - 1) {
		steps[len] = irqs_disabled() ? letter - 'a' + 'A' : letter;
		steps[len + 1] = '\0';
	}
	if (letter != 'x')
		test_sleep();
	if (fail[0] == 'e')
		return -ENOMEM;
	if (fail[0] == letter && (bench->iteration || letter == 's'))
		return BENCH_FAIL(bench, "step %c, as asked\n", letter);
	return 0;
}

static int step_setup(struct kbench_run *bench)
{
	steps[0] = '\0';
	return note_step(bench, 's');
}

static int step_before(struct kbench_run *bench)
{
	return note_step(bench, 'b');
}

static void step_after(struct kbench_run *bench)
{
	note_step(bench, 'a');
}

static void step_teardown(struct kbench_run *bench)
{
	note_step(bench, 't');
}

BENCH_CASE(stepper, .setup = step_setup, .before = step_before, .after = step_after,
	   .teardown = step_teardown)
{
	note_step(bench, 'x');
}

static int busy_hook(struct kbench_run *bench)
{
	test_spin(10000);
	test_sleep();
	return 0;
}

BENCH_CASE(k7_hooked, .setup = busy_hook, .before = busy_hook)
{
	NOPS(7);
}

static int skip_odd(struct kbench_run *bench)
{
	return bench->arg % 2 ? BENCH_SKIP(bench, "odd") : 0;
}

BENCH_CASE(some_skipped, BENCH_ARGS(1, 2), .setup = skip_odd)
{
	NOPS(1);
}

BENCH_CASE(all_skipped, BENCH_ARGS(1, 3), .setup = skip_odd)
{
	NOPS(1);
}

BENCH_CASE(sleeper, .unmasked = true)
{
	usleep_range(20000, 21000);
}

BENCH_CASE(enables_irqs)
{
	local_irq_enable();
}

BENCH_CASE(too_long)
{
	/* Not mdelay(), which an emulated CPU may have calibrated wrongly. */
	const u64 end = ktime_get_ns() + 120 * NSEC_PER_MSEC;

	while (ktime_get_ns() < end)
		cpu_relax();
}

BENCH_CASE(chilly, .cold = true)
{
	NOPS(7);
}

/* Fails unless every thread has set up, and all are in the same iteration. */
static atomic_t present, arrivals;

static int join(struct kbench_run *bench)
{
	if (bench->thread)
		msleep(20);
	else
		atomic_set(&arrivals, 0);
	atomic_inc(&present);
	return 0;
}

static int lag(struct kbench_run *bench)
{
	if (bench->iteration % bench->threads == bench->thread)
		test_sleep();
	atomic_inc(&arrivals);
	return 0;
}

static void leave(struct kbench_run *bench)
{
	atomic_dec(&present);
}

BENCH_CASE(together, .contended = true, .setup = join, .before = lag, .teardown = leave)
{
	if (atomic_read(&present) != bench->threads ||
	    atomic_read(&arrivals) != (bench->iteration + 1) * bench->threads)
		BENCH_FAIL(bench, "thread %u ran alone", bench->thread);
}

MODULE_DESCRIPTION("kbench test: benchmark cases");
MODULE_LICENSE("GPL");
