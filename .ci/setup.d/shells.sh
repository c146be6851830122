#!/usr/bin/env bash
# The shells and tools that stand in for other Unix systems in the conformance suite.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

need_debian fish tcsh zsh mksh busybox libarchive-tools perl procps
