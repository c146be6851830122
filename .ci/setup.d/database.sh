#!/usr/bin/env bash
# PostgreSQL's packages for the full test of examples/database, which installs them in its throwaway roots.
set -euo pipefail
source "$(dirname "$0")/../lib.sh"

debs=$STARPROV_TEST_TOOLS/database
[[ ${STARPROV_TEST_FULL:-} == 1 && ! -d $debs ]] || exit 0
need_apt postgresql
apt_get update
server=$(apt-cache depends postgresql | grep -om1 'postgresql-[0-9]\+')
download_debian "$debs.new" "$server" postgresql-common python3-psycopg2
mv "$debs.new" "$debs"
