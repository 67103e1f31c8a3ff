/* SPDX-License-Identifier: GPL-2.0-only */
/* Checks each row against its own tag, its header, and the rows before it. */
#ifndef KBENCH_TORTURE_ROWS_H
#define KBENCH_TORTURE_ROWS_H

#include "torture.h"

#define MAX_CELLS 20
#define FIRST_EVENT 3
/* The cells behind the events. */
enum { CUSTOM, SITE, MODULE, PID, TID, COMM, OPS, SEQ, FLAGS, TRAILING };

/* More than any counter gains in a nanosecond. */
#define MAX_RATE 16
/* The kernel's fast clock may step back a little when it is updated. */
#define CLOCK_SLACK_NS 10000

struct line {
	char *cell[MAX_CELLS];
	int nr;
};

/* Since kbench was loaded. Only one thread reads samples at a time. */
static struct {
	struct {
		__u64 rows, next_seq, gaps, timestamp;
		unsigned int restarts;
	} cpu[MAX_CPUS];
	unsigned char serials[1 << (TORTURE_SERIAL_BITS - 3)];
} seen;

static struct line header, row;

/* Cuts the next whole line out of the text. */
static bool next_line(char **text, struct line *line)
{
	char *at = *text, *end = strchr(at, '\n');

	if (!end)
		return false;
	*end = '\0';
	*text = end + 1;
	for (line->nr = 0; at; line->nr++) {
		CHECK(line->nr < MAX_CELLS);
		line->cell[line->nr] = strsep(&at, ",");
	}
	return true;
}

static void show_line(const struct line *line)
{
	for (int i = 0; i < line->nr; i++)
		printf("%s%c", line->cell[i], i + 1 < line->nr ? ',' : '\n');
}

#define ROW_CHECK(condition) do {					\
	if (!(condition)) {						\
		show_line(&header);					\
		show_line(&row);					\
		errx(1, "a bad row: not true: %s", #condition);		\
	}								\
} while (0)

static __u64 number(const char *cell)
{
	char *end;
	const __u64 value = strtoull(cell, &end, 10);

	if (*cell < '0' || *cell > '9' || *end)
		errx(1, "\"%s\" is not decimal", cell);
	return value;
}

static const char *trailing(int which)
{
	return row.cell[row.nr - TRAILING + which];
}

static bool flagged(const char *word)
{
	const char *at = strstr(trailing(FLAGS), word);

	return at && (at == trailing(FLAGS) || at[-1] == '|');
}

static void check_order(unsigned int cpu)
{
	const __u64 seq = number(trailing(SEQ));

	if (seq < seen.cpu[cpu].next_seq) {
		seen.cpu[cpu].restarts++;
		ROW_CHECK(seen.cpu[cpu].restarts <= this_round.resets);
	} else {
		seen.cpu[cpu].gaps += seq - seen.cpu[cpu].next_seq;
	}
	seen.cpu[cpu].next_seq = seq + 1;
	seen.cpu[cpu].rows++;
}

/* A column's label says what it holds, so values under another header do not pass. */
static void check_cell(const char *label, __u64 value, union torture_tag tag, __u64 age)
{
	const bool masked = tag.kind <= TORTURE_SCOPE;
	const unsigned int marks = (strcmp(label, "triple") ? 1 : 3) * tag.marks;

	if (!strcmp(label, "marks") || !strcmp(label, "triple")) {
		/* Interrupts add marks of their own. */
		ROW_CHECK(masked ? value == marks : value >= marks);
		totals.exact_cells += masked;
	} else if (!strcmp(label, "zero")) {
		ROW_CHECK(value == 0);
	} else if (!strcmp(label, "switches")) {
		ROW_CHECK(flagged("switched") ? !masked : value == 0);
	} else {
		ROW_CHECK(!flagged("switched") && value <= MAX_RATE * age);
		ROW_CHECK(value > 0 || strstr(label, "miss"));
		totals.counted_cells += strcmp(label, "clock") != 0;
	}
}

static void check_tagged(unsigned int cpu, __u64 timestamp, __u64 age)
{
	static const char *const sites[] = { "masked", "scope", "unmasked", "span",
					     "kbench_torture_target" };
	const union torture_tag tag = { .custom = number(trailing(CUSTOM)) };
	const unsigned int serial = tag.serial, bit = 1 << serial % 8;

	ROW_CHECK(tag.kind < TORTURE_KINDS && !strcmp(trailing(SITE), sites[tag.kind]));
	ROW_CHECK(!(seen.serials[serial / 8] & bit));
	seen.serials[serial / 8] |= bit;

	ROW_CHECK(tag.context != TORTURE_NMI);
	ROW_CHECK(flagged("softirq") == (tag.context == TORTURE_SOFTIRQ));
	ROW_CHECK(flagged("hardirq") == (tag.context == TORTURE_HARDIRQ));
	ROW_CHECK(flagged("unmasked") == (tag.kind == TORTURE_UNMASKED));
	ROW_CHECK(flagged("span") == (tag.kind == TORTURE_SPAN));
	ROW_CHECK(flagged("probe") == (tag.kind == TORTURE_CALL));
	ROW_CHECK(number(trailing(TID)) % (1 << 16) == tag.tid);
	if (tag.kind <= TORTURE_SCOPE) {
		ROW_CHECK(tag.cpu == cpu && !flagged("switched"));
		/* An outer region began before the row of its inner one. */
		if (!flagged("nested")) {
			ROW_CHECK(timestamp + CLOCK_SLACK_NS > seen.cpu[cpu].timestamp);
			seen.cpu[cpu].timestamp = timestamp;
		}
	}
	for (int i = FIRST_EVENT; i < row.nr - TRAILING; i++)
		if (*row.cell[i])
			check_cell(header.cell[i], number(row.cell[i]), tag, age);

	totals.masked_rows += tag.kind <= TORTURE_SCOPE;
	totals.unmasked_rows += tag.kind == TORTURE_UNMASKED;
	totals.span_rows += tag.kind == TORTURE_SPAN;
	totals.probed_rows += tag.kind == TORTURE_CALL;
	totals.task_rows += tag.context == TORTURE_TASK;
	totals.softirq_rows += tag.context == TORTURE_SOFTIRQ;
	totals.hardirq_rows += tag.context == TORTURE_HARDIRQ;
	totals.nested_rows += flagged("nested");
}

/* Takes all that one reader got. A row cut short is left for the next reader to get again. */
static void check_rows(char *text)
{
	const __u64 now = now_ns() + CLOCK_SLACK_NS;

	if (!next_line(&text, &header))
		return;
	CHECK(header.nr >= FIRST_EVENT + TRAILING && !strcmp(header.cell[0], "timestamp"));
	while (next_line(&text, &row)) {
		__u64 timestamp, cpu;

		ROW_CHECK(row.nr == header.nr);
		timestamp = number(row.cell[0]);
		cpu = number(row.cell[1]);
		ROW_CHECK(cpu < nr_cpus && timestamp < now && number(trailing(OPS)) == 1);
		/* Latency is by another clock, whose rate is known only so well. */
		ROW_CHECK(number(row.cell[2]) / 2 <= now - timestamp);
		check_order(cpu);
		if (!strcmp(trailing(MODULE), CLIENT))
			check_tagged(cpu, timestamp, now - timestamp);
		else
			ROW_CHECK(this_round.kind == WILD && !strcmp(trailing(MODULE), "kernel"));
		totals.rows++;
	}
}

#endif /* KBENCH_TORTURE_ROWS_H */
