// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of the perf events.
 *
 * New ones are created disabled, which is the step that can run out of memory,
 * and enabled only when the old ones have left the hardware. Perf seats pinned
 * events oldest first, so both steps go in the order of priority.
 */
#include <linux/file.h>

#include "clock.h"
#include "counters.h"
#include "hotplug.h"
#include "summary.h"
#include "tracepoints.h"

/* No errno of perf's: it creates an event that does not fit without complaint. */
#define ENOSLOT ELNRNG

struct counter {
	struct perf_event *event;
	struct file *file;	/* holds an event that user space made; else it is ours */
	int err;		/* why there is no event; 0 if none was wanted */
	bool core;
	bool direct;
};

struct counter_set {
	struct counter column[KBENCH_MAX_EVENTS];
};

static DEFINE_PER_CPU(struct counter_set, live_set);
static DEFINE_PER_CPU(struct counter_set, spare_set);
/* The CPUs whose spare set is to replace the live one. */
static struct cpumask renewing;

/* What the log has been told about each column, so that it hears it once. */
static struct kbench_events announced;
static bool announced_failure[KBENCH_MAX_EVENTS];

static void release(struct counter *counter)
{
	if (counter->file)
		fput(counter->file);
	else if (counter->event)
		perf_event_release_kernel(counter->event);
	*counter = (struct counter){ 0 };
}

static void release_set(struct counter_set *set)
{
	unsigned int column;

	for (column = 0; column < KBENCH_MAX_EVENTS; column++)
		release(&set->column[column]);
}

static struct perf_event *create(const struct kbench_event *spec, u32 type, u64 config, bool core,
				 unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.config1 = spec ? spec->config1 : 0,
		.config2 = spec ? spec->config2 : 0,
		.pinned = 1,
		.disabled = 1,
		/* KVM's mediated PMU and Apple's insist on it; many other PMUs refuse it. */
		.exclude_guest = core,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
}

/* The number of @cpu's own core PMU, which on a hybrid machine depends on the CPU. */
static int core_pmu_type(unsigned int cpu)
{
	struct perf_event *probe = create(NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, true,
					  cpu);
	int type;

	if (IS_ERR(probe))
		return PTR_ERR(probe);
	type = probe->pmu->type;
	perf_event_release_kernel(probe);
	return type;
}

static struct perf_event *create_on(const struct kbench_event *spec, u64 config, unsigned int cpu,
				    bool *core)
{
	struct perf_event *event;
	int core_type;

	*core = spec->type == PERF_TYPE_HARDWARE || spec->type == PERF_TYPE_HW_CACHE ||
		spec->type == PERF_TYPE_RAW;
	if (spec->type >= PERF_TYPE_MAX) {
		core_type = core_pmu_type(cpu);
		if (core_type == -ENOMEM)
			return ERR_PTR(core_type);
		*core = core_type == spec->type;
	}
	event = create(spec, spec->type, config, *core, cpu);

	/* On x86 the raw type is the performance cores'. rNNNN, unlike 4/NNNN, means any core. */
	if (spec->type == PERF_TYPE_RAW && !isdigit(spec->spec[0]) && event == ERR_PTR(-ENOENT)) {
		core_type = core_pmu_type(cpu);
		if (core_type == -ENOMEM)
			return ERR_PTR(core_type);
		if (core_type >= PERF_TYPE_MAX)
			event = create(spec, core_type, config, true, cpu);
	}
	return event;
}

static bool is_new(const struct kbench_events *events, unsigned int column)
{
	return memcmp(&events->event[column], &announced.event[column], sizeof(*events->event));
}

/* A filtered tracepoint cannot be made again, so without a descriptor the old one stays. */
static int adopt(const struct kbench_events *events, unsigned int column, int id, unsigned int cpu,
		 struct kbench_why *why)
{
	const struct counter *old = &per_cpu_ptr(&live_set, cpu)->column[column];
	struct counter *counter = &per_cpu_ptr(&spare_set, cpu)->column[column];
	struct file *file = kbench_tracepoint_adopt(&events->event[column], id, cpu, why);

