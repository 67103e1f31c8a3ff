// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shows the tracepoint kbench:sample to LTTng, as the event kbench_sample.
 *
 * LTTng binds a provider to its tracepoint by name, so this module imports
 * nothing from kbench, and either may be loaded or unloaded first.
 */
#include <linux/module.h>
#include <lttng/tracer.h>

/* With the tracepoint declared, the compiler checks the provider's prototype. */
#include "../trace.h"

#define LTTNG_PACKAGE_BUILD
#define CREATE_TRACE_POINTS
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE provider
#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#include "provider.h"

MODULE_DESCRIPTION("kbench: samples as LTTng events");
MODULE_LICENSE("GPL");
