#!/usr/bin/env bash
# A terminal to look at, the shells that have completion, age, what installing and releasing need, and
# the packages that examples/web-stack installs.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

need_debian age tmux zsh fish git zip curl python3 dpkg-dev

# The test hosts have no network, so they install from this folder. Nothing of it is installed here.
repository=$STARPROV_TEST_TOOLS/web-stack
[[ ! -d $repository ]] || exit 0
download_debian "$repository.new" haproxy redis-server python3-redis
(cd "$repository.new" && dpkg-scanpackages . >Packages)
mv "$repository.new" "$repository"
