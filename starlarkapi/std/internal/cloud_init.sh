if ! command -v cloud-init >/dev/null; then
  [ "$STD_REQUIRED" = yes ] || { echo "no cloud-init"; exit; }
  echo "this host has no cloud-init; required = False allows that" >&2
  exit 1
fi
status=0
cloud-init status --wait --long || status=$?
# Since cloud-init 23.4, 2 means that it finished with warnings.
case $status in 0 | 2) ;; *) echo "cloud-init failed; see /var/log/cloud-init-output.log" >&2; exit 1 ;; esac
