#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2317
#
# Every allocation fails in turn. It takes the kernel's fault injection.
# So many loads and unloads would meet QEMU's fault with parallel CPUs; see docs/testing.md.
#
# vm-rows: debug
# vm-boot: --no-parallel
# vm-timeout: 1800

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

FAULTS=/sys/kernel/debug
EVENTS=a=task-clock,b=cycles,allocs=kmem:kmalloc

# Failures are then silent, and strike allocations that may sleep too. They strike only under a
# module's code (by x86's addresses), as the kernel's loader does not survive them all.
inject() {
	for setting in verbose=0 ignore-gfp-wait=0 min-order=0 require-start=0xffffffffa0000000 \
		require-end=0xffffffffff000000; do
		for file in "$FAULTS"/fail*/"${setting%=*}"; do
			defer "echo $(cat "$file") >$file"
			echo "${setting#*=}" >"$file"
		done
	done
}

# in_turn CHECK ARGUMENT...: runs fail_nth with N from 1 until the call is spared, and
# after each, CHECK with "ok" or the errno.
in_turn() {
	check=$1 nth=0 failures=0
	shift
	while :; do
		nth=$((nth + 1))
		result=$(fail_nth "$nth" "$@")
		case $result in
		ok*) ;;
		ENOMEM | EFAULT) failures=$((failures + 1)) ;;
		*) fail "$*: allocation $nth gave $result: $(klog)" ;;
		esac
		"$check" "${result% *}"
		[ "$result" != "ok spared" ] || break
	done
	echo "$*: $((nth - 1)) allocations, $failures errors"
	# Summaries come from kvmalloc(), which outlasts any one failure.
	[ "${3:-}" = summary ] || holds "$failures > 0"
}

after_load() {
	if [ "$1" = ok ]; then
		each counters.csv '$state == "active"'
		rmmod kbench
	fi
	! exists "$DEBUG" /sys/module/kbench || fail "allocation $nth left files behind"
}

testcase at_load "at load: an error with nothing left behind, or a module that works" \
	fault-injection
at_load() {
	inject
	defer "! loaded kbench || rmmod kbench"
	in_turn after_load insmod "$KBENCH_KO" "entries=8 events=$EVENTS mode=summary slices=1"
}

settings() {
	cat "$PARAMS"/*
}

# Either way the old setting is back, and has to work as it did.
after_change() {
	[ "$1" != ok ] || set_param "$old"
	same "$(settings)" "$before" "the settings after allocation $nth"
	work unmasked n=2 allocs=2 cpu="$LAST_CPU"
	rows samples.csv 2 '$site == "unmasked" && (has("switched") || $a > 0 && $b > 0 && $allocs >= 2)'
}

testcase on_change "on reconfiguration: an error, and the old state intact" fault-injection
on_change() {
	inject
	start entries=8 "events=$EVENTS" "cpus=$LAST_CPU" 'sites=*masked'
	before=$(settings)
	for new in events=cs,instructions,frees=kmem:kfree entries=16 cpus=all enable=1 mode=summary \
		slices=1; do
		get_param "${new%%=*}"
		old=${new%%=*}=$VALUE
		in_turn after_change write "$PARAMS/${new%%=*}" "${new#*=}"
	done
}

after_probe() {
	[ "$1" != ok ] || set_param probes=kbench_work_target
	param_is probes kbench_work_target
	work call
	rows samples.csv 1 '$site == "kbench_work_target"'
}

testcase probes "a probe that cannot be had leaves the others on" fault-injection kprobes
probes() {
	inject
	start events=none
	load kbench_targets
	set_param probes=kbench_work_target
	in_turn after_probe write "$PARAMS/probes" kbench_work_target,kbench_target_leaf
}

after_client() {
	if [ "$1" = ok ]; then
		work masked
		work span
		rmmod kbench_work
		same "$(total summary.csv '$n')" 2 samples
		set_param reset=1
	fi
	rows sites.csv 0 '$enabled == 1'
}

testcase client "a client is refused, or has all its sites" fault-injection
client() {
	inject
	load kbench events=none mode=summary nmi=flag
	defer "! loaded kbench_work || rmmod kbench_work"
	in_turn after_client insmod "$KBENCH_MODULES/kbench_work.ko" ""
}

after_read() {
	stats recorded=3
}

testcase files "a file that cannot be opened or read can be the next time" fault-injection
files() {
	inject
	start events=task-clock nmi=flag
	work masked n=3
	for file in stats counters sites summary floor; do
		in_turn after_read read "$DEBUG/$file.csv"
	done
	stats pending=3
	in_turn after_read read "$DEBUG/samples.csv"
	stats pending=0
}

run_cases
