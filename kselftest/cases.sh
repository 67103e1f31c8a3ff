#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Benchmark cases and the suite, run through the module's parameter alone.

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

CASES=/sys/module/kbench_cases/parameters

begin() {
	load kbench nmi=flag "$@"
	load kbench_cases
	defer stop
}

at_rest() {
	get_param run
	[ -z "$VALUE" ]
}

stop() {
	set_param run=
	await at_rest
}

run() {
	set_param "run=$*"
	await at_rest
}

runner_is() {
	grep -q "^$1," "$DEBUG/runner.csv"
}

# outcome CASE STATE [MESSAGE-REGEX]
outcome() {
	each cases.csv "\$state == \"$2\" && \$message ~ /${3:-^\$}/" "\$site == \"$1\""
}

# costs CASE INSTRUCTIONS: for each operation, less the floor. Only an interrupt can add to a sample.
costs() {
	_floor=$(constant "$TMP/floor" instructions "\$kind == \"${3:-masked}\"")
	csv "$ROWS" "
		\$site == \"$1\" && \$instructions != \"\" && !has(\"nmi\") {
			cost = (\$instructions - $_floor) / \$ops
			right += cost == $2
			if (cost < $2 || (cost > $2 && !has(\"unmasked\")))
				bad(\"costs \" cost \", not $2\")
		}
		END { if (right < 5) bad(\"$1 cost $2 only \" right + 0 \" times; at last \" cost) }"
}

testcase exact "a case of K instructions costs K an operation, batched or not" exact
exact() {
	begin events=instructions
	cat "$DEBUG/floor.csv" >"$TMP/floor"
	run 'k*,quarter,chilly samples=10 warmup=2 evict=65536'
	drain
	costs k0 0
	costs k1_x1024 1
	costs quarter 0.25
	for name in k7 k7_x64 k7_x100 k7_hooked chilly; do
		costs "$name" 7
	done
	costs k7_unmasked 7 unmasked
	costs k7_x64_unmasked 7 unmasked
}

testcase samples "samples have their ops and flags, come from a pinned thread, and omit the warm-up"
samples() {
	begin events=none
	each runner.csv '$state == "idle"'
	each sites.csv '$kind == "case" && $file ~ /kbench_cases.c$/' '$site == "k7"'
	run k7,k7_x100,kbench-cases:k7_unmasked samples=5 warmup=3
	drain
	stats attempted=15 recorded=15
	rows "$ROWS" 5 '$site == "k7" && $ops == 1 && !has("unmasked")'
	rows "$ROWS" 5 '$site == "k7_x100" && $ops == 100'
	rows "$ROWS" 5 '$site == "k7_unmasked" && has("unmasked")'
	each "$ROWS" '$custom == "" && $comm == "kbench/" $cpu && $module == "kbench_cases"'
	each "$ROWS" "\$cpu == ($NR_CPUS > 1)"
	each runner.csv '$state == "done" && $turns == 3 && $turns_done == 3 && $message == ""'
	each cases.csv '$state == "done" && $samples == 5' '$site == "k7"'
	outcome k0 idle
	set_param cpus=0
	run k7
	rows samples.csv 200 '$cpu == 0'
}

testcase sweeps "a sweep puts each argument into custom"
sweeps() {
	begin events=none
	each cases.csv '$arguments == "0|50|7" && $bytes == "argument"' '$site == "listed"'
	each cases.csv '$arguments == "4|8|16|32|64" && $bytes == ""' '$site == "powers"'
	run listed samples=2
	drain
	for argument in 0 50 7; do
		rows "$ROWS" 2 "\$custom == \"$argument\""
	done
	run powers min_arg=8 max_arg=32
	drain
	rows "$ROWS" 9
	same "$(total "$ROWS" '$custom')" $((3 * (8 + 16 + 32)))
}

testcase shuffled "each round takes every case once, in an order of its own"
shuffled() {
	begin events=none
	run base,twin,longer samples=1 warmup=0 rounds=40
	csv samples.csv '
		{ if (seen[int(row / 3), $site]++) bad("twice in a round"); order = order $site }
		row % 3 == 2 { orders += !had[order]++; order = "" }
		END { if (NR != 121 || orders < 4) bad(orders " orders in " NR - 1 " rows") }'
}

testcase steps "set-up and tear-down surround the body, with IRQs on, also when one fails"
steps() {
	begin events=none
	run stepper samples=2 warmup=1
	param_is steps sbXabXabXat kbench_cases
	rows samples.csv 2
	for each in s:s:0 b:sbXabt:1 x:sbXabXat:1 a:sbXabXat:2 t:sbXabXabXat:3; do
		letter=${each%%:*} rest=${each#*:}
		printf %s "$letter" >"$CASES/fail"
		klog >/dev/null
		run stepper,k7 samples=3 warmup=0
		param_is steps "${rest%:*}" kbench_cases
		outcome stepper failed "^step $letter%2C as asked\$"
		logged 1 "stepper of kbench_cases failed: step $letter, as asked\$"
		outcome k7 'done'
		rows samples.csv "${rest#*:}" '$site == "stepper"'
	done
	printf e >"$CASES/fail"
	run stepper
	outcome stepper failed 'setup returned -12'
}

testcase skips "a skip leaves out one argument, and says why"
skips() {
	begin events=none
	run '*_skipped' samples=2 rounds=2
	outcome some_skipped 'done' '^with 1: odd$'
	outcome all_skipped skipped odd
	drain
	rows "$ROWS" 4
	each "$ROWS" '$site == "some_skipped" && $custom == 2'
}

testcase masking "a masked case that enables IRQs, or masks them for long, fails"
masking() {
	begin events=none
	run enables_irqs,too_long warmup=10
	outcome enables_irqs failed 'enabled IRQs.*unmasked'
	outcome too_long failed 'over 100 ms'
	stats attempted=0
}

testcase time_limit "a slow case ends with its time, unless a number of samples was asked for"
time_limit() {
	begin events=none
	run sleeper time_ms=100
	each cases.csv '$state == "done" && $samples >= 1 && $samples <= 5' '$site == "sleeper"'
	each samples.csv 'has("switched") && $latency >= 19000000'
	run sleeper samples=60 warmup=0
	rows samples.csv 60
}

# The gap between two samples holds the eviction: at least one instruction for each line.
testcase cold "a cold case has the caches evicted before each sample" exact
cold() {
	begin events=none
	gaps='row && ($timestamp - last > 8388608 / 128) == cold { right++ } { last = $timestamp }
		END { if (right < 8) bad("only " right + 0 " gaps are right") }'
	for each in 'chilly:1' 'k7 cold=1:1' 'chilly cold=0:0' 'k7:0'; do
		run "${each%:*} samples=10 evict=8388608"
		csv samples.csv "BEGIN { cold = ${each#*:} } $gaps"
	done
}

testcase contention "threads set up, start each sample and tear down together" smp
contention() {
	begin events=none
	run together threads=2 samples=20 warmup=2
	outcome together 'done'
	drain
	rows "$ROWS" 40
	rows "$ROWS" 20 '$cpu == 1'
}

testcase waits "with no reader it waits, says so, and loses nothing"
waits() {
	begin events=none entries=8
	set_param 'run=k7 samples=50'
	await runner_is waiting
	logged 1 'waiting for room.*samples.csv'
	each runner.csv '$site == "k7" && $module == "kbench_cases" && $turns_done == 0'
	param_is run 'k7 samples=50'
	set_param 'run=k7 samples=50'
	refused run=k0 EBUSY 'under way'
	spawn cat "$DEBUG/stream.csv" >"$ROWS"
	await at_rest
	stats attempted=50 recorded=50 full=0
	outcome k7 'done'
}

testcase one_entry "so it does with a buffer of one row"
one_entry() {
	begin events=none entries=1
	spawn cat "$DEBUG/stream.csv" >"$ROWS"
	run k7 samples=10
	stats attempted=10 recorded=10
}

endless() {
	set_param "run=$1 samples=4000000000 ${2:-}"
	await runner_is waiting
}

testcase interrupted "an empty line, enable=0 and mode=summary each stop a run, with its tear-down"
interrupted() {
	begin events=none entries=4
	endless stepper
	stop
	outcome stepper stopped interrupted
	each runner.csv '$state == "stopped" && $message == "interrupted"'
	get_param steps kbench_cases
	same "${VALUE##*X}" at
	for each in 'enable=0:turned off' 'mode=summary:batch size'; do
		set_param enable=1
		endless k7_x64
		set_param "${each%:*}"
		await at_rest
		outcome k7_x64 stopped "${each#*:}"
	done
	stats full=0
}

testcase unloading "a case's module stays while it runs, and takes its cases along when it goes"
unloading() {
	begin events=none entries=4
	endless k7
	rmmod kbench_cases 2>/dev/null && fail "unloaded under the runner"
	each runner.csv '$state == "waiting"'
	stop
	rmmod kbench_cases
	rows cases.csv 0
	refused run=k7 ENODEV 'no case matches k7'
	each samples.csv '$site == "k7"'
}

testcase forced "a forced rmmod stops the run first" vm
forced() {
	begin events=none entries=4
	endless stepper
	if ! rmmod -f kbench_cases 2>/dev/null; then
		each runner.csv '$state == "waiting"'
		skip force-unload CONFIG_MODULE_FORCE_UNLOAD
	fi
	each runner.csv '$state == "stopped"'
	rows cases.csv 0
}

testcase offline "a run ends in order when one of its CPUs goes offline" hotplug
offline() {
	begin events=none "cpus=0,$LAST_CPU"
	for threads in 1 2; do
		set_param reset=1 "run=together samples=4000000000 threads=$threads"
		await grep -q "^$LAST_CPU,[1-9]" "$DEBUG/stats.csv"
		set_cpu "$LAST_CPU" 0
		await at_rest
		outcome together stopped "CPU $LAST_CPU went offline"
		[ "$threads" = 2 ] || each samples.csv "\$cpu == $LAST_CPU"
		set_cpu "$LAST_CPU" 1
	done
	run together threads=2 samples=3
	outcome together 'done'
}

testcase summary "a summary takes plain cases, and refuses batches and sweeps"
summary() {
	begin events=none mode=summary entries=1
	run k7 samples=500
	each summary.csv '$site == "k7" && $n == 500'
	refused run=k7_x64 EINVAL 'mode=summary.*k7_x64'
	refused run=listed EINVAL 'mode=summary.*listed'
}

testcase refusals "a bad request is refused with its cause"
refusals() {
	begin events=none
	refused run=nothing ENODEV 'no case matches nothing'
	refused 'run=k7 k0' EINVAL '"k0" is not an option'
	refused 'run=k7 samples=0' EINVAL 'samples= takes a number from 1'
	refused 'run=k7 warmup' EINVAL 'warmup= takes'
	refused run=samples=5 EINVAL 'cases come first'
	refused "run=k7 threads=$((NR_CPUS + 1))" EINVAL "cpus has $NR_CPUS online"
	refused 'run=listed min_arg=51' EINVAL 'no argument'
	refused 'run=listed min_arg=2 max_arg=1' EINVAL 'above max_arg'
	set_param sites=k0
	refused run=k7 EINVAL 'cases are off'
	stats attempted=0
}

testcase at_load "a run that is asked for at load starts when its cases come"
at_load() {
	load kbench events=none run=k7
	each runner.csv '$state == "armed"'
	load kbench_version1
	param_is run k7
	load kbench_cases
	await at_rest
	outcome k7 'done'
}

testcase disabled "with KBENCH_DISABLE, cases need no kbench"
disabled() {
	load kbench_cases_off
	same "$(grep -c 'kbench_.*case_.*kbench_cases_off' /proc/kallsyms)" 0 "symbols of cases"
}

testcase suite "every case of the suite runs, alone and on every CPU"
suite() {
	load kbench nmi=flag
	load "${KBENCH_KO%/*}/suite/kbench_suite.ko"
	defer stop
	run '* samples=2 warmup=1 max_arg=65536'
	rows cases.csv 19
	each cases.csv '$state == "done" && $samples >= 2 && $message == ""' '$site != "cross_cpu_call"'
	if can smp; then
		outcome cross_cpu_call 'done'
		run '* samples=2 warmup=1 max_arg=4096 threads=2'
		each cases.csv '$state == "done" && $samples >= 4'
	else
		outcome cross_cpu_call skipped 'second CPU'
	fi
	stats invalid=0 full=0
}

run_cases
