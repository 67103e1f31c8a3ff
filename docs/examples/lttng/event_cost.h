/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM example

#if !defined(EVENT_COST_H) || defined(TRACE_HEADER_MULTI_READ)
#define EVENT_COST_H

#include <lttng/tracepoint-event.h>

LTTNG_TRACEPOINT_EVENT(example_event,
		       TP_PROTO(unsigned int turn),
		       TP_ARGS(turn),
		       TP_FIELDS(ctf_integer(unsigned int, turn, turn)))

#endif /* EVENT_COST_H */

#include <lttng/define_trace.h>
