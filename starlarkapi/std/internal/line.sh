edit "$STD_PATH" '
  want = ENVIRON["STD_LINE"] ""; pattern = ENVIRON["STD_MATCH"] ""; keep = ENVIRON["STD_STATE"] == "present"
  for (i = 1; i <= n; i++) {
    if ((want != "" && line[i] == want) || (pattern != "" && line[i] ~ pattern)) { found = 1; if (keep) put(want) }
    else put(line[i])
  }
  if (keep && !found) put(want)'
report
