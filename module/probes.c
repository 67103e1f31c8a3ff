// SPDX-License-Identifier: GPL-2.0-only
/* Functions measured with no rebuild: a kretprobe, with a span in each instance. */
#include <linux/kallsyms.h>
#include <linux/ptrace.h>
#include <linux/slab.h>

#include "probes.h"
#include "record.h"
#include "sites.h"
#include "span.h"
#include "stream.h"

struct kbench_probe {
	struct list_head node;
	struct kbench_source source;
	bool tag_with_result;
	bool wanted;		/* by the settings that are being prepared */
	u64 missed_before;	/* at the last reset */
	char item[KBENCH_NAME_SIZE];
	char function[KBENCH_NAME_SIZE];
	struct kretprobe kretprobe;
};

static LIST_HEAD(probes);
static LIST_HEAD(spare_probes);

/* The return needs nothing of the probe, which may be on its way out by then. */
struct call {
	struct kbench_span span;
	bool tag_with_result;
};

static __always_inline struct call *call_of(struct kretprobe_instance *instance)
{
	return (struct call *)PTR_ALIGN(&instance->data[0], __alignof__(struct call));
}

static int entered(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	const struct kretprobe *kretprobe = get_kretprobe(instance);
	struct call *call = call_of(instance);
	const struct kbench_probe *probe;

	if (unlikely(!kretprobe))
		return 1;
	probe = container_of(kretprobe, struct kbench_probe, kretprobe);
	call->tag_with_result = probe->tag_with_result;
	__kbench_span_start(&call->span, &probe->source, KBENCH_KIND_PROBE);
	return 0;
}
NOKPROBE_SYMBOL(entered);

static int returned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct call *call = call_of(instance);

	__kbench_span_stop(&call->span);
	/* Or each read of the samples would make more. */
	if (unlikely(READ_ONCE(kbench_draining_tid) == current->pid) && kbench_in_task() &&
	    call->span.state == KBENCH_SPAN_STOPPED && call->span.source.id != KBENCH_FLOOR_SITE)
		call->span.state = KBENCH_SPAN_SKIPPED;
	/* The result may be an address, which is recorded only on request. */
	kbench_span_commit(&call->span, call->tag_with_result,
			   call->tag_with_result ? regs_return_value(regs) : 0);
	return 0;
}
NOKPROBE_SYMBOL(returned);

static struct kbench_probe *allocate(void)
{
	struct kbench_probe *probe = kzalloc(sizeof(*probe), GFP_KERNEL);

	if (!probe)
		return NULL;
	probe->source.ops = 1;
	probe->kretprobe.entry_handler = entered;
	probe->kretprobe.handler = returned;
	probe->kretprobe.data_size = sizeof(struct call) + __alignof__(struct call);
	return probe;
}

static u64 missed(const struct kbench_probe *probe)
{
	/* Kprobes adds to these without a lock. */
	return data_race(probe->kretprobe.nmissed + probe->kretprobe.kp.nmissed) -
	       probe->missed_before;
}

void kbench_probe_destroy(struct kbench_probe *probe)
{
	/* This waits for running handlers. Calls still under way return unseen. */
	unregister_kretprobe(&probe->kretprobe);
	if (probe->source.id != KBENCH_FLOOR_SITE) {
		kbench_site_get(probe->source.id)->missed += missed(probe);
		kbench_site_drop(probe->source.id);
	}
	kfree(probe);
}

struct kbench_probe *kbench_probe_for_floor(void *function)
{
	struct kbench_probe *probe = allocate();

	if (!probe)
		return NULL;
	probe->kretprobe.kp.addr = function;
	probe->kretprobe.maxactive = 1;
	if (!register_kretprobe(&probe->kretprobe))
		return probe;
	kfree(probe);
	return NULL;
}

static int explain(const struct kbench_probe *probe, int err, struct kbench_why *why)
{
	/* Never ENOENT, which insmod takes for an unknown parameter. */
	if (err == -ENOENT)
		return kbench_refuse(why, -EINVAL,
				     "no function %.100s: it is misspelt, inlined, or in a module that is not loaded",
				     probe->function);
	if (err == -EINVAL)
		return kbench_refuse(why, err,
				     "%.100s cannot be probed: it is no function, or the kernel forbids it",
				     probe->function);
	return kbench_refuse(why, err, "%.100s cannot be probed: %pe", probe->function, ERR_PTR(err));
}

static int add_site(struct kbench_probe *probe, struct kbench_why *why)
{
	static char symbol[KSYM_SYMBOL_LEN];
	const char *name = strchr(probe->function, ':');
	char *module;

	/* "name+0x0/0x10 [module]" */
	sprint_symbol(symbol, (unsigned long)probe->kretprobe.kp.addr);
	module = strchr(symbol, '[');
	if (module) {
		module++;
		module[strcspn(module, " ]")] = '\0';
		if (!strcmp(module, KBUILD_MODNAME))
			return kbench_refuse(why, -EINVAL, "%.100s is part of kbench itself",
					     probe->function);
	}
	return kbench_site_add(module ?: KBENCH_KERNEL, name ? name + 1 : probe->function, "", 0,
			       KBENCH_KIND_PROBE, why);
}

