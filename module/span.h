/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KBENCH_SPAN_H
#define KBENCH_SPAN_H

#include <kbench/region.h>

/* An attempt counts where it ends, so the beginning only notes what it is to count as. */
enum kbench_span_state {
	KBENCH_SPAN_CLOSED,
	KBENCH_SPAN_RUNNING,
	KBENCH_SPAN_STOPPED,
	KBENCH_SPAN_SKIPPED,
	KBENCH_SPAN_INVALID,
};

#endif /* KBENCH_SPAN_H */
