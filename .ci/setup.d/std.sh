#!/usr/bin/env bash
# The programs that @std's operations are tested against.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"
need_debian cron procps tzdata unzip zip xz-utils gnupg python3-pip python3-venv zypper pacman-package-manager
