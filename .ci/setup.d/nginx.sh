#!/usr/bin/env bash
# nginx would start a server on this machine, so it is only downloaded, with the packages that it lacks
# here. The test of examples/nginx installs it in its throwaway roots.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

debs=$STARPROV_TEST_TOOLS/nginx
[[ ! -d $debs ]] || exit 0
download_debian "$debs.new" nginx nginx-common
mv "$debs.new" "$debs"
