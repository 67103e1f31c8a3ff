// SPDX-License-Identifier: GPL-2.0-only
/* The module's parsers of events, sites and probes, built from the module's own source. */
#include <stdlib.h>

#include "events.h"
#include "fuzz.h"
#include "lists.h"

#define EXPECT(condition) ((condition) ? (void)0 : abort())

/* It goes into the kernel's log as one line; and insmod misreports ENOENT. */
static void check_refusal(int err, const struct kbench_why *why)
{
	EXPECT(err == -EINVAL || err == -E2BIG);
	EXPECT(why->text[0]);
	for (const char *c = why->text; *c; c++)
		EXPECT(*c >= ' ' && *c <= '~');
}

static void check_events(const char *text)
{
	static struct kbench_events list, again;
	struct kbench_why why = {};
	const int err = kbench_events_parse(text, &list, &why);
	unsigned int ranked = 0;
	char written[4096];

	if (err) {
		check_refusal(err, &why);
		return;
	}
	EXPECT(list.nr <= KBENCH_MAX_EVENTS);
	for (unsigned int i = 0; i < list.nr; i++) {
		/* A column never needs quoting, and no spreadsheet takes it for a formula. */
		EXPECT(kbench_text_made_of(kbench_text_of(list.event[i].column), "_.:/-"));
		EXPECT(!strpbrk(list.event[i].column, " \t\r\n\v\f"));
		EXPECT(list.event[i].column[0] != '-');
		ranked |= 1U << list.priority[i];
	}
	EXPECT(ranked == (1U << list.nr) - 1);

	/* What a parameter reads back can be written again, and means the same. */
	EXPECT(kbench_events_format(&list, written, sizeof(written)) < sizeof(written) - 1);
	EXPECT(!kbench_events_parse(written, &again, &why));
	EXPECT(!memcmp((const char *)&list, (const char *)&again, sizeof(list)));
}

static void check_list(const char *text,
		       int (*parse)(const char *, struct kbench_list *, struct kbench_why *))
{
	struct kbench_list list, again;
	struct kbench_why why = {};
	const int err = parse(text, &list, &why);

	if (err) {
		check_refusal(err, &why);
		return;
	}
	EXPECT(!strpbrk(list.text, " \t\r\n\v\f\""));
	EXPECT(!parse(list.text, &again, &why));
	EXPECT(!strcmp(list.text, again.text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Exactly as long as the text, so that ASan sees a read past its end. */
	char *text = strndup((const char *)data, size);

	EXPECT(text);
	check_events(text);
	check_list(text, kbench_sites_parse);
	check_list(text, kbench_probes_parse);
	free(text);
	return 0;
}
