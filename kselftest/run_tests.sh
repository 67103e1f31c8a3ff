#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# run_tests.sh [TEST...]: run the named tests, or all, on this machine as one KTAP
# document. Exits with 1 if any failed, and with 4 if all were skipped.

cd "$(dirname "$0")" || exit 1
# shellcheck source=/dev/null
. ./settings

if [ $# = 0 ]; then
	for script in *.sh; do
		case $script in lib*.sh | run_tests.sh) ;; *) set -- "$@" "$script" ;; esac
	done
fi

status=$(mktemp) || exit 1
trap 'rm -f "$status"' EXIT
trap 'exit 1' HUP INT TERM

echo "KTAP version 1"
echo "1..$#"
number=0 verdict=4
for name; do
	name=${name%.sh}
	number=$((number + 1))
	echo 1 >"$status"
	{
		timeout "${timeout:?}" sh "./$name.sh" 2>&1
		echo $? >"$status"
	} | while IFS= read -r line; do printf '  %s\n' "$line"; done
	read -r result <"$status"
	case $result in
	0)
		echo "ok $number $name"
		[ "$verdict" = 1 ] || verdict=0
		;;
	4) echo "ok $number $name # SKIP no case can run here" ;;
	*)
		echo "not ok $number $name # exit status $result"
		verdict=1
		;;
	esac
done
exit "$verdict"
