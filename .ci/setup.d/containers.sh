#!/usr/bin/env bash
# podman, for container(...). The tests' containers need no image: they see this machine's programs.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

need_debian podman runc
