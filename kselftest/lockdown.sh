#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Lockdown cannot be lowered again, so this is for a guest of its own.
#
# vm-rows: x86 *-x86 6.12-rt debug kcsan
# vm-boot: --no-host

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

LOCKDOWN=/sys/kernel/security/lockdown

testcase locked "under lockdown, settings change and every file is read" vm lockdown
locked() {
	# First, as the modules are not signed.
	start events=none nmi=flag
	for level in integrity confidentiality; do
		echo "$level" >"$LOCKDOWN"
		grep -q "\[$level\]" "$LOCKDOWN"
		set_param reset=1 events=none events=task-clock entries=100 enable=1 mode=samples
		work masked n=3 tag=5 cpu=0
		rows samples.csv 3 '$custom == 5 + row && $task_clock > 0'
		stats attempted=3 recorded=3 pending=0
		reading nonblocking
		each counters.csv '$state == "active"'
		each sites.csv '$enabled == 1'
		each floor.csv '$latency != ""'
		set_param mode=summary
		work masked n=4
		each summary.csv '$n == 4'
	done
}

run_cases
