// SPDX-License-Identifier: GPL-2.0-only
/*
 * as_nobody read|write FOLDER FILE...: print the FILEs that a user who is not
 * root can open so. FOLDER is opened as root, since distributions differ in who
 * may enter debugfs, and the files' own modes must be enough.
 */
#include <grp.h>

#include "prog.h"

#define NOBODY 65534

int main(int argc, char **argv)
{
	int folder;

	if (argc < 4)
		errx(2, "usage: as_nobody read|write FOLDER FILE...");
	folder = must_open(argv[2], O_RDONLY | O_DIRECTORY);
	CHECK(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
	for (int i = 3; i < argc; i++) {
		if (openat(folder, argv[i], strcmp(argv[1], "read") ? O_WRONLY : O_RDONLY) >= 0)
			puts(argv[i]);
		else if (errno != EACCES)
			err(1, "%s", argv[i]);
	}
	return 0;
}
