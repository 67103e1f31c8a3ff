#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# A region that is longer than a 32-bit counter can tell.
#
# vm-rows: arm64 *-arm64
# vm-slow: *

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

testcase lap "a counter that laps inside a region is right or empty" exact arm64
lap() {
	start events=instructions,cycles,task-clock
	work masked spin=2200000000
	drain
	each "$ROWS" 'abs($latency - 4.4e9) < 1e6 && abs($task_clock - 4.4e9) < 1e6'
	each "$ROWS" '$instructions == "" || abs($instructions - 4.4e9) < 1000'
	each "$ROWS" '$cpu_cycles == "" || abs($cpu_cycles - 4.4e9) < 1000'
	work masked spin=1000
	each samples.csv 'abs($instructions - 2000) < 1000'
}

run_cases
