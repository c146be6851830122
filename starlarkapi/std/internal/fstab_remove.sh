edit /etc/fstab '
  for (i = 1; i <= n; i++) {
    split(line[i], field)
    if (field[1] ~ /^#/ || field[2] != ENVIRON["STD_POINT"]) put(line[i])
  }'
[ ! -d /run/systemd/system ] || systemctl daemon-reload
report
