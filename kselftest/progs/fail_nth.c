// SPDX-License-Identifier: GPL-2.0-only
/*
 * fail_nth N insmod FILE PARAMETERS | write FILE TEXT | read FILE
 *
 * Makes the Nth allocation of that system call fail (for "read": of the open
 * and the reads). Prints "ok" or the errno's name, and then "spared" if there
 * were fewer than N. Needs CONFIG_FAILSLAB.
 */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "prog.h"

static int read_all(const char *path)
{
	static char buf[65536];
	const int fd = open(path, O_RDONLY);
	ssize_t got = fd;

	while (got > 0)
		got = read(fd, buf, sizeof(buf));
	return (int)got;
}

int main(int argc, char **argv)
{
	const int control = must_open("/proc/thread-self/fail-nth", O_RDWR);
	char left[32] = "";
	int fd = -1, error;
	long result;

	if (argc < 4 || argc != (strcmp(argv[2], "read") ? 5 : 4))
		errx(2, "usage: fail_nth N insmod FILE PARAMETERS | write FILE TEXT | read FILE");
	if (argc == 5)
		fd = must_open(argv[3], strcmp(argv[2], "write") ? O_RDONLY : O_WRONLY);
	/* Or a page fault's allocation could be the one. */
	CHECK(!mlockall(MCL_CURRENT));

	CHECK(write(control, argv[1], strlen(argv[1])) > 0);
	if (argc == 4)
		result = read_all(argv[3]);
	else if (!strcmp(argv[2], "write"))
		result = write(fd, argv[4], strlen(argv[4]));
	else
		result = syscall(SYS_finit_module, fd, argv[4], 0);
	error = errno;

	/* Copies from and to user space count as well, so this one may be the Nth. */
	if (pread(control, left, sizeof(left) - 1, 0) <= 0)
		left[0] = '1';
	while (write(control, "0", 1) != 1)
		CHECK(errno == EFAULT);
	printf("%s%s\n", result < 0 ? strerrorname_np(error) : "ok",
	       left[0] == '0' ? "" : " spared");
	return 0;
}
