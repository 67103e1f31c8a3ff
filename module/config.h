/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KBENCH_CONFIG_H
#define KBENCH_CONFIG_H

#include <linux/cpumask.h>

#include "events.h"
#include "lists.h"

/* The module parameters, parsed. */
struct kbench_settings {
	struct kbench_events events;
	struct kbench_list sites;
	struct kbench_list probes;
	struct cpumask cpus;
	bool all_cpus;
	u64 entries;
	u64 pid;
	u64 every;
	u64 min_latency_ns;
	bool enable;
	bool children;
	bool flag_nmi;
	bool summary;
	bool slices;
};

/* All of this is under kbench_lock. */
extern struct kbench_settings kbench_settings;
extern bool kbench_running;
extern bool kbench_sample_file_open;

/* Returns a copy of the settings, for changing and giving to kbench_config_apply(). */
struct kbench_settings *kbench_config_draft(void);

/*
 * Puts @new into effect, or else changes nothing. The CPUs in @renew get new
 * counters even if nothing about them has changed.
 */
int kbench_config_apply(const struct kbench_settings *new, const struct cpumask *renew,
			struct kbench_why *why);
void kbench_config_reset(void);

bool kbench_config_uses(const struct kbench_settings *settings, unsigned int cpu);
u64 kbench_config_memory_allowed(void);

int kbench_config_start(void);
void kbench_config_stop(void);

#endif /* KBENCH_CONFIG_H */
