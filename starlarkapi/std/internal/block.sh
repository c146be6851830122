edit "$STD_PATH" '
  first = ENVIRON["STD_BEGIN"] ""; last = ENVIRON["STD_END"] ""
  for (i = 1; i <= n; i++) {
    if (line[i] == first) { if (from) refuse("line " i " repeats: " first); from = i }
    if (line[i] == last) { if (to || !from) refuse("line " i " has no start of its own: " last); to = i }
  }
  if (from && !to) refuse("line " from " is never followed by: " last)
  if (!from) from = to = n + 1
  for (i = 1; i < from; i++) put(line[i])
  if (ENVIRON["STD_STATE"] == "present") {
    put(first)
    count = split(ENVIRON["STD_CONTENT"], body, "\n")
    for (i = 1; i <= count; i++) { if (body[i] == first || body[i] == last) refuse("the content holds its own marker"); put(body[i]) }
    put(last)
  }
  for (i = to + 1; i <= n; i++) put(line[i])'
report
