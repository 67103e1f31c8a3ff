# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Completion for kbench. Commands, options, events and sites are asked of the
# program, so they cannot fall behind it.

# The first column of one of the program's tables.
_kbench_names() {
	"${COMP_WORDS[0]}" "$@" --format csv 2>/dev/null | sed '1d; s/,.*//'
}

# _kbench_offer WORD: the lines of standard input that continue the last item of a list.
# They are only compared, never expanded.
_kbench_offer() {
	local last=${1##*,} line
	local head=${1%"$last"}

	while IFS= read -r line; do
		[[ $line != "$last"* ]] || COMPREPLY+=("$head$line")
	done
}

# Readline ends a word at a colon, and tracepoints have one.
_kbench_events() {
	local line=${COMP_LINE:0:${COMP_POINT:-0}}
	local word=${line##*[ =]}

	word=${word:-$1}
	local last=${word##*,}
	_kbench_offer "$word" < <(_kbench_names list ${last:+"$last*"})
	[[ $word != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${word%:*}":}")
}

_kbench_files() {
	compopt -o filenames 2>/dev/null || :
	mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

_kbench() {
	local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]}
	local command=${COMP_WORDS[1]} words=() i

	COMPREPLY=()
	for ((i = 2; i < COMP_CWORD; i++)); do
		[[ $command == record && ${COMP_WORDS[i]} == -- ]] || continue
		if ((i + 1 == COMP_CWORD)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$cur")
		else
			_kbench_files "$cur"
		fi
		return
	done
	# Back to the option in "--option=value" and "-e system:event".
	for ((i = COMP_CWORD; i > 2; i--)); do
		[[ ${COMP_WORDS[i]} == [=:] || ${COMP_WORDS[i - 1]} == [=:] ]] || break
		prev=${COMP_WORDS[i - 2]}
	done
	[[ $cur != = ]] || cur=

	case $prev in
	-e | --events)
		_kbench_events "$cur"
		return
		;;
	-o | --output | --html)
		_kbench_files "$cur"
		return
		;;
	-s | --sites | --old-sites | --new-sites) mapfile -t words < <(_kbench_names status sites) ;;
	--probe)
		mapfile -t words < <(awk -v start="${cur##*,}" \
			'$2 ~ /^[tT]$/ && start != "" && index($3, start) == 1 { print $3 }' /proc/kallsyms)
		;;
	--format) words=(table csv json) ;;
	--nmi) words=(flag discard) ;;
	--by) words=(custom cpu pid comm) ;;
	--stat) words=(median mean p99) ;;
	--unit) words=(auto run boot) ;;
	--table) words=(stats derived scaling) ;;
	status) words=(settings counters sites stats floors) ;;
	export) words=(prometheus trace) ;;
	list) words=(hardware software cache pmu vendor tracepoint) ;;
	esac

	if ((COMP_CWORD == 1)) || [[ $prev == help ]]; then
		mapfile -t words < <("${COMP_WORDS[0]}" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
		words+=(--help --version)
	elif [[ $cur == -* ]]; then
		mapfile -t words < <("${COMP_WORDS[0]}" "$command" --help 2>/dev/null |
			grep -oE '(^ +(-[[:alpha:]], )?|\[)--[a-z][a-z-]+' | sed 's/.*[[ ]//' | sort -u)
	elif ((${#words[@]} == 0)); then
		case $command in run | report | compare | export) _kbench_files "$cur" ;; esac
		return
	fi
	_kbench_offer "$cur" < <(printf '%s\n' "${words[@]}")
}

complete -F _kbench kbench
