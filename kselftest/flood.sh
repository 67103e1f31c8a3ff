#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Two CPUs record against a live reader, faster than it can follow.
#
# vm-boot: --parallel

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

testcase million "each of a million samples arrives once or is counted as lost" smp
million() {
	start events=instructions entries=4096
	flood 500000 0 "$LAST_CPU" >"$TMP/seen.csv"
	param_is regions 1000000 kbench_work
	stats attempted=1000000 invalid=0 skipped=0 pending=0
	for cpu in 0 "$LAST_CPU"; do
		arrived=$(total "$TMP/seen.csv" '$rows' "\$cpu == $cpu")
		gaps=$(total "$TMP/seen.csv" '$gaps' "\$cpu == $cpu")
		echo "CPU $cpu: $arrived rows, $gaps lost"
		each stats.csv "\$recorded == $arrived && \$full + \$nmi == $gaps" "\$cpu == $cpu"
	done
	# More than the buffers hold, or the reader was not live.
	holds "$(total stats.csv '$recorded') > 4 * 4096"
}

testcase tiny_buffer "the same through a buffer of a few rows"
tiny_buffer() {
	start events=none entries=2
	flood 50000 "$LAST_CPU" >"$TMP/seen.csv"
	stats attempted=50000 "recorded=$(total "$TMP/seen.csv" '$rows')" invalid=0 pending=0
}

run_cases
