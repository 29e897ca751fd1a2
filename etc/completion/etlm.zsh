#compdef etlm
# SPDX-License-Identifier: Apache-2.0
# Completes commands and options, or file names where none fits.

local -a command candidates
local -i i

for ((i = 2; i < CURRENT; i++)); do
	case $words[i] in
	-c | --config) ((++i < CURRENT)) || { _files; return } ;;
	-*) ;;
	*) command+=($words[i]) ;;
	esac
done
candidates=(${(f)"$($words[1] --complete $command 2>/dev/null)"})
[[ -n $PREFIX ]] || candidates=(${candidates:#-*})
compadd -a candidates || _files
