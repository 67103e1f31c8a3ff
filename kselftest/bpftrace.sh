#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Samples in bpftrace.
#
# vm-rows: x86

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

testcase fields "bpftrace reads a sample's site, latency, counters and tag" bpftrace tracing
fields() {
	start events=page-faults
	cat >"$TMP/workload" <<-END
		echo masked n=3 >/sys/module/kbench_work/parameters/run
		echo unmasked n=5 faults=3 tag=70 cpu=0 >/sys/module/kbench_work/parameters/run
	END
	bpftrace -q -c "/bin/sh $TMP/workload" -e '
		tracepoint:kbench:sample /args->counter0 == 3/ {
			printf("%s %llu %llu\n", str(args->site), args->latency, args->custom);
		}' >"$TMP/seen"
	same "$(grep . "$TMP/seen")" "$(csv samples.csv '$custom >= 70 { print $site, $latency, $custom }')"
}

run_cases