	if (IS_ERR(file)) {
		if (is_new(events, column) && cpu_online(cpu))
			return PTR_ERR(file);
		if (is_new(events, column) || !old->file) {
			counter->err = -EBADF;
			return 0;
		}
		file = get_file(old->file);
	}
	counter->file = file;
	counter->event = file->private_data;
	return 0;
}

static bool wants_counters(const struct kbench_settings *settings, unsigned int cpu)
{
	return settings->enable && cpumask_test_cpu(cpu, &settings->cpus) &&
	       !kbench_hotplug_suspending();
}

static int prepare_column(const struct kbench_settings *new, unsigned int column,
			  struct kbench_why *why)
{
	const struct kbench_event *spec = &new->events.event[column];
	u64 config = spec->config;
	struct perf_event *event;
	unsigned int cpu;
	int id = 0, err;

	if (spec->type == PERF_TYPE_TRACEPOINT) {
		id = kbench_tracepoint_id(spec, why);
		/* One that was known has gone with its module, which is no mistake of the user's. */
		if (id < 0 && is_new(&new->events, column))
			return id;
		config = id;
	}

	for_each_cpu(cpu, &renewing) {
		struct counter *counter = &per_cpu_ptr(&spare_set, cpu)->column[column];

		if (spec->first_fd >= 0 && cpumask_test_cpu(cpu, &new->cpus)) {
			err = adopt(&new->events, column, id, cpu, why);
			if (err)
				return err;
		} else if (wants_counters(new, cpu)) {
			event = id < 0 ? ERR_PTR(-ENOENT) :
					 create_on(spec, config, cpu, &counter->core);
			if (event == ERR_PTR(-ENOMEM))
				return kbench_refuse(why, -ENOMEM, "no memory for %s on CPU %u",
						     spec->column, cpu);
			counter->err = PTR_ERR_OR_ZERO(event);
			counter->event = counter->err ? NULL : event;
		}
	}
	return 0;
}

int kbench_counters_prepare(const struct kbench_settings *new, const struct cpumask *renew,
			    struct kbench_why *why)
{
	unsigned int i;
	int err = 0;

	cpumask_xor(&renewing, &new->cpus, &kbench_settings.cpus);
	cpumask_or(&renewing, &renewing, renew);
	cpumask_and(&renewing, &renewing, cpu_possible_mask);
	if (cpumask_empty(&renewing))
		return 0;
	for (i = 0; !err && i < new->events.nr; i++)
		err = prepare_column(new, new->events.priority[i], why);
	return err;
}

void kbench_counters_abort(void)
{
	unsigned int cpu;

	for_each_cpu(cpu, &renewing)
		release_set(per_cpu_ptr(&spare_set, cpu));
}

struct installation {
	struct kbench_slots slots;
	bool suspending;
};

static void install_on_cpu(struct kbench_cpu *c, void *arg)
{
	const struct installation *new = arg;
	static u64 generation;	/* the caller holds kbench_lock */
	int shape;

	kbench_summary_settle(c);
	c->slots = new->slots;
	c->generation = ++generation;
	/* The raw clock may start over between any two readings in a suspend. */
	c->tick_ns = new->suspending ? 0 : kbench_clock_tick_ns();
	c->short_ticks = kbench_clock_short_ticks(c->tick_ns);
	shape = kbench_pmu_plan(&c->plan, c->slots.event, c->slots.meta.nr_raw);
	c->slots.meta.shape = max(shape, 0);
	kbench_cpu_set_gate(c, KBENCH_GATE_SLOW,
			    shape < 0 || !c->tick_ns || c->slots.nr > c->slots.meta.nr_raw);
}

static void install(unsigned int cpu, const struct kbench_slots *slots)
{
	struct installation new = { *slots, kbench_hotplug_suspending() };

	kbench_cpu_call(cpu, install_on_cpu, &new);
}

static void uninstall(unsigned int cpu)
{
	static const struct kbench_slots none;

	install(cpu, &none);
}

