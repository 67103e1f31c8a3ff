// SPDX-License-Identifier: GPL-2.0-only
/* The old side of a comparison; kbench_version2.c is the new one. */
#include <kbench.h>
#include <linux/stringify.h>

#ifndef LENGTH
#define LENGTH 100
#endif

BENCH_CASE_BATCH(changed, 16)
{
	asm volatile(".rept " __stringify(LENGTH) "; nop; .endr");
}

BENCH_CASE_BATCH(unchanged, 16)
{
	asm volatile(".rept 100; nop; .endr");
}

MODULE_DESCRIPTION("kbench test: one version of two cases");
MODULE_LICENSE("GPL");
