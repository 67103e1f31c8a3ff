# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=sh disable=SC2016,SC2034
#
# What the tests of the kbench command share, on top of lib.sh.

# shellcheck source=kselftest/lib.sh
. "$(dirname "$0")/lib.sh"

WORK=/sys/module/kbench_work/parameters/run

# exits STATUS ARGUMENT...: run kbench in $TMP, with its output in the files out and err.
exits() {
	_wanted=$1 _got=0
	shift
	cd "$TMP" || fail "no $TMP"
	kbench "$@" >out 2>err || _got=$?
	[ "$_got" = "$_wanted" ] || fail "kbench $*: status $_got, wanted $_wanted: $(cat err)"
}

# contains FILE REGEX
contains() {
	grep -Eq -- "$2" "$1" || fail "no /$2/ in $1: $(cat "$1")"
}

said() {
	contains "$TMP/err" "$1"
}

# json FILE KEY...: print the value at this path, whose keys may be indices.
json() {
	_file=$1
	shift
	awk -v want="/$(echo "$*" | tr ' ' /)" '
		{ sub(/^ */, ""); sub(/,$/, "") }
		/^[]}]$/ { depth--; next }
		{
			if (list[depth])
				key = items[depth]++
			else if (match($0, /^"[^"]*": /)) {
				key = substr($0, 2, RLENGTH - 4)
				$0 = substr($0, RLENGTH + 1)
			}
			here = depth ? path[depth] "/" key : ""
		}
		/^[[{]$/ { path[++depth] = here; list[depth] = $0 == "["; items[depth] = 0; next }
		here == want { gsub(/^"|"$/, ""); print; found = 1 }
		END { exit !found }' "$_file" || fail "no $* in $_file"
}

all_settings() {
	for _param in "$PARAMS"/*; do
		[ "${_param##*/}" != reset ] || continue
		get_param "${_param##*/}"
		echo "${_param##*/}=$VALUE"
	done
}

remember_settings() {
	SETTINGS=$(all_settings)
}

settings_are_back() {
	[ "$(all_settings)" = "$SETTINGS" ]
}

restored() {
	same "$(all_settings)" "$SETTINGS" settings
}