static enum kbench_task_count task_count_of(const struct kbench_event *spec)
{
	if (spec->type != PERF_TYPE_SOFTWARE)
		return KBENCH_TASK_NONE;
	switch (spec->config) {
	case PERF_COUNT_SW_PAGE_FAULTS:
		return KBENCH_TASK_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return KBENCH_TASK_MINOR_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return KBENCH_TASK_MAJOR_FAULTS;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return KBENCH_TASK_SWITCHES;
	case PERF_COUNT_SW_CPU_MIGRATIONS:
		return KBENCH_TASK_MIGRATIONS;
	default:
		return KBENCH_TASK_NONE;
	}
}

static void add_slot(struct kbench_slots *slots, const struct counter *counter, unsigned int column)
{
	const struct kbench_event *spec = &kbench_settings.events.event[column];
	const unsigned int slot = slots->nr++;
	const u32 bits = kbench_map_bits(column, KBENCH_MAP_MEASURED | slot);

	slots->meta.nr_raw += counter->direct;
	slots->meta.map |= bits;
	slots->event[slot] = counter->event;
	slots->column[slot] = column;
	slots->task_count[slot] = task_count_of(spec);
	if (slots->task_count[slot])
		slots->task_map |= bits;
	if (spec->type != PERF_TYPE_SOFTWARE && spec->type != PERF_TYPE_TRACEPOINT)
		slots->hardware_map |= kbench_map_column(column);
}

/* Direct counters first. */
static void fill_slots(struct kbench_slots *slots, const struct counter_set *set)
{
	const unsigned int driver_rank = KBENCH_MAX_EVENTS + 2;
	unsigned int rank[KBENCH_MAX_EVENTS], turn, column;
	const struct counter *counter = set->column;

	for (column = 0; column < KBENCH_MAX_EVENTS; column++)
		rank[column] = counter[column].direct ?
			       /* The order affects speed alone, so a rank may be stale. */
			       data_race(kbench_pmu_rank(counter[column].event)) : driver_rank;
	for (turn = 0; turn <= driver_rank; turn++)
		for (column = 0; column < KBENCH_MAX_EVENTS; column++)
			if (counter[column].event && rank[column] == turn)
				add_slot(slots, &counter[column], column);
}

struct verdict {
	const struct counter *counter;
	int state;
	bool direct;
};

static void judge(struct kbench_cpu *c, void *arg)
{
	struct verdict *verdict = arg;
	const struct perf_event *event = verdict->counter->event;

	verdict->state = event->state;
	verdict->direct = verdict->counter->core && kbench_pmu_mask && kbench_pmu_is_direct(event);
}

/*
 * Returns 0 if @counter counts on @cpu. That is looked at there, because perf
 * takes all events off for a moment whenever a pinned one is added.
 */
static int examine(const struct counter *counter, unsigned int cpu, bool *direct)
{
	struct verdict verdict = { counter };

	/* A PMU that a package shares counts on one CPU, and cannot be read from another. */
	if (counter->event->cpu != cpu)
		return -EXDEV;
	kbench_cpu_call(cpu, judge, &verdict);
	if (verdict.state != PERF_EVENT_STATE_ACTIVE)
		return verdict.state == PERF_EVENT_STATE_OFF ? -ENODEV : -ENOSLOT;
	if (direct)
		*direct = verdict.direct;
	return 0;
}

static void start(struct counter *counter, unsigned int cpu)
{
	int err;

	perf_event_enable(counter->event);
	err = examine(counter, cpu, &counter->direct);
	if (err && !counter->file) {
		/* At once, as perf refuses all hardware events behind one that failed. */
		release(counter);
		counter->err = err;
	}
}

