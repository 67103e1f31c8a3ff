// SPDX-License-Identifier: GPL-2.0-only
/*
 * with_event [-f FILTER] [-p PERIOD] [-t] TYPE CONFIG COMMAND...
 *
 * Opens a pinned perf event on each online CPU, as descriptor 100 + CPU, and
 * runs COMMAND. With -p it samples, so it interrupts; with -t it is bound to
 * this task.
 */
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "prog.h"

#define FIRST_FD 100

int main(int argc, char **argv)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .pinned = 1 };
	const long cpus = sysconf(_SC_NPROCESSORS_CONF);
	const char *filter = NULL;
	int option, pid = -1;

	while ((option = getopt(argc, argv, "+f:p:t")) != -1) {
		if (option == 'f')
			filter = optarg;
		else if (option == 'p')
			attr.sample_period = strtoull(optarg, NULL, 0);
		else if (option == 't')
			pid = 0;
		else
			return 2;
	}
	if (argc - optind < 3)
		errx(2, "usage: with_event [-f FILTER] [-p PERIOD] [-t] TYPE CONFIG COMMAND...");
	attr.type = strtoul(argv[optind], NULL, 0);
	attr.config = strtoull(argv[optind + 1], NULL, 0);

	for (int cpu = 0; cpu < cpus; cpu++) {
		const int fd = (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);

		if (fd < 0 && errno == ENODEV)
			continue;
		if (fd < 0)
			err(2, "perf_event_open");
		if (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter))
			err(2, "filter %s", filter);
		if (dup2(fd, FIRST_FD + cpu) < 0)
			err(2, "dup2");
		close(fd);
	}
	execvp(argv[optind + 2], argv + optind + 2);
	err(2, "%s", argv[optind + 2]);
}
