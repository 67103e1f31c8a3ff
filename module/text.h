/* SPDX-License-Identifier: GPL-2.0-only */
/* Pieces of a parameter's text, looked at in place: nothing is allocated. */
#ifndef KBENCH_TEXT_H
#define KBENCH_TEXT_H

#include "portable.h"

/* Not terminated. A NULL @at means that there is no such piece. */
struct kbench_text {
	const char *at;
	size_t len;
};

/* Why a value was refused: one line, without a newline. */
struct kbench_why {
	char text[256];
};

#define kbench_refuse(why, err, ...) \
	(snprintf((why)->text, sizeof((why)->text), __VA_ARGS__), (err))

#define KBENCH_QUOTE_MAX 64

/* @t as a string for a message, cut short so that the reason still fits. */
#define KBENCH_QUOTE(t) kbench_text_quote((char [KBENCH_QUOTE_MAX + 1]) { 0 }, t)

static inline const char *kbench_text_quote(char *to, struct kbench_text t)
{
	size_t n;

	/* A control character would forge or garble a line of the log. */
	for (n = 0; n < t.len && n < KBENCH_QUOTE_MAX && t.at[n] >= ' ' && t.at[n] <= '~'; n++)
		to[n] = t.at[n];
	return to;
}

static inline struct kbench_text kbench_text_trim(const char *at, size_t len)
{
	while (len && isspace((unsigned char)at[len - 1]))
		len--;
	for (; len && isspace((unsigned char)*at); len--)
		at++;
	return (struct kbench_text){ at, len };
}

static inline struct kbench_text kbench_text_of(const char *string)
{
	return kbench_text_trim(string, strlen(string));
}

/* Takes from @rest what stands before @separator, or else all of it. */
static inline struct kbench_text kbench_text_cut(struct kbench_text *rest, char separator)
{
	const struct kbench_text all = *rest;
	const char *end = memchr(all.at, separator, all.len);

	if (!end) {
		*rest = (struct kbench_text){ NULL, 0 };
		return all;
	}
	*rest = kbench_text_trim(end + 1, all.len - (end + 1 - all.at));
	return kbench_text_trim(all.at, end - all.at);
}

static inline bool kbench_text_is(struct kbench_text t, const char *word)
{
	return t.len == strlen(word) && !strncasecmp(t.at, word, t.len);
}

/* Whether @t is not empty, and has only ASCII letters, digits and @others. */
static inline bool kbench_text_made_of(struct kbench_text t, const char *others)
{
	size_t i;

	for (i = 0; i < t.len; i++) {
		const unsigned char c = t.at[i];

		if (!(c < 0x80 && isalnum(c)) && !strchr(others, c))
			return false;
	}
	return t.len;
}

/* Returns false, and writes nothing, when @t does not fit. */
static inline bool kbench_text_copy(char *to, size_t size, struct kbench_text t)
{
	if (t.len >= size)
		return false;
	memcpy(to, t.at, t.len);
	to[t.len] = '\0';
	return true;
}

/* Decimal, or hexadecimal after "0x" or when @base is 16. */
static inline bool kbench_text_number(struct kbench_text t, unsigned int base, __u64 *value)
{
	size_t i = 0;

	if (t.len > 2 && !strncasecmp(t.at, "0x", 2)) {
		base = 16;
		i = 2;
	}
	for (*value = 0; i < t.len; i++) {
		const unsigned char c = t.at[i];
		const unsigned int digit = isdigit(c) ? c - '0' : (c | 0x20) - 'a' + 10;

		if (!isxdigit(c) || digit >= base ||
		    *value > (base == 16 ? ~0ULL / 16 : ~0ULL / 10) || *value * base > ~0ULL - digit)
			return false;
		*value = *value * base + digit;
	}
	return t.len;
}

#endif /* KBENCH_TEXT_H */
