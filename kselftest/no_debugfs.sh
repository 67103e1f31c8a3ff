#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# vm-rows: x86 *-x86 debug kcsan
# vm-boot: --no-host --append debugfs=off
#
# A kernel without debugfs. There, lib.sh would give up before any case.

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

echo "KTAP version 1"
if ! grep -qw debugfs=off /proc/cmdline; then
	echo "1..0 # SKIP needs debugfs-off: a kernel booted with debugfs=off"
	exit 4
fi

echo 1..1
title="with debugfs=off, loading fails and says why"
if insmod "$KBENCH_KO" 2>/dev/null || loaded kbench || ! dmesg | grep -q 'kbench: .*debugfs=off'; then
	dmesg | sed -n 's/.*kbench/# &/p'
	echo "not ok 1 $title"
	exit 1
fi
echo "ok 1 $title"
