# An awk rule that takes a byte-order mark and carriage returns off the lines, and remembers them.
bare='{
  if (NR == 1 && substr($0, 1, 3) == "\357\273\277") { mark = substr($0, 1, 3); $0 = substr($0, 4) }
  cr = sub(/\r$/, "") ? "\r" : ""; ending[$0] = cr; if (NR == 1) usual = cr
}'

# edit FILE PROGRAM: an awk program rewrites line[1..n] with put(). If that differs, it replaces FILE.
# The numbers of the lines that match $STD_MATCH are the keys of matching.
edit() {
  [ -e "$1" ] || [ "$STD_STATE" = present ] || return 0
  prepare "$1"
  # grep does the matching, since some awks take "a{2}" and "\s" for plain text.
  numbers=
  [ -z "$STD_MATCH" ] || numbers=$(LC_ALL=C awk "$bare 1" <"$old" | { LC_ALL=C grep -anE -e "$STD_MATCH" || true; } | cut -d: -f1)
  status=0
  NUMBERS=$numbers LC_ALL=C awk "$bare"'
    function put(text) { out[++m] = text "" }
    function refuse(why) { print why > "/dev/stderr"; exit 1 }
    { line[n = NR] = $0 "" }
    END {
      for (i = split(ENVIRON["NUMBERS"], numbers); i > 0; i--) matching[numbers[i]] = 1
      '"$2"'
      printf "%s", mark
      for (i = 1; i <= m; i++) { print out[i] ((out[i] in ending) ? ending[out[i]] : usual); if (out[i] != line[i]) differs = 1 }
      exit (differs || m != n) ? 0 : 100
    }' <"$old" >"$new" || status=$?
  [ $status != 100 ] || return 0
  [ $status = 0 ] || die "$1 was left as it is"
  commit "$1"
}
