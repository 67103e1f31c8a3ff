#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# The tracepoint kbench:sample, through ftrace.
#
# vm-slow: skylake* zen

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

# An instance of its own leaves the machine's trace alone.
trace_samples() {
	TRACE=$TRACING/instances/kbench_test
	mkdir "$TRACE"
	defer "rmdir $TRACE"
	echo 1 >"$TRACE/events/kbench/sample/enable"
}

# The fields of each event so far, as CSV in $TMP/events.csv.
events() {
	awk '
		sub(/.* sample: +/, "") {
			names = values = ""
			for (i = 1; i <= NF && $i !~ /,/; i++) {
				split($i, pair, "=")
				names = names (i > 1 ? "," : "") pair[1]
				values = values (i > 1 ? "," : "") pair[2]
			}
			if (!seen++)
				print names
			print values
		}
		END { if (!seen) print "site,custom" }' "$TRACE/trace" >"$TMP/events.csv"
}

testcase fields "an event has the values of its row" tracing
fields() {
	load kbench events=none
	load_pmu
	pin 0
	set_param "events=a=$PMU/1,absent=99999/1,b=$PMU/9"
	trace_samples
	# The kernel's filter sees the fields themselves, however they are printed.
	echo 'counter0 == 5 && counter2 == 45 && measured == 5 && tagged == 1 && ops == 1' \
		'&& site == "tick" && module == "kbench_pmu"' >"$TRACE/events/kbench/sample/filter"
	tell kbench_pmu tick 24
	events
	list='{ print $site, $timestamp, $latency, $custom }'
	rows "$TMP/events.csv" 3
	same "$(csv "$TMP/events.csv" "$list")" "$(csv samples.csv "\$a == 5 $list")"
}

testcase after_filters "it fires for what passes the filters, in either mode, full or not" tracing
after_filters() {
	start events=none entries=1 nmi=flag
	trace_samples
	for kind in masked unmasked span; do
		set_param pid=1
		work "$kind"
		set_param pid=0 min_latency_ns=100000000000
		work "$kind"
		set_param min_latency_ns=0 mode=summary
		work "$kind" tag=100
		set_param mode=samples
		work "$kind" n=9 tag=101
	done
	cat "$DEBUG/floor.csv" >/dev/null
	events
	rows "$TMP/events.csv" 30
	each "$TMP/events.csv" '$custom >= 100'
}

testcase outside "tracing adds nothing to a sample" tracing exact
outside() {
	start events=instructions
	work masked n=3 spin=100
	trace_samples
	work masked n=3 spin=100
	constant samples.csv instructions >/dev/null
	events
	rows "$TMP/events.csv" 3
}

testcase trigger "a slow sample can take a stack trace" tracing
trigger() {
	start events=none nmi=flag
	trace_samples
	echo 0 >"$TRACE/events/kbench/sample/enable"
	trigger=$TRACE/events/kbench/sample/trigger
	echo 'stacktrace if latency > 100000 && custom == 7' >"$trigger"
	defer "echo '!stacktrace' >$trigger"
	work masked n=10 slow=2000000 at=7
	# Before Linux 6.5 the stack goes to the top-level buffer.
	cat "$TRACE/trace" "$TRACING/trace" | grep -q '=> run_' || fail "no stack of the caller"
}

run_cases