static void commit_cpu(unsigned int cpu)
{
	const struct kbench_events *events = &kbench_settings.events;
	struct counter_set *set = per_cpu_ptr(&live_set, cpu);
	struct kbench_slots slots = { 0 };
	struct counter *counter;
	unsigned int i;

	uninstall(cpu);
	release_set(set);
	swap(*set, *per_cpu_ptr(&spare_set, cpu));

	for (i = 0; i < events->nr; i++) {
		counter = &set->column[events->priority[i]];
		if (counter->event && wants_counters(&kbench_settings, cpu))
			start(counter, cpu);
		else if (counter->event)
			perf_event_disable(counter->event);
	}
	if (!wants_counters(&kbench_settings, cpu))
		return;

	fill_slots(&slots, set);
	install(cpu, &slots);
}

#define NAMED(err) { -(err), #err }

static void name_error(int err, char *buf, size_t size)
{
	/* What PMU drivers return. "%pe" has no names without CONFIG_SYMBOLIC_ERRNAME. */
	static const struct {
		int err;
		const char *name;
	} names[] = {
		{ -ENOENT, "unsupported" }, { -EINVAL, "unsupported" }, { -ENXIO, "unsupported" },
		{ -EOPNOTSUPP, "unsupported" }, { -ENOSLOT, "no-slot" },
		NAMED(E2BIG), NAMED(EACCES), NAMED(EAGAIN), NAMED(EBADF), NAMED(EBUSY),
		NAMED(ENODEV), NAMED(ENOSPC), NAMED(EPERM), NAMED(EXDEV),
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(names); i++) {
		if (names[i].err == err) {
			strscpy(buf, names[i].name, size);
			return;
		}
	}
	if (snprintf(buf, size, "%pe", ERR_PTR(err)) > 1 && isalpha(buf[1]))
		memmove(buf, buf + 1, strlen(buf));
}

static void announce(unsigned int column)
{
	const struct kbench_event *spec = &kbench_settings.events.event[column];
	static struct cpumask failed;
	unsigned int cpu;
	char state[24];
	int first = 0;

	if (is_new(&kbench_settings.events, column)) {
		announced_failure[column] = false;
		if (!kbench_event_moves_masked(spec))
			pr_info("%s cannot move in a masked region; use BENCH_BEGIN_UNMASKED or a probe\n",
				spec->column);
	}

	cpumask_clear(&failed);
	for_each_online_cpu(cpu) {
		const int err = per_cpu_ptr(&live_set, cpu)->column[column].err;

		/* A CPU that has just come online is yet to be served. */
		if (err && err != -ENODEV) {
			first = first ?: err;
			__cpumask_set_cpu(cpu, &failed);
		}
	}
	if (!first || announced_failure[column])
		return;
	announced_failure[column] = true;
	name_error(first, state, sizeof(state));
	pr_info("%s is not counted on CPU %*pbl (%s), so its cells are empty\n", spec->column,
		cpumask_pr_args(&failed), state);
}

/* The new settings are in place by now. */
void kbench_counters_commit(void)
{
	unsigned int cpu, column;

	for_each_cpu(cpu, &renewing)
		commit_cpu(cpu);
	for (column = 0; column < kbench_settings.events.nr; column++)
		announce(column);
	memcpy(&announced, &kbench_settings.events, sizeof(announced));
}

void kbench_counters_release(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		uninstall(cpu);
		release_set(per_cpu_ptr(&live_set, cpu));
	}
}

void kbench_counters_status(unsigned int cpu, unsigned int column,
			    struct kbench_counter_status *status)
{
	const struct counter *counter = &per_cpu_ptr(&live_set, cpu)->column[column];
	int err = counter->err ?: -ENODEV;
	u64 enabled, running;

	lockdep_assert_held(&kbench_lock);
	status->read = NULL;
	if (!wants_counters(&kbench_settings, cpu) || !cpu_online(cpu)) {
		strscpy(status->state, cpu_online(cpu) ? "disabled" : "offline",
			sizeof(status->state));
		return;
	}
	if (counter->event) {
		status->total = perf_event_read_value(counter->event, &enabled, &running);
		err = examine(counter, cpu, NULL);
	}
	if (err) {
		name_error(err, status->state, sizeof(status->state));
		return;
	}
	strscpy(status->state, "active", sizeof(status->state));
	status->read = counter->direct ? "direct" : "driver";
}
