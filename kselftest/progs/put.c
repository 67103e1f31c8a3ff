// SPDX-License-Identifier: GPL-2.0-only
/*
 * put [-t] FILE [TEXT]: write TEXT and a newline in one call, with -t from a
 * second thread. With no TEXT, only open FILE for reading. A failure prints the
 * errno's name, which shells hide.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *put(void *arg)
{
	char **argv = arg, *text = argv[1];
	const int fd = open(argv[0], text ? O_WRONLY : O_RDONLY);

	if (fd >= 0 && !text)
		exit(0);
	if (fd >= 0) {
		const size_t len = strlen(text) + 1;

		text[len - 1] = '\n';
		if (write(fd, text, len) == (ssize_t)len)
			exit(0);
	}
	puts(strerrorname_np(errno));
	exit(1);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc == 4 && !strcmp(argv[1], "-t")) {
		if (pthread_create(&thread, NULL, put, argv + 2))
			errx(2, "cannot start a thread");
		pthread_join(thread, NULL);
	} else if (argc == 2 || argc == 3) {
		put(argv + 1);
	}
	errx(2, "usage: put [-t] FILE [TEXT]");
}
