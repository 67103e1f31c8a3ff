#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Unmasked regions in which a 32-bit counter goes full circle. longwrap.sh has the masked one.
#
# vm-rows: arm64 *-arm64
# vm-slow: *

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

testcase full_circle "a count past 2^32 is right or empty, and the latency is right" exact arm64
full_circle() {
	load kbench events=instructions,cycles
	load kbench_hazards
	for ms in 20 4400; do
		for kind in unmasked deaf; do
			tell kbench_hazards "long_$kind" "$ms"
		done
	done
	drain
	cat "$ROWS"
	rows "$ROWS" 4 'abs($latency / (row < 2 ? 20e6 : 4400e6) - 1) < 0.05'
	# Here a nanosecond is an instruction and a cycle.
	for column in instructions cpu_cycles; do
		each "$ROWS" "\$$column == \"\" ? row >= 2 : abs(\$$column - \$latency) < 2000"
	done
}

run_cases
