// SPDX-License-Identifier: GPL-2.0-only
/* Measures kmalloc(), a spinlock and memcpy() as it loads. A sample's tag is its size in bytes. */
#include <kbench.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#define ROUNDS		1000
#define LARGEST		SZ_16K

static DEFINE_RAW_SPINLOCK(demo_lock);

static void measure_kmalloc(size_t size)
{
	void *object;

	/* A masked region must not sleep, hence GFP_ATOMIC. */
	BENCH_BEGIN(kmalloc);
	object = kmalloc(size, GFP_ATOMIC);
	BENCH_END(kmalloc, size);

	BENCH_KEEP(object);
	kfree(object);
}

static void measure_spinlock(void)
{
	BENCH_SCOPE(spinlock);

	raw_spin_lock(&demo_lock);
	raw_spin_unlock(&demo_lock);
}

static void measure_memcpy(void *to, const void *from, size_t size)
{
	/* With a known size, the compiler would copy inline. */
	BENCH_OPAQUE(size);

	BENCH_BEGIN(memcpy);
	memcpy(to, from, size);
	BENCH_KEEP(to);
	BENCH_END(memcpy, size);
}

static int __init demo_init(void)
{
	char *buffer = kzalloc(2 * LARGEST, GFP_KERNEL);
	size_t size;
	int round;

	if (!buffer)
		return -ENOMEM;

	for (round = 0; round < ROUNDS; round++) {
		measure_kmalloc(64);
		measure_spinlock();
		for (size = 64; size <= LARGEST; size *= 16)
			measure_memcpy(buffer, buffer + LARGEST, size);
	}
	kfree(buffer);
	return 0;
}
module_init(demo_init);

static void __exit demo_exit(void)
{
}
module_exit(demo_exit);

MODULE_DESCRIPTION("kbench demo");
MODULE_LICENSE("GPL");
