#!/usr/bin/env bash
# A terminal to look at, the shells that have completion, and what installing and releasing need.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

need_debian tmux zsh fish git zip
