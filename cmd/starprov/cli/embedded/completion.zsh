#compdef starprov
# Completion for starprov. Load it, after compinit, with: source <(starprov completion zsh)
_starprov() {
  local -a found open
  found=(${(f)"$(starprov __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( ! $#found )); then
    compset -P '--*='
    _files
    return
  fi
  found=("${(@)found//:/\\:}")
  found=("${(@)found/$'\t'/:}")
  open=(${(M)found:#*=})
  found=(${found:#*=})
  _describe starprov found -- open -S ''
}
if [[ $funcstack[1] == _starprov ]]; then
  _starprov "$@"
else
  compdef _starprov starprov
fi
