# Completion for starprov. Load it with: source <(starprov completion bash)
_starprov() {
  local line=${COMP_LINE:0:COMP_POINT} words=() typed='' quote='' char candidate i
  # Split the line as the shell would, but expand nothing.
  for ((i = 0; i < ${#line}; i++)); do
    char=${line:i:1}
    case $quote$char in
      \'\' | \"\") quote='' ;;
      \' | \") quote=$char ;;
      \\) typed+=${line:i+1:1} i=$((i + 1)) ;;
      ' ') [[ -z $typed ]] || words+=("$typed") && typed='' ;;
      *) typed+=$char ;;
    esac
  done
  # Bash breaks words at = and :, and replaces only what follows the last break or an open quote.
  local kept=${typed%"${2//\\/}"}
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    [[ $candidate != *= ]] || compopt -o nospace 2>/dev/null
    candidate=${candidate#"$kept"}
    case $quote in
      '') [[ -z $candidate ]] || printf -v candidate %q "$candidate" ;;
      \') [[ $candidate != *\'* ]] || continue ;;
      \") [[ $candidate != *[\"\$\`\\!]* ]] || continue ;;
    esac
    COMPREPLY+=("$candidate")
  done < <(starprov __complete "${words[@]:1}" "$typed" 2>/dev/null)
}
complete -o default -F _starprov starprov
