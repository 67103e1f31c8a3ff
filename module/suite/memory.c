// SPDX-License-Identifier: GPL-2.0-only
/* Allocating, filling and walking memory. Each thread has its own, in bench->data. */
#include <kbench.h>
#include <linux/gfp.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>

/* Unmasked, as GFP_KERNEL may sleep, and on PREEMPT_RT so may any allocation. */
BENCH_CASE_BATCH(kmalloc_free, 16, BENCH_ARGS(64, 512, 4096), .unmasked = true)
{
	void *object = kmalloc(bench->arg, GFP_KERNEL);

	BENCH_KEEP(object);
	if (unlikely(!object))
		BENCH_FAIL(bench, "no memory");
	kfree(object);
}

/* The argument is the order. */
BENCH_CASE_BATCH(alloc_pages_free, 8, BENCH_ARGS(0, 3), .unmasked = true)
{
	struct page *page = alloc_pages(GFP_KERNEL, bench->arg);

	if (likely(page))
		__free_pages(page, bench->arg);
	else
		BENCH_FAIL(bench, "no memory");
}

static int allocate(struct kbench_run *bench, size_t size)
{
	/* A benchmark is no reason to push anything else out of memory. */
	if (size / PAGE_SIZE * bench->threads < si_mem_available() / 2)
		bench->data = kvzalloc(size, GFP_KERNEL | __GFP_NOWARN);
	return bench->data ? 0 : BENCH_SKIP(bench, "too little memory is free");
}

static void release(struct kbench_run *bench)
{
	kvfree(bench->data);
}

static int one_buffer(struct kbench_run *bench)
{
	return allocate(bench, bench->arg);
}

static int two_buffers(struct kbench_run *bench)
{
	return allocate(bench, 2 * bench->arg);
}

#define SIZES BENCH_ARGS(16, 64, 256, SZ_1K, SZ_4K, SZ_16K, SZ_64K, SZ_256K)

/* The compiler does not know the size, so these are the kernel's own functions. */
BENCH_CASE_BATCH(memcpy, 8, SIZES, .bytes = BENCH_BYTES_ARG,
		 .setup = two_buffers, .teardown = release)
{
	memcpy(bench->data, bench->data + bench->arg, bench->arg);
}

BENCH_CASE_BATCH(memset, 8, SIZES, .bytes = BENCH_BYTES_ARG,
		 .setup = one_buffer, .teardown = release)
{
	memset(bench->data, 0x5a, bench->arg);
}

/* The first line also says where the walk stands between samples. */
struct line {
	struct line *next;
	struct line *cursor;
} ____cacheline_aligned;

/* One cycle through all lines, in an order that no prefetcher can guess (Sattolo's shuffle). */
static int link_lines(struct kbench_run *bench)
{
	const u32 nr = bench->arg / sizeof(struct line);
	const int err = one_buffer(bench);
	struct line *lines = bench->data, *at = lines;
	u32 i;

	if (err)
		return err;
	for (i = 0; i < nr; i++) {
		const u32 other = i ? reciprocal_scale(get_random_u32(), i) : 0;

		lines[i].next = &lines[i];
		swap(lines[i].next, lines[other].next);
		if (!(i % SZ_4K))
			cond_resched();
	}
	/* One lap leaves the caches as they will be in any later one. */
	for (i = 0; i < nr; i++) {
		at = READ_ONCE(at->next);
		if (!(i % SZ_4K))
			cond_resched();
	}
	lines->cursor = lines;
	return 0;
}

#define HOPS 256

/*
 * An operation is one load that depends on the last; the argument is the working
 * set in bytes. Each sample goes on where the last ended, or a short walk would
 * fit into any cache.
 *
 * Copies of a body can share the pointer only through memory, which would add
 * a store and a load to each hop. So the first copy makes all the hops. Its
 * loop shows in the instructions, but runs while the CPU waits for the loads.
 */
BENCH_CASE_BATCH(pointer_chase, HOPS, BENCH_POWERS(SZ_4K, SZ_64M),
		 .setup = link_lines, .teardown = release)
{
	struct line *lines = bench->data, *at;
	unsigned int hop;

	if (bench_op)
		return;
	at = lines->cursor;
	for (hop = 0; hop < HOPS; hop++)
		at = at->next;
	lines->cursor = at;
}
