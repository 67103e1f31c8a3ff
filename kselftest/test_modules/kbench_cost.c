// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an empty region costs its caller:
 *
 *	echo KIND > /sys/module/kbench_cost/parameters/run
 *	cat /sys/module/kbench_cost/parameters/cost
 *
 * KIND is masked, unmasked, span, or call, which calls kbench_cost_target() for
 * a probe to measure. The cost is in nanoseconds beyond an empty loop, and so in
 * instructions where the emulator counts them. Each run makes 1024 samples.
 */
#include <kbench.h>
#include <linux/ktime.h>

#include "test_module.h"

/* Short loops, so that some run between two timer interrupts. */
#define TURNS	128
#define TRIES	8

static unsigned long cost;
module_param(cost, ulong, 0400);
MODULE_PARM_DESC(cost, "Nanoseconds a sample, from the last run");

/* Counting down, so that every loop has the same two instructions of its own. */
#define DEFINE_LOOP(name, body)					\
	static noinline void name##_loop(void)			\
	{							\
		unsigned long i = TURNS;			\
								\
		do {						\
			body;					\
			barrier();				\
		} while (--i);					\
	}

static __probed void kbench_cost_target(void)
{
	barrier();
}

static struct kbench_span state;

DEFINE_LOOP(empty, barrier())
DEFINE_LOOP(masked, BENCH_BEGIN(masked); BENCH_END(masked, i))
DEFINE_LOOP(unmasked, BENCH_BEGIN_UNMASKED(unmasked); BENCH_END_UNMASKED(unmasked, i))
DEFINE_LOOP(span, BENCH_SPAN_BEGIN(span, &state); BENCH_SPAN_END(span, &state, i))
DEFINE_LOOP(call, kbench_cost_target())

static u64 fastest(void (*loop)(void))
{
	u64 best = U64_MAX, start;
	unsigned int try;

	for (try = 0; try < TRIES; try++) {
		start = ktime_get_ns();
		loop();
		best = min(best, ktime_get_ns() - start);
	}
	return best;
}

static int run(char *kind)
{
	static const struct {
		const char *name;
		void (*loop)(void);
	} kinds[] = {
		{ "masked", masked_loop }, { "unmasked", unmasked_loop },
		{ "span", span_loop }, { "call", call_loop },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!strcmp(kind, kinds[i].name)) {
			const s64 more = fastest(kinds[i].loop) - fastest(empty_loop);

			cost = DIV_ROUND_CLOSEST(max_t(s64, more, 0), TURNS);
			return 0;
		}
	}
	return -EINVAL;
}
TEST_RUN_PARAM(run, "The kind of region to time");

MODULE_DESCRIPTION("kbench selftest: the cost of a sample");
MODULE_LICENSE("GPL");
