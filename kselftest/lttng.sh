#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Samples in LTTng, and the example that measures LTTng. "make test-lttng" names
# this script, and gives the guest LTTng.
#
# vm-rows: none
# vm-timeout: 900

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

: "${KBENCH_LTTNG_KO:=${KBENCH_KO%/*}/lttng/kbench_lttng.ko}"
EXAMPLE=$HERE/../docs/examples/lttng

# A machine that runs a session daemon already keeps it.
daemon() {
	[ -e "$KBENCH_LTTNG_KO" ] || skip lttng "kbench_lttng.ko is not built"
	export LTTNG_HOME="$TMP"
	! lttng --no-sessiond list >/dev/null 2>&1 || return 0
	lttng-sessiond --daemonize --kmod-probes=sched
	read -r pid </var/run/lttng/lttng-sessiond.pid || :
	defer "kill $pid && await gone $pid"
}

# session EVENTS [OPTION...]
session() {
	lttng -q create kbench-test --output "$TMP/trace"
	defer "lttng -q destroy kbench-test 2>/dev/null || :"
	lttng -q enable-event --kernel "$@"
	lttng -q start
}

# Ends the session, and leaves its text in $TMP/text and its samples in $TMP/events.csv.
# LTTng's clock counts the nanoseconds of CLOCK_MONOTONIC, so "time" is its cycles.
finish() {
	lttng -q destroy kbench-test
	babeltrace2 --clock-cycles --no-delta "$TMP/trace" >"$TMP/text"
	awk '
		/ kbench_sample: / {
			names = "time"
			values = $1
			gsub(/^\[0*|\]$/, "", values)
			for (i = 2; i < NF; i++) {
				if ($i != "=")
					continue
				value = $(i + 1)
				gsub(/[",]/, "", value)
				names = names "," $(i - 1)
				values = values "," value
			}
			if (!seen++)
				print names
			print values
		}
		END { if (!seen) print "time,custom" }' "$TMP/text" >"$TMP/events.csv"
}

testcase agree "events have their rows' values and times, among the scheduler's" lttng
agree() {
	daemon
	start events=page-faults,absent=99999/1,cs
	load "$KBENCH_LTTNG_KO"
	pin "$LAST_CPU"
	session kbench_sample,sched_switch
	spawn put /sys/module/kbench_work/parameters/run "unmasked n=5 faults=3 sleeps=2 tag=70"
	reap "$JOB"
	finish
	drain

	rows "$TMP/events.csv" 5
	same "$(csv "$TMP/events.csv" '{ print $site, $module, $cpu_id, $timestamp, $latency,
			$custom, $ops, $counter0, $counter2 }')" \
		"$(csv "$ROWS" '{ print $site, $module, $cpu, $timestamp, $latency,
			$custom, $ops, $page_faults, $context_switches }')"
	each "$TMP/events.csv" '$counter0 == 3 && $measured == "0x5" && $tagged == 1'
	each "$TMP/events.csv" '$time >= $timestamp + $latency'

	# On one clock, a row's interval holds exactly the switches that the row counted.
	grep " sched_switch: .* prev_tid = $JOB," "$TMP/text" |
		sed 's/^\[0*\([0-9]*\).*/\1/' >"$TMP/switches"
	csv "$ROWS" "BEGIN { while ((getline t <\"$TMP/switches\") > 0) at[++all] = t + 0 }"'{
		within = 0
		for (i = 1; i <= all; i++)
			within += at[i] > $timestamp + 0 && at[i] < $timestamp + $latency
		if (within < 2 || within != $context_switches)
			bad("LTTng has " within " switches in this interval")
	}'
}

testcase counters "hardware counts agree, and tracing adds nothing to them" lttng exact
counters() {
	daemon
	start events=a=instructions,b=cycles,c=branches,d=branch-misses,e=instructions
	load "$KBENCH_LTTNG_KO"
	work masked n=3 spin=1000
	session kbench_sample
	work masked n=3 spin=1000 tag=70
	finish
	drain
	constant "$ROWS" a >/dev/null
	each "$TMP/events.csv" '$counter0 > 2000 && $measured == "0x1F"'
	same "$(csv "$TMP/events.csv" '{ print $counter0, $counter1, $counter2, $counter3, $counter4 }')" \
		"$(csv "$ROWS" '$custom >= 70 { print $a, $b, $c, $d, $e }')"
}

testcase filter "LTTng's filters see the fields, and kbench may come and go" lttng
filter() {
	daemon
	load "$KBENCH_LTTNG_KO"
	session kbench_sample --filter 'site == "masked" && custom >= 8'
	for mode in samples summary; do
		start events=none nmi=flag "mode=$mode"
		work masked n=10
		work unmasked n=10
		rmmod kbench_work
		rmmod kbench
	done
	finish
	same "$(csv "$TMP/events.csv" '{ printf "%s %s ", $site, $custom }')" \
		"masked 8 masked 9 masked 8 masked 9 "
}

# median SITE METRIC, less the floor
median() {
	csv "$TMP/report.csv" "\$site == \"$1\" && \$metric == \"$2\" { print int(\$median) }"
}

testcase example "the example tells what an LTTng event costs" lttng command exact
example() {
	[ -e "$EXAMPLE/event_cost.ko" ] || skip lttng "docs/examples/lttng is not built"
	daemon
	load kbench
	"$EXAMPLE/run" "$TMP/out"
	param_is events default
	kbench report --format csv "$TMP"/out/*.csv >"$TMP/report.csv"
	each "$TMP/report.csv" '$n == 1000'
	off=$(median off instructions) on=$(median on instructions)
	holds "$off >= 1 && $off <= 3" "a tracepoint that is off is a no-op"
	holds "$on > 100 && $(median contexts instructions) > $on + 3 * 30"

	# What was measured is an event that LTTng really wrote.
	same "$(babeltrace2 "$TMP/out/on-trace" | grep -c 'example_event: .* turn = ')" 1000
	same "$(babeltrace2 "$TMP/out/contexts-trace" | grep -c 'perf_cpu_instructions = [1-9]')" 1000
}

run_cases
