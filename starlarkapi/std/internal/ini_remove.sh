# Removes a key, or with no key the header of a section that holds nothing.
edit "$STD_PATH" '
  section = ENVIRON["STD_SECTION"] ""; key = ENVIRON["STD_KEY"] ""; inside = section == ""
  for (i = 1; i <= n; i++) {
    name = line[i]
    if (header = name ~ /^[ \t]*\[.*\]/) { sub(/^[ \t]*\[/, "", name); sub(/\].*/, "", name) } else sub(/=.*/, "", name)
    gsub(/^[ \t]+|[ \t]+$/, "", name)
    if (header) inside = name == section
    for (j = i + 1; j <= n && line[j] ~ /^[ \t]*$/; j++) continue
    if (key == "") drop = header && (j > n || line[j] ~ /^[ \t]*\[/); else drop = !header && name == key
    if (!inside || !drop) put(line[i])
  }'
report
