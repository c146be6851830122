#!/usr/bin/env bash
# The servers and programs of the test hosts in internal/testenv/sshfleet.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
need_debian openssh-server openssh-client openssh-sftp-server dropbear-bin sudo iproute2 util-linux mount procps busybox
