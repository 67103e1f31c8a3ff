/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kbench

#ifndef KBENCH_SAMPLE_DEFINED
#define KBENCH_SAMPLE_DEFINED

#include <linux/types.h>

/**
 * struct kbench_sample - the argument of the kbench:sample tracepoint
 * @site: as in samples.csv, like most of the following
 * @module: the site's module
 * @timestamp: the start, in CLOCK_MONOTONIC nanoseconds
 * @latency: nanoseconds
 * @custom: the tag, if @tagged
 * @counter: in column order; a value means something only if its bit is in @measured
 * @ops: operations in the sample
 * @flags: of enum kbench_flag
 * @measured: a bit for each column
 * @tagged: whether there is a tag
 */
struct kbench_sample {
	const char *site;
	const char *module;
	u64 timestamp;
	u64 latency;
	u64 custom;
	u64 counter[8];
	u32 ops;
	u16 flags;
	u8 measured;
	bool tagged;
};

#endif /* KBENCH_SAMPLE_DEFINED */

#if !defined(KBENCH_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KBENCH_TRACE_H

#include <linux/tracepoint.h>

#include "compat.h"

/* The counters are separate fields, because filters cannot index an array. */
TRACE_EVENT(sample,
	TP_PROTO(const struct kbench_sample *sample),
	TP_ARGS(sample),

	TP_STRUCT__entry(
		__field(u64, timestamp)
		__field(u64, latency)
		__field(u64, custom)
		__field(u64, counter0)
		__field(u64, counter1)
		__field(u64, counter2)
		__field(u64, counter3)
		__field(u64, counter4)
		__field(u64, counter5)
		__field(u64, counter6)
		__field(u64, counter7)
		__field(u32, ops)
		__field(u16, flags)
		__field(u8, measured)
		__field(u8, tagged)
		__string(site, sample->site)
		__string(module, sample->module)
	),

	TP_fast_assign(
		__entry->timestamp = sample->timestamp;
		__entry->latency = sample->latency;
		__entry->custom = sample->custom;
		__entry->counter0 = sample->counter[0];
		__entry->counter1 = sample->counter[1];
		__entry->counter2 = sample->counter[2];
		__entry->counter3 = sample->counter[3];
		__entry->counter4 = sample->counter[4];
		__entry->counter5 = sample->counter[5];
		__entry->counter6 = sample->counter[6];
		__entry->counter7 = sample->counter[7];
		__entry->ops = sample->ops;
		__entry->flags = sample->flags;
		__entry->measured = sample->measured;
		__entry->tagged = sample->tagged;
		kbench_assign_str(site, sample->site);
		kbench_assign_str(module, sample->module);
	),

	TP_printk("site=%s module=%s timestamp=%llu latency=%llu custom=%llu tagged=%u ops=%u flags=0x%x measured=0x%x counters=%llu,%llu,%llu,%llu,%llu,%llu,%llu,%llu",
		  __get_str(site), __get_str(module), __entry->timestamp, __entry->latency,
		  __entry->custom, __entry->tagged, __entry->ops, __entry->flags, __entry->measured,
		  __entry->counter0, __entry->counter1, __entry->counter2, __entry->counter3,
		  __entry->counter4, __entry->counter5, __entry->counter6, __entry->counter7)
);

#endif /* KBENCH_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
