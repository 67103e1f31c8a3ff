// SPDX-License-Identifier: GPL-2.0-only
/*
 * What does an LTTng event cost? This module has a tracepoint with one integer,
 * and its provider. Writing "off", "on" or "contexts" to the parameter "run"
 * measures the tracepoint under that site name; ./run sets LTTng up to match.
 */
#include <kbench.h>
#include <linux/module.h>
#include <lttng/tracer.h>

#define LTTNG_INSTRUMENTATION
#define LTTNG_PACKAGE_BUILD
#define CREATE_TRACE_POINTS
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE event_cost
#include "event_cost.h"

DEFINE_TRACE(example_event, PARAMS(unsigned int turn), PARAMS(turn));

#define TURNS 1000

#define MEASURE(site) do {				\
	unsigned int turn;				\
							\
	for (turn = 0; turn < TURNS; turn++) {		\
		BENCH_BEGIN(site);			\
		trace_example_event(turn);		\
		BENCH_END(site, turn);			\
	}						\
} while (0)

static int run_set(const char *name, const struct kernel_param *kp)
{
	if (sysfs_streq(name, "off"))
		MEASURE(off);
	else if (sysfs_streq(name, "on"))
		MEASURE(on);
	else if (sysfs_streq(name, "contexts"))
		MEASURE(contexts);
	else
		return -EINVAL;
	return 0;
}

static const struct kernel_param_ops run_ops = { .set = run_set };
module_param_cb(run, &run_ops, NULL, 0200);
MODULE_PARM_DESC(run, "The site under which to measure: off, on or contexts");

MODULE_DESCRIPTION("kbench example: the cost of an LTTng event");
MODULE_LICENSE("GPL");
