# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the scripts of this folder share.

set -euo pipefail
top=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck disable=SC2034
version=$(<"$top/VERSION")

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Prints the files under these paths of the checkout, without what a build left there.
list_sources() {
	local pattern ignored=(-name .git)

	for pattern in '*.o' '*.o.d' '*.ko' '*.mod' '*.mod.c' '.*.cmd' Module.symvers \
		       modules.order __pycache__ '.*_cache'; do
		ignored+=(-o -name "$pattern")
	done
	(cd "$top" && find "$@" \( -path ./build -o "${ignored[@]}" \) -prune -o ! -type d -print) |
		sed 's|^\./||' | LC_ALL=C sort
}

# Usage: copy_sources FOLDER PATH...
# Times are kept, so that kbuild sees no change where there is none.
copy_sources() {
	mkdir -p "$1"
	list_sources "${@:2}" | tar -C "$top" -c --format=posix --mode=u+w,go=u-w -T - |
		tar -C "$1" -xp --no-same-owner
}

# The time to stamp a release with, in seconds.
source_date() {
	if [[ ${SOURCE_DATE_EPOCH:-} ]]; then
		echo "$SOURCE_DATE_EPOCH"
	elif [[ -e $top/.git ]]; then
		git -C "$top" log -1 --format=%ct
	else
		stat -c %Y "$top/VERSION"
	fi
}
