[ -z "$STD_MATCH" ] || echo | grep -E -e "$STD_MATCH" >/dev/null || [ $? = 1 ] || die "match is not an extended regular expression"
edit "$STD_PATH" '
  want = ENVIRON["STD_LINE"] ""; keep = ENVIRON["STD_STATE"] == "present"
  for (i = 1; i <= n; i++) {
    if ((want != "" && line[i] == want) || (i in matching)) { found = 1; if (keep) put(want) }
    else put(line[i])
  }
  if (keep && !found) put(want)'
report
