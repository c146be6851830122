#!/usr/bin/env bash
# The C compiler that the race detector needs.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

go build -race runtime/cgo 2>/dev/null || need_debian gcc libc6-dev
