/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kbench

#if !defined(KBENCH_LTTNG_PROVIDER_H) || defined(TRACE_HEADER_MULTI_READ)
#define KBENCH_LTTNG_PROVIDER_H

#include <lttng/tracepoint-event.h>

/* The fields of ../trace.h under the same names, so that one filter suits every tracer. */
LTTNG_TRACEPOINT_EVENT_MAP(sample, kbench_sample,
			   TP_PROTO(const struct kbench_sample *sample),
			   TP_ARGS(sample),
			   TP_FIELDS(ctf_string(site, sample->site)
				     ctf_string(module, sample->module)
				     ctf_integer(u64, timestamp, sample->timestamp)
				     ctf_integer(u64, latency, sample->latency)
				     ctf_integer(u64, custom, sample->custom)
				     ctf_integer(u8, tagged, sample->tagged)
				     ctf_integer(u32, ops, sample->ops)
				     ctf_integer_hex(u16, flags, sample->flags)
				     ctf_integer_hex(u8, measured, sample->measured)
				     ctf_integer(u64, counter0, sample->counter[0])
				     ctf_integer(u64, counter1, sample->counter[1])
				     ctf_integer(u64, counter2, sample->counter[2])
				     ctf_integer(u64, counter3, sample->counter[3])
				     ctf_integer(u64, counter4, sample->counter[4])
				     ctf_integer(u64, counter5, sample->counter[5])
				     ctf_integer(u64, counter6, sample->counter[6])
				     ctf_integer(u64, counter7, sample->counter[7])))

#endif /* KBENCH_LTTNG_PROVIDER_H */

#include <lttng/define_trace.h>
