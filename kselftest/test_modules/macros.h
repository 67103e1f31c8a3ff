/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every macro in use, built once as kbench_macros and once, with KBENCH_DISABLE,
 * as kbench_disabled. Write "SCENARIO [NUMBER]" to the parameter "run".
 */
#include <measure.h>

#include "test_module.h"

#define TAG_TURNS 50000

static unsigned int evaluated;
module_param(evaluated, uint, 0644);
MODULE_PARM_DESC(evaluated, "Tags evaluated");

static bool irqs_off;
module_param(irqs_off, bool, 0444);
MODULE_PARM_DESC(irqs_off, "Whether the last body that looked had IRQs masked");

static noinline u64 counted(u64 tag)
{
	evaluated++;
	return tag;
}

static noinline u64 slow_tag(unsigned long turns)
{
	test_spin(turns);
	return turns;
}

/* One sample from each form, tagged 1 to 6. */
static int all_forms(unsigned long arg)
{
	struct kbench_span state;

	{
		BENCH_BEGIN(pair);
		BENCH_END(pair, counted(1));
	}
	{
		BENCH_SCOPE(scope);
		BENCH_TAG(scope, counted(2));
	}
	{
		BENCH_BEGIN_UNMASKED(open_pair);
		BENCH_END_UNMASKED(open_pair, counted(3));
	}
	{
		BENCH_SCOPE_UNMASKED(open_scope);
		BENCH_TAG(open_scope, counted(4));
	}
	BENCH_SPAN_BEGIN(span, &state);
	BENCH_SPAN_END(span, &state, counted(5));
	{
		BENCH_PREAMBULE;
		BENCH_GET_TS1;
		BENCH_GET_TS2;
		BENCH_APPEND(counted(6));
	}
	return 0;
}

static int late_tag(unsigned long turns)
{
	BENCH_BEGIN(late_tag);
	BENCH_END(late_tag, slow_tag(turns));
	return 0;
}

static int wide_tag(unsigned long arg)
{
	BENCH_BEGIN(wide_tag);
	BENCH_END(wide_tag, U64_MAX);
	return 0;
}

static int untagged(unsigned long arg)
{
	{
		BENCH_SCOPE(untagged);
	}
	{
		BENCH_SCOPE_UNMASKED(open_untagged);
	}
	return 0;
}

/* The tag says how the block is left. A scope that outlasted it would count the spins. */
static noinline int leave_masked(unsigned long how)
{
	do {
		BENCH_SCOPE(leave);
		BENCH_TAG(leave, 99);
		BENCH_TAG(leave, how);
		if (how == 1)
			return 0;
		if (how == 2)
			break;
		if (how == 3)
			goto out;
		test_spin(1);
	} while (0);
	test_spin(TAG_TURNS);
out:
	test_spin(TAG_TURNS);
	return 0;
}

static noinline int leave_unmasked(unsigned long how)
{
	do {
		BENCH_SCOPE_UNMASKED(open_leave);
		BENCH_TAG(open_leave, how);
		if (how == 1)
			return 0;
		if (how == 2)
			break;
		if (how == 3)
			goto out;
		test_spin(1);
	} while (0);
	test_spin(TAG_TURNS);
out:
	test_spin(TAG_TURNS);
	return 0;
}

static int exits(unsigned long arg)
{
	unsigned long how;

	for (how = 0; how < 4; how++)
		if (leave_masked(how) || irqs_disabled() || leave_unmasked(how))
			return -EIO;
	return 0;
}

static int masking(unsigned long arg)
{
	BENCH_BEGIN(masking);
	irqs_off = irqs_disabled();
	BENCH_END(masking, 0);
	return 0;
}

static int no_masking(unsigned long arg)
{
	BENCH_BEGIN_UNMASKED(no_masking);
	irqs_off = irqs_disabled();
	BENCH_END_UNMASKED(no_masking, 0);
	return 0;
}

static int already_masked(unsigned long arg)
{
	unsigned long flags;

	local_irq_save(flags);
	masking(0);
	no_masking(0);
	irqs_off = irqs_disabled();
	local_irq_restore(flags);
	return 0;
}

