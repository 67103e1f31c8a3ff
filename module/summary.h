/* SPDX-License-Identifier: GPL-2.0-only */
/* mode=summary: for each site and CPU, sums, extremes and a histogram instead of rows. */
#ifndef KBENCH_SUMMARY_H
#define KBENCH_SUMMARY_H

#include <linux/bitops.h>

#include "percpu.h"

struct kbench_settings;
struct kbench_why;

/*
 * 32 buckets to a power of two, so a bucket's middle is within 1.6% of all in
 * it. They reach 2^42 ns, 73 minutes, and the last takes whatever is beyond.
 */
#define KBENCH_BUCKET_BITS	5
#define KBENCH_BUCKETS		((42 - KBENCH_BUCKET_BITS + 1) << KBENCH_BUCKET_BITS)

/* The minimum starts at U64_MAX. */
struct kbench_moments {
	u64 min, max, sum;
};

struct kbench_summary {
	struct kbench_moments latency;
	/*
	 * The fastest path has no time to look columns up, or to count for each.
	 * Its samples wait here until the slots change or the summary is read.
	 */
	u64 slot_samples;
	struct kbench_moments slot[KBENCH_MAX_EVENTS];

	u64 samples;
	u64 column_samples[KBENCH_MAX_EVENTS];
	struct kbench_moments column[KBENCH_MAX_EVENTS];
	u64 bucket[KBENCH_BUCKETS];
};

static __always_inline unsigned long kbench_bucket_of(u64 ns)
{
	const unsigned long shift = __fls(ns | BIT(KBENCH_BUCKET_BITS)) - KBENCH_BUCKET_BITS;

	return min_t(unsigned long, (shift << KBENCH_BUCKET_BITS) + (ns >> shift),
		     KBENCH_BUCKETS - 1);
}

/* The least value in @bucket. */
static inline u64 kbench_bucket_start(unsigned int bucket)
{
	const unsigned int shift = max(bucket >> KBENCH_BUCKET_BITS, 1U) - 1;

	return (u64)(bucket - (shift << KBENCH_BUCKET_BITS)) << shift;
}

/* Junk above @mask makes a value look like a new maximum, so only that case has to mask. */
static __always_inline void kbench_moments_add(struct kbench_moments *m, u64 value, u64 mask)
{
	if (unlikely(value > m->max)) {
		value &= mask;
		m->max = max(m->max, value);
	}
	/* WRITE_ONCE keeps this a branch that is all but never taken, not a store. */
	if (unlikely(value < m->min))
		WRITE_ONCE(m->min, value);
	m->sum += value;
}

static __always_inline void kbench_summary_add_latency(struct kbench_cpu *c,
						       struct kbench_summary *summary, u64 ns)
{
	kbench_moments_add(&summary->latency, ns, U64_MAX);
	summary->bucket[kbench_bucket_of(ns)]++;
	WRITE_ONCE(c->counts.summarised, c->counts.summarised + 1);
}

bool kbench_summary_add_row(struct kbench_cpu *c, const struct kbench_row *row);

/* These two are for kbench_cpu_call(). */
void kbench_summary_settle(struct kbench_cpu *c);
void kbench_summary_clear(struct kbench_cpu *c);

/* The rest are called under kbench_lock. */
int kbench_summary_allocate(const struct kbench_settings *settings, unsigned int nr_sites,
			    struct kbench_why *why);
bool kbench_summary_copy(unsigned int cpu, unsigned int site, struct kbench_summary *to);
u64 kbench_summary_samples(void);
void kbench_summary_free(void);

#endif /* KBENCH_SUMMARY_H */
