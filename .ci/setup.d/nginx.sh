#!/usr/bin/env bash
# nginx would start a server on this machine, so it is only downloaded, with the packages that it lacks
# here. The test of examples/nginx installs it in its throwaway roots.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

debs=$STARPROV_TEST_TOOLS/nginx
[[ ! -d $debs ]] || exit 0
rm -rf "$debs.new"
mkdir -p "$debs.new/partial"
download() {
  apt-get install -qq -y --download-only --reinstall --no-install-recommends \
    -o DPkg::Lock::Timeout=300 -o Dir::Cache::archives="$debs.new" nginx nginx-common
}
download || { apt-get update -qq && download; }
rm -rf "$debs.new/partial" "$debs.new/lock"
mv "$debs.new" "$debs"
