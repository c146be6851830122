#!/usr/bin/env bash
# PostgreSQL's packages for the full test of examples/database, which installs them in its throwaway roots.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

debs=$STARPROV_TEST_TOOLS/database
[[ ${STARPROV_TEST_FULL:-} == 1 && ! -d $debs ]] || exit 0
rm -rf "$debs.new"
mkdir -p "$debs.new/partial"
download() {
  local server
  server=$(apt-cache depends postgresql | grep -om1 'postgresql-[0-9]\+') &&
    apt-get install -qq -y --download-only --reinstall --no-install-recommends -o DPkg::Lock::Timeout=300 \
      -o Dir::Cache::archives="$debs.new" "$server" postgresql-common python3-psycopg2
}
download || { apt-get update -qq && download; }
rm -rf "$debs.new/partial" "$debs.new/lock"
mv "$debs.new" "$debs"
