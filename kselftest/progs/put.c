// SPDX-License-Identifier: GPL-2.0-only
/*
 * put FILE [TEXT]: write TEXT and a newline in one call, or with no TEXT only
 * open FILE for reading. A failure prints the errno's name, which shells hide.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	size_t len;
	int fd;

	if (argc < 2 || argc > 3)
		errx(2, "usage: put FILE [TEXT]");
	fd = open(argv[1], argc == 3 ? O_WRONLY : O_RDONLY);
	if (fd >= 0 && argc == 2)
		return 0;
	if (fd >= 0) {
		len = strlen(argv[2]);
		argv[2][len++] = '\n';
		if (write(fd, argv[2], len) == (ssize_t)len)
			return 0;
	}
	puts(strerrorname_np(errno));
	return 1;
}
