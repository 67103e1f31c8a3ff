/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KBENCH_TRACEPOINTS_H
#define KBENCH_TRACEPOINTS_H

#include "events.h"

struct file;

int kbench_tracepoint_id(const struct kbench_event *event, struct kbench_why *why);
struct file *kbench_tracepoint_adopt(const struct kbench_event *event, int id, unsigned int cpu,
				     struct kbench_why *why);

#endif /* KBENCH_TRACEPOINTS_H */