/* The probe starts disabled. */
static struct kbench_probe *create(struct kbench_text item, struct kbench_why *why)
{
	struct kbench_probe *probe = allocate();
	int err;

	if (!probe)
		return ERR_PTR(kbench_refuse(why, -ENOMEM, "no memory for a probe"));
	kbench_text_copy(probe->item, sizeof(probe->item), item);
	kbench_text_copy(probe->function, sizeof(probe->function),
			 kbench_probe_function(item, &probe->tag_with_result));
	probe->kretprobe.kp.symbol_name = probe->function;
	probe->kretprobe.kp.flags = KPROBE_FLAG_DISABLED;
	/* The default suits functions that do not sleep, and misses calls to those that do. */
	probe->kretprobe.maxactive = min(512 + 16 * num_possible_cpus(), 4096U);

	err = register_kretprobe(&probe->kretprobe);
	if (err) {
		err = explain(probe, err, why);
		goto free;
	}
	err = add_site(probe, why);
	if (err < 0)
		goto unregister;
	probe->source.id = err;
	return probe;

unregister:
	unregister_kretprobe(&probe->kretprobe);
free:
	kfree(probe);
	return ERR_PTR(err);
}

static struct kbench_probe *find(struct kbench_text item)
{
	struct kbench_probe *probe;

	list_for_each_entry(probe, &probes, node)
		if (strlen(probe->item) == item.len && !memcmp(probe->item, item.at, item.len))
			return probe;
	return NULL;
}

int kbench_probes_prepare(const struct kbench_settings *new, struct kbench_why *why)
{
	struct kbench_text rest = kbench_text_of(new->probes.text);
	struct kbench_probe *probe;

	list_for_each_entry(probe, &probes, node)
		probe->wanted = false;
	while (rest.len) {
		const struct kbench_text item = kbench_text_cut(&rest, ',');

		probe = find(item);
		if (!probe) {
			probe = create(item, why);
			if (IS_ERR(probe))
				return PTR_ERR(probe);
			list_add_tail(&probe->node, &spare_probes);
		}
		probe->wanted = true;
	}
	return 0;
}

static void destroy_list(struct list_head *list, bool also_wanted)
{
	struct kbench_probe *probe, *next;

	list_for_each_entry_safe(probe, next, list, node) {
		if (also_wanted || !probe->wanted) {
			list_del(&probe->node);
			kbench_probe_destroy(probe);
		}
	}
}

void kbench_probes_commit(void)
{
	destroy_list(&probes, false);
	list_splice_tail_init(&spare_probes, &probes);
}

void kbench_probes_abort(void)
{
	destroy_list(&spare_probes, true);
}

void kbench_probes_exit(void)
{
	destroy_list(&probes, true);
}

void kbench_probes_switch(void)
{
	struct kbench_probe *probe;

	list_for_each_entry(probe, &probes, node) {
		struct kprobe *kp = &probe->kretprobe.kp;
		const bool on = kbench_site_is_on(probe->source.id), was_on = !kprobe_disabled(kp);
		int err;

		if (kprobe_gone(kp) || on == was_on)
			continue;
		err = on ? enable_kprobe(kp) : disable_kprobe(kp);
		if (err)
			pr_err("cannot switch the probe on %s: %pe\n", probe->function, ERR_PTR(err));
	}
}

/* A probe dies with its module. If the function is back, so is the probe. */
void kbench_probes_revive(void)
{
	struct kbench_probe *probe, *next, *new;
	struct kbench_why why;

	list_for_each_entry_safe(probe, next, &probes, node) {
		if (!kprobe_gone(&probe->kretprobe.kp))
			continue;
		new = create(kbench_text_of(probe->item), &why);
		if (IS_ERR(new))
			continue;
		list_replace(&probe->node, &new->node);
		kbench_probe_destroy(probe);
	}
	kbench_probes_switch();
}

void kbench_probes_reset(void)
{
	struct kbench_probe *probe;
	u32 id;

	list_for_each_entry(probe, &probes, node)
		probe->missed_before += missed(probe);
	for (id = 1; id < kbench_sites_count(); id++)
		kbench_site_get(id)->missed = 0;
}

u64 kbench_probes_missed(u32 site)
{
	u64 total = kbench_site_get(site)->missed;
	struct kbench_probe *probe;

	list_for_each_entry(probe, &probes, node)
		if (probe->source.id == site)
			total += missed(probe);
	return total;
}

bool kbench_probes_gone(u32 site)
{
	struct kbench_probe *probe;

	list_for_each_entry(probe, &probes, node)
		if (probe->source.id == site)
			return kprobe_gone(&probe->kretprobe.kp);
	return false;
}
