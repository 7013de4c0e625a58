# shellcheck shell=bash
# Completes commands and options from the programs' own help, and file names otherwise.
_rimlight() {
  local words word=${COMP_WORDS[COMP_CWORD]} command=("$1")
  [[ $1 == *rimlightd || $COMP_CWORD == 1 ]] || command+=("${COMP_WORDS[1]}")
  if [[ $word == -* ]]; then
    words=$("${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+')
  elif [[ $1 != *rimlightd && $COMP_CWORD == 1 ]]; then
    words=$("$1" --help | awk '/^ +[a-z]/ { print $1 }')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _rimlight rimlight rimlightd
