// SPDX-License-Identifier: GPL-2.0-only
/*
 * rivals COUNT CONFIG: another user of perf on CPU 0, with COUNT pinned hardware
 * events. It stops itself after each step, and SIGCONT makes it take the next:
 * open them disabled, enable them, close them. Perf seats the oldest first, so
 * they take their counters from whoever came between the first two steps.
 */
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "prog.h"

#define MAX_RIVALS 32

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .pinned = 1, .disabled = 1 };
	const unsigned long count = argc == 3 ? strtoul(argv[1], NULL, 0) : 0;
	int fds[MAX_RIVALS];

	if (!count || count > MAX_RIVALS)
		errx(2, "usage: rivals COUNT CONFIG");
	attr.config = strtoull(argv[2], NULL, 0);
	for (unsigned long i = 0; i < count; i++) {
		fds[i] = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
		CHECK(fds[i] >= 0);
	}
	CHECK(!raise(SIGSTOP));
	for (unsigned long i = 0; i < count; i++)
		CHECK(!ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0));
	CHECK(!raise(SIGSTOP));
	return 0;
}
