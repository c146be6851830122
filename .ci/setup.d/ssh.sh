#!/usr/bin/env bash
# The servers and programs of the test hosts in internal/testenv/sshfleet.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
status=0
need_debian openssh-server openssh-client openssh-sftp-server dropbear-bin sudo iproute2 util-linux mount procps busybox acl attr ||
  status=1
# Debian's OpenSSH is too old for some keywords, and for PerSourcePenalties.
need_conda openssh sshd 'openssh>=10.5p1'
exit "$status"
