// SPDX-License-Identifier: GPL-2.0-only
/* chunks FILE SIZE [LIMIT]: copy FILE out in reads of SIZE bytes, and stop at LIMIT bytes. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char buf[1 << 20];
	size_t size, left;
	int fd;

	if (argc < 3)
		errx(2, "usage: chunks FILE SIZE [LIMIT]");
	size = strtoul(argv[2], NULL, 0);
	left = argc > 3 ? strtoul(argv[3], NULL, 0) : SIZE_MAX;
	if (!size || size > sizeof(buf))
		errx(2, "SIZE is from 1 to %zu", sizeof(buf));
	fd = open(argv[1], O_RDONLY);
	if (fd < 0)
		err(1, "%s", argv[1]);
	while (left) {
		const size_t want = size < left ? size : left;
		const ssize_t len = read(fd, buf, want);

		if (len < 0)
			err(1, "read");
		if (!len)
			break;
		if ((size_t)len > want)
			errx(1, "asked for %zu bytes, got %zd", want, len);
		if (fwrite(buf, len, 1, stdout) != 1)
			err(1, "write");
		left -= len;
	}
	return fflush(stdout) != 0;
}
