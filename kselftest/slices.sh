#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# slices=1: the whole machine, by task.

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

WORK=/sys/module/kbench_work/parameters/run

# A task's last slice ends a little after its parent has been told.
child() {
	spawn put "$WORK" "$*"
	reap "$JOB"
	sleep 0.05
}

testcase rows_by_task "each stretch on a CPU is a row of the task that ran" tracing
rows_by_task() {
	start events=page-faults,cs,task-clock slices=1
	each sites.csv '$module == "kernel" && $kind == "slice" && $enabled == 1' '$site == "slice"'
	child call faults=500 sleeps=20
	set_param slices=0
	drain
	each "$ROWS" '$site == "slice" && has("slice") && $custom == "" && $ops == 1'
	each "$ROWS" '$page_faults != "" && $task_clock > 0'
	# A CPU's first slice is cut by the setting, and not by a switch.
	each "$ROWS" '$context_switches == 1' '$seq'
	holds "$(total "$ROWS" 1 "\$pid == $JOB && \$comm == \"put\"") > 20"
	faults=$(total "$ROWS" '$page_faults' "\$pid == $JOB")
	holds "$faults >= 500 && $faults < 800"
	each "$ROWS" '$page_faults == 0 && $comm ~ /^swapper/' '$pid == 0'

	set_param reset=1
	child call sleeps=2
	stats attempted=0
}

testcase seamless "a CPU's slices follow one another with no gap in time or counts" tracing exact
seamless() {
	start events=instructions,page-faults
	before=$(total counters.csv '$total' '$event == "instructions"')
	set_param slices=1
	child call n=20 spin=1000000 sleeps=1
	set_param slices=0
	after=$(total counters.csv '$total' '$event == "instructions"')
	drain
	csv "$ROWS" '
		row && abs($timestamp - ended) > 50 + $latency / 1000 + last / 1000 { bad("a gap") }
		{ ended = $timestamp + $latency; last = $latency }'
	each "$ROWS" 'abs($instructions - $latency) < 200 + $latency / 500' '$pid'
	holds "$(total "$ROWS" '$instructions' "\$pid == $JOB") > 40000000"
	holds "$(total "$ROWS" '$instructions') < $after - $before"
}

testcase with_regions "slices and regions do not disturb each other" tracing
with_regions() {
	start events=page-faults slices=1 nmi=flag
	work masked n=5
	work unmasked n=5 faults=2 sleeps=1
	set_param slices=0
	drain
	rows "$ROWS" 5 '$site == "masked" && $page_faults == "0"'
	rows "$ROWS" 5 '$site == "unmasked" && $page_faults == 2'
	each "$ROWS" '$page_faults != ""' '$site == "slice"'
}

testcase filtered "slices obey pid and summary mode, and survive a change of events" tracing
filtered() {
	start events=cs slices=1 mode=summary
	self
	set_param enable=0 reset=1 events=page-faults,cs "pid=$SELF" enable=1
	work call sleeps=10
	set_param enable=0
	count=$(total summary.csv '$n' '$metric == "latency"')
	holds "$count >= 9"
	each summary.csv '$sum >= $n - 1 && $max == 1' '$metric == "context_switches" && $n'
	stats "recorded=$count" pending=0
	holds "$(total stats.csv '$skipped') >= 9"
}

run_cases
