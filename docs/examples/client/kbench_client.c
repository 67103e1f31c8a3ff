// SPDX-License-Identifier: GPL-2.0-only
/* A complete client: when loaded, it measures jhash() on two sizes of input. */
#include <kbench.h>
#include <linux/jhash.h>
#include <linux/module.h>
#include <linux/sched.h>

static unsigned int rounds = 100;
module_param(rounds, uint, 0444);
MODULE_PARM_DESC(rounds, "Samples to take of each size");

static u8 input[1024];

static void measure(u32 bytes)
{
	BENCH_BEGIN(jhash);
	BENCH_KEEP(jhash(BENCH_OPAQUE(input), bytes, 0));
	BENCH_END(jhash, bytes);
}

static int __init client_init(void)
{
	unsigned int i;

	for (i = 0; i < rounds; i++) {
		measure(64);
		measure(sizeof(input));
		cond_resched();
	}
	return 0;
}

/* Without this the module could not be unloaded. Its samples outlive it. */
static void __exit client_exit(void)
{
}

module_init(client_init);
module_exit(client_exit);

MODULE_DESCRIPTION("An example of a kbench client");
MODULE_LICENSE("GPL");
