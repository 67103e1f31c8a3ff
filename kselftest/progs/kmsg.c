// SPDX-License-Identifier: GPL-2.0-only
/*
 * kmsg [skip] < /dev/kmsg: print, or skip, the records not yet read. The
 * caller keeps the file open, so its position lasts from one call to the next.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char record[8192];

	if (argc > 1 && !strcmp(argv[1], "skip"))
		return lseek(STDIN_FILENO, 0, SEEK_END) < 0;
	if (fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK))
		err(1, "fcntl");
	for (;;) {
		const ssize_t len = read(STDIN_FILENO, record, sizeof(record) - 1);
		const char *text;

		if (len < 0 && errno == EPIPE)
			continue;
		if (len < 0 && errno != EAGAIN)
			err(1, "read");
		if (len <= 0)
			return 0;
		record[len] = '\0';
		text = strchr(record, ';');
		if (text)
			printf("%.*s\n", (int)strcspn(text + 1, "\n"), text + 1);
	}
}
