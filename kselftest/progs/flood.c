// SPDX-License-Identifier: GPL-2.0-only
/*
 * flood COUNT CPU...: run COUNT regions on each CPU at once while reading
 * stream.csv, and print "cpu,rows,gaps" for each. The buffers start unused.
 *
 * A CPU's tags count up from a base of its own, and every attempt takes a
 * number from seq. So a row is whole, in place and unique if its tag is the
 * base plus its seq, and seq rises.
 */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "prog.h"

#define MAX_PRODUCERS 16
#define MAX_CELLS 32

struct producer {
	pthread_t thread;
	unsigned long long cpu, rows, next_seq, gaps;
};

static struct producer producers[MAX_PRODUCERS];
static int nr_producers, width, custom_at, site_at, seq_at;
static unsigned long long count;
static atomic_int running;

static unsigned long long base(const struct producer *producer)
{
	return (producer->cpu + 1) * 1000000000;
}

static void *produce(void *arg)
{
	const struct producer *producer = arg;
	char text[128];

	if (snprintf(text, sizeof(text), "masked n=%llu cpu=%llu tag=%llu", count, producer->cpu,
		     base(producer)) > 0)
		work(text);
	running--;
	return NULL;
}

static unsigned long long number(const char *cell)
{
	unsigned long long value = 0;

	CHECK(*cell);
	for (; *cell; cell++) {
		CHECK(*cell >= '0' && *cell <= '9');
		value = value * 10 + *cell - '0';
	}
	return value;
}

static int column(char **cells, const char *name)
{
	for (int i = 0; i < width; i++)
		if (!strcmp(cells[i], name))
			return i;
	errx(1, "the header lacks %s", name);
}

static void take_row(char **cells, int nr)
{
	struct producer *producer = producers;
	unsigned long long cpu, seq;

	CHECK(nr > 3);
	if (!width) {
		width = nr;
		custom_at = column(cells, "custom");
		site_at = column(cells, "site");
		seq_at = column(cells, "seq");
		return;
	}
	CHECK(nr == width && custom_at < nr && site_at < nr && seq_at < nr);
	cpu = number(cells[1]);
	seq = number(cells[seq_at]);
	for (; producer->cpu != cpu; producer++)
		CHECK(producer + 1 < producers + nr_producers);
	if (seq < producer->next_seq || seq >= count || strcmp(cells[site_at], "masked") != 0 ||
	    number(cells[custom_at]) != base(producer) + seq)
		errx(1, "CPU %llu: site %s, tag %s with seq %llu, where %llu was next", cpu,
		     cells[site_at], cells[custom_at], seq, producer->next_seq);
	producer->gaps += seq - producer->next_seq;
	producer->next_seq = seq + 1;
	producer->rows++;
}

/* Returns where the unfinished line starts. */
static char *take_rows(char *at, const char *end)
{
	char *cells[MAX_CELLS] = { 0 }, *newline;

	while ((newline = memchr(at, '\n', end - at))) {
		int nr = 1;

		for (cells[0] = at; at < newline; at++) {
			if (*at == ',') {
				CHECK(nr < MAX_CELLS);
				*at = '\0';
				cells[nr++] = at + 1;
			}
		}
		*at++ = '\0';
		take_row(cells, nr);
	}
	return at;
}

static void consume(int fd)
{
	static char buf[65536];
	struct pollfd entry = { .fd = fd, .events = POLLIN };
	size_t held = 0;

	for (;;) {
		const bool finished = !running;
		/* An odd size, so that most reads end inside a row. */
		const ssize_t len = read(fd, buf + held, 32749);
		const char *rest;

		if (len < 0 && errno == EAGAIN) {
			if (finished)
				break;
			poll(&entry, 1, 100);
			continue;
		}
		CHECK(len > 0);
		rest = take_rows(buf, buf + held + len);
		held = buf + held + len - rest;
		CHECK(held < 1024);
		memmove(buf, rest, held);
	}
	CHECK(!held);
}

int main(int argc, char **argv)
{
	const int fd = must_open(STREAM, O_RDONLY | O_NONBLOCK);

	if (argc < 3 || argc - 2 > MAX_PRODUCERS)
		errx(2, "usage: flood COUNT CPU...");
	count = number(argv[1]);
	nr_producers = argc - 2;
	running = nr_producers;
	for (int i = 0; i < nr_producers; i++) {
		producers[i].cpu = number(argv[i + 2]);
		CHECK(!pthread_create(&producers[i].thread, NULL, produce, &producers[i]));
	}
	consume(fd);

	puts("cpu,rows,gaps");
	for (int i = 0; i < nr_producers; i++) {
		const struct producer *producer = &producers[i];

		pthread_join(producer->thread, NULL);
		printf("%llu,%llu,%llu\n", producer->cpu, producer->rows,
		       producer->gaps + count - producer->next_seq);
	}
	return 0;
}
