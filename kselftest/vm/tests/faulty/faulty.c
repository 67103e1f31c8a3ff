// SPDX-License-Identifier: GPL-2.0-only
/* Misbehaves as it loads, for the tests of the harness. */
#include <linux/module.h>

static bool oops;
module_param(oops, bool, 0);
MODULE_PARM_DESC(oops, "Write through a null pointer, and do not just warn");

static int *nowhere;

static int __init faulty_init(void)
{
	if (oops)
		WRITE_ONCE(*READ_ONCE(nowhere), 1);
	WARN_ON(1);
	return 0;
}
module_init(faulty_init);

MODULE_DESCRIPTION("A module that warns or oopses");
MODULE_LICENSE("GPL");
