// SPDX-License-Identifier: GPL-2.0-only
/* Reading the time. BENCH_KEEP() stands for the use that a caller would make of it. */
#include <kbench.h>
#include <linux/sched/clock.h>
#include <linux/timekeeping.h>
#include <linux/timex.h>

BENCH_CASE_BATCH(ktime_get, 32)
{
	BENCH_KEEP(ktime_get());
}

BENCH_CASE_BATCH(ktime_get_mono_fast_ns, 32)
{
	BENCH_KEEP(ktime_get_mono_fast_ns());
}

BENCH_CASE_BATCH(ktime_get_coarse, 32)
{
	BENCH_KEEP(ktime_get_coarse());
}

BENCH_CASE_BATCH(local_clock, 32)
{
	BENCH_KEEP(local_clock());
}

BENCH_CASE_BATCH(get_cycles, 32)
{
	BENCH_KEEP(get_cycles());
}
