/* SPDX-License-Identifier: GPL-2.0-only */
/* Giving events to the module, in as many groups as the hardware needs. */
#ifndef KBENCH_PASSES_H
#define KBENCH_PASSES_H

#include "translate.h"

/* Events that are counted together. It points into the choices that it was made from. */
struct pass {
	const struct choice *choice[KBENCH_MAX_EVENTS];
	size_t nr;
	bool is_default;
};

/* All of @choices at once, whether they fit the hardware or not. Dies if there are over eight. */
struct pass pass_of(const struct choices *choices);

/* These two want the module borrowed, disabled and empty, with its sites off, and leave it so. */
void pass_apply(const struct pass *pass);
/* Finds by trial what fits together. Returns *@nr passes, at least one, to be freed. */
struct pass *passes_plan(const struct choices *choices, size_t *nr);

#endif /* KBENCH_PASSES_H */
