#!/usr/bin/env bash
# The servers that shared state is tested against.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

need_conda postgresql postgres postgresql
need_conda seaweedfs weed seaweedfs
