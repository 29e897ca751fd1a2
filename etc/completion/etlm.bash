# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Completes commands and options. Where none fits, Bash offers file names.

_etlm() {
	local typed=${COMP_WORDS[COMP_CWORD]} command=() i candidate

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		-c | --config)
			[[ ${COMP_WORDS[++i]} != = ]] || ((i++))
			((i < COMP_CWORD)) || return 0
			;;
		-*) ;;
		*) command+=("${COMP_WORDS[i]}") ;;
		esac
	done
	while read -r candidate; do
		if [[ $candidate == "$typed"* && ($typed || $candidate != -*) ]]; then
			COMPREPLY+=("$candidate")
		fi
	done < <("$1" --complete "${command[@]}" 2>/dev/null | sort -u)
}

complete -o default -F _etlm etlm
