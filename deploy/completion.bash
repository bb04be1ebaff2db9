# shellcheck shell=bash
# Completes sinoflow's commands, options and choices from its own help, and otherwise file names.

_sinoflow() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} offered=
  local command=("${COMP_WORDS[0]}" "${COMP_WORDS[1]}")
  [[ ! ${COMP_WORDS[1]} =~ ^(simulate|run)$ ]] || command+=("${COMP_WORDS[2]:-}")
  if [ "$word" = = ]; then # bash splits --name=value at the sign
    word=
  elif [ "$before" = = ]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  if [ "$COMP_CWORD" -eq 1 ]; then
    offered=$("${command[0]}" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
  elif [ "$before" = simulate ]; then
    offered='pulsar ct'
  elif [ "$before" = --detect ]; then
    offered='void inclusion change'
  elif [[ ${COMP_WORDS[1]} = control && $word != -* && $before != -* ]]; then
    offered='status start stop flats darks set'
  elif [[ $word == -* ]]; then
    offered=$("${command[@]}" --help 2>/dev/null | sed -n 's/^  \(--[a-z0-9-]*\).*/\1/p')
  elif [[ $before =~ ^--[a-z0-9-]+$ ]]; then
    offered=$("${command[@]}" --help 2>/dev/null |
      sed -n "s/^  $before=\([^ ]*|[^ ]*\) .*/\1/p" | tr '|' '\n' | grep -v '[A-Z]')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}

complete -o default -F _sinoflow sinoflow
