/* SPDX-License-Identifier: GPL-2.0-only */
/* Two events of a client's own, which add a chosen amount to their counters. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM kbench_torture

#if !defined(KBENCH_TORTURE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define KBENCH_TORTURE_TRACE_H

#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(torture_amount,
		    TP_PROTO(unsigned int amount),
		    TP_ARGS(__perf_count(amount)),
		    TP_STRUCT__entry(__field(unsigned int, amount)),
		    TP_fast_assign(__entry->amount = amount;),
		    TP_printk("amount=%u", __entry->amount)
);

DEFINE_EVENT(torture_amount, torture_marks, TP_PROTO(unsigned int amount), TP_ARGS(amount));
DEFINE_EVENT(torture_amount, torture_triple, TP_PROTO(unsigned int amount), TP_ARGS(amount));

#endif /* KBENCH_TORTURE_TRACE_H */

/* From kbench's include folder, which every client has on its path. */
#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH ../kselftest/test_modules
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE torture_trace
#include <trace/define_trace.h>
