#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Agreement with perf stat, and samples in perf record.
#
# vm-rows: x86 skylake

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

WORK=/sys/module/kbench_work/parameters/run

# perf_stat WORKLOAD SETTING PERF-ARGUMENT...
#
# A shell stops itself before and after the workload, so that perf and kbench
# watch the same stretch of its life, from when SETTING is made. It has run the
# workload before, and so takes no fault of its own. Its id is left in $JOB.
perf_stat() {
	spawn sh -c 'while :; do echo "$1" >"$0"; kill -STOP $$; done' "$WORK" "$1"
	await in_state "$JOB" T
	kill -CONT "$JOB"
	await in_state "$JOB" T
	setting=$2
	shift 2
	perf stat -x, -o "$TMP/perf" "$@" -p "$JOB" -- sh -c '
		echo 1 >"$0/reset"
		echo "${2#*=}" >"$0/${2%=*}"
		sleep 0.1
		kill -CONT $1
		until grep -q "^State:.T" /proc/$1/status; do sleep 0.05; done
		sleep 0.1
		echo 0 >"$0/enable"' "$PARAMS" "$JOB" "$setting"
	drain
}

# agree COLUMN PERF-EVENT [MORE [FEWER]]: perf counted what the rows add up to, within these.
agree() {
	ours=$(total "$ROWS" "\$$1" "\$pid == $JOB")
	theirs=$(awk -F, -v event="$2" '$3 == event { print $1 }' "$TMP/perf")
	echo "$2: kbench $ours, perf $theirs"
	holds "$theirs - $ours >= -${4:-0} && $theirs - $ours <= ${3:-0}"
}

testcase software "faults, switches and filtered tracepoint hits agree with perf stat" perf tracing
software() {
	start events=none
	read -r id <"$TRACING/events/kmem/kmalloc/id"
	filter='bytes_req == 1234'
	with_event -f "$filter" 2 "$id" put "$PARAMS/events" faults,cs,hits=kmem:kmalloc@100
	perf_stat "unmasked n=10 faults=3 sleeps=2" enable=1 -e page-faults,cs
	same "$(total "$ROWS" '$page_faults')" 30 faults
	agree page_faults page-faults
	# Stopping is a switch too, and the shell may be preempted between regions.
	agree context_switches cs 5

	set_param enable=1
	perf_stat "masked n=10 allocs=7 size=1234" nmi=flag -e kmem:kmalloc --filter "$filter"
	same "$(total "$ROWS" '$hits')" 70 hits
	agree hits kmem:kmalloc
}

testcase instructions "instructions agree with perf stat" perf exact
instructions() {
	start events=instructions
	perf_stat "masked n=20 spin=500000" enable=1 -e instructions
	each "$ROWS" '$instructions - 1000000 < 100 && $instructions > 1000000'
	# perf also sees the shell, its system calls and the timer's interrupts.
	agree instructions instructions 300000
}

testcase slices "a task's slices add up to what perf stat counts" perf tracing
slices() {
	events=page-faults,cs
	! can exact || events=$events,instructions,cycles
	start "events=$events"
	perf_stat "call n=10 spin=1000000 faults=30 sleeps=2" slices=1 -e "$events"
	agree page_faults page-faults
	agree context_switches cs
	can exact || return 0
	# The two hand over at different points of a context switch.
	slack=$((3000 * $(total "$ROWS" 1 "\$pid == $JOB")))
	agree instructions instructions "$slack" "$slack"
	agree cpu_cycles cycles $((2 * slack)) $((2 * slack))
}

# perf would look at every module file for symbols, which takes minutes in a guest.
bare_perf() {
	unshare -m sh -c 'mount -t tmpfs none /lib/modules && exec perf "$@"' sh "$@"
}

testcase record "perf record takes samples, with their fields" perf tracing
record() {
	start events=page-faults
	bare_perf record -q -B -N --no-bpf-event -o "$TMP/data" \
		-e kbench:sample --filter 'counter0 == 3' \
		-- sh -c 'echo unmasked n=4 >"$0"; echo unmasked n=5 faults=3 tag=70 >"$0"' "$WORK"
	bare_perf script -i "$TMP/data" -F trace:trace >"$TMP/script"
	same "$(sed 's/.*site=\([a-z]*\) .*latency=\([0-9]*\) .*custom=\([0-9]*\).*/\1 \2 \3/' \
		"$TMP/script")" "$(csv samples.csv '$custom >= 70 { print $site, $latency, $custom }')"
}

run_cases
