/* SPDX-License-Identifier: GPL-2.0-only */
/* The CPU makers' own event names, from libpfm4. A build without it knows none. */
#ifndef KBENCH_VENDOR_H
#define KBENCH_VENDOR_H

#include "pmu.h"

#ifdef HAVE_LIBPFM
#define VENDOR_CREDIT " (with libpfm4)"
#else
#define VENDOR_CREDIT ""
#endif

/* False for an unknown event; dies when the event is known but wrongly qualified. */
bool vendor_find(const char *name, struct encoding *encoding);
/* Names are in perf's spelling: "event.unit_mask". */
void vendor_visit_events(name_fn fn, void *data);

#endif /* KBENCH_VENDOR_H */
