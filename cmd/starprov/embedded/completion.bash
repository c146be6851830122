# Completion for starprov. Load it with: source <(starprov completion bash)
_starprov() {
  local line=${COMP_LINE:0:COMP_POINT} words candidate
  read -ra words <<<"$line"
  [[ $line != *' ' ]] || words+=("")
  # Bash breaks words at = and :, and replaces only what follows the last break.
  local typed=${words[${#words[@]}-1]}
  local kept=${typed%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    COMPREPLY+=("${candidate#"$kept"}")
    [[ $candidate != *= ]] || compopt -o nospace 2>/dev/null
  done < <(starprov __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _starprov starprov
