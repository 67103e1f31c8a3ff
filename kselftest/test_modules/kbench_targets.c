// SPDX-License-Identifier: GPL-2.0-only
/* Functions to probe, in a module that knows nothing of kbench. Write "SCENARIO NUMBER" to "run". */
#include <linux/kprobes.h>

#include "test_module.h"

static __probed unsigned long kbench_target_leaf(unsigned long value)
{
	barrier();
	return value;
}

static __probed unsigned long kbench_target_recurse(unsigned long depth)
{
	test_spin(1000);
	if (depth > 1)
		kbench_target_recurse(depth - 1);
	barrier();
	return depth;
}

static __always_inline void kbench_target_inlined(void)
{
	barrier();
}

static __probed void kbench_target_forbidden(void)
{
	kbench_target_inlined();
}
NOKPROBE_SYMBOL(kbench_target_forbidden);

static __probed void kbench_target_bait(void)
{
	barrier();
}

static int leaf(unsigned long count)
{
	unsigned long i;

	kbench_target_forbidden();
	for (i = 0; i < count; i++)
		kbench_target_leaf(i);
	return 0;
}

static int recurse(unsigned long depth)
{
	if (depth > 100)
		return -ERANGE;
	kbench_target_recurse(depth);
	return 0;
}

static int call_leaf(struct kprobe *probe, struct pt_regs *regs)
{
	kbench_target_leaf(0);
	return 0;
}

/* No probe fires inside another one's handler. */
static int hidden(unsigned long count)
{
	struct kprobe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);
	int err;

	if (!probe)
		return -ENOMEM;
	probe->symbol_name = "kbench_target_bait";
	probe->pre_handler = call_leaf;
	err = register_kprobe(probe);
	if (!err) {
		while (count--)
			kbench_target_bait();
		unregister_kprobe(probe);
	}
	kfree(probe);
	return err;
}

static int run(char *text)
{
	static const struct test_scenario scenarios[] = {
		TEST_SCENARIO(leaf), TEST_SCENARIO(recurse), TEST_SCENARIO(hidden), {}
	};

	return test_dispatch(scenarios, text);
}

TEST_RUN_PARAM(run, "SCENARIO NUMBER: run it");

MODULE_DESCRIPTION("kbench test: functions to probe");
MODULE_LICENSE("GPL");