static noinline int nest(unsigned long depth)
{
	BENCH_BEGIN(nest);
	test_spin(1000);
	if (depth > 1)
		nest(depth - 1);
	BENCH_END(nest, depth);
	return 0;
}

static int nest_mixed(unsigned long arg)
{
	BENCH_BEGIN_UNMASKED(outer);
	BENCH_BEGIN(middle);
	BENCH_BEGIN_UNMASKED(inner);
	test_spin(1000);
	BENCH_END_UNMASKED(inner, 1);
	BENCH_END(middle, 2);
	BENCH_END_UNMASKED(outer, 3);
	return 0;
}

static int two_places(unsigned long arg)
{
	{
		BENCH_BEGIN(shared);
		BENCH_END(shared, 1);
	}
	{
		BENCH_BEGIN(shared);
		BENCH_END(shared, 2);
	}
	return 0;
}

static __always_inline u64 mix(u64 x)
{
	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

/* The same arithmetic: deleted, folded into a constant, and really done. */
static int optimiser(unsigned long arg)
{
	{
		BENCH_BEGIN(deleted);
		mix(mix(BENCH_OPAQUE(42)));
		BENCH_END(deleted, 0);
	}
	{
		BENCH_BEGIN(folded);
		BENCH_KEEP(mix(mix(42)));
		BENCH_END(folded, 0);
	}
	{
		BENCH_BEGIN(computed);
		BENCH_KEEP(mix(mix(BENCH_OPAQUE(42))));
		BENCH_END(computed, BENCH_OPAQUE(42));
	}
	return 0;
}

/* As latency-tracker's call sites do, it jumps to the stop if @skip. */
static int legacy(unsigned long skip)
{
	int ret = 0;

	BENCH_PREAMBULE;
	irqs_off = irqs_disabled();
	BENCH_GET_TS1;
	if (skip)
		goto end;
	test_spin(1000);
end:
	BENCH_GET_TS2;
	test_spin(TAG_TURNS);
	BENCH_APPEND(skip);
	return ret;
}

/* Bit 0 starts, then bit 1 stops, then bit 2 starts. */
static int legacy_steps(unsigned long steps)
{
	BENCH_PREAMBULE;
	if (steps & 1)
		BENCH_GET_TS1;
	if (steps & 2)
		BENCH_GET_TS2;
	if (steps & 4)
		BENCH_GET_TS1;
	BENCH_APPEND(steps);
	return 0;
}

static int legacy_setup(unsigned long arg)
{
	const int err = alloc_measurements();

	output_measurements();
	free_measurements();
	return err;
}

static int run(char *text)
{
	static const struct test_scenario scenarios[] = {
		TEST_SCENARIO(all_forms), TEST_SCENARIO(late_tag), TEST_SCENARIO(wide_tag),
		TEST_SCENARIO(untagged), TEST_SCENARIO(exits), TEST_SCENARIO(masking),
		TEST_SCENARIO(no_masking), TEST_SCENARIO(already_masked), TEST_SCENARIO(nest),
		TEST_SCENARIO(nest_mixed), TEST_SCENARIO(two_places), TEST_SCENARIO(optimiser),
		TEST_SCENARIO(legacy), TEST_SCENARIO(legacy_steps), TEST_SCENARIO(legacy_setup),
		{}
	};
	const int err = test_dispatch(scenarios, text);

	if (!irqs_disabled())
		return err;
	local_irq_enable();
	return -EIO;
}

TEST_RUN_PARAM(run, "SCENARIO [NUMBER]: run it");

/* Sites must work from a module's first instruction to its last. */
static int __init macros_init(void)
{
	BENCH_BEGIN(at_init);
	BENCH_END(at_init, 0);
	return 0;
}

static void __exit macros_exit(void)
{
	BENCH_BEGIN(at_exit);
	BENCH_END(at_exit, 0);
}

module_init(macros_init);
module_exit(macros_exit);
