# shellcheck shell=bash
# What the scripts in .ci share. Source it.

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# STARPROV_TEST_ROOT says whether root is to be had. Set it to 0 to keep these scripts from using sudo.
if [[ -z ${STARPROV_TEST_ROOT:-} ]]; then
  export STARPROV_TEST_ROOT=0
  if ((EUID == 0)) || sudo -n true 2>/dev/null || { [[ -t 0 ]] && command -v sudo >/dev/null && sudo -v; }; then
    STARPROV_TEST_ROOT=1
  fi
fi
has_root() { [[ $STARPROV_TEST_ROOT == 1 ]]; }

if has_root; then
  export STARPROV_TEST_TOOLS=${STARPROV_TEST_TOOLS:-/var/cache/starprov-test}
else
  export STARPROV_TEST_TOOLS=${STARPROV_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/starprov-test}
fi

# lacking TEXT: says what stands in the way, and fails.
lacking() {
  echo "${0##*/}: $*" >&2
  return 1
}

need_root() { has_root || lacking "needs root or sudo, for $*"; }

need_apt() {
  { has_root && command -v apt-get >/dev/null; } || lacking "needs root or sudo on Debian or Ubuntu, for $*"
}

need_micromamba() {
  command -v micromamba >/dev/null || lacking "needs micromamba on PATH, for $*"
}

# Runs a command as root where that is to be had, with this user's PATH, Go caches and STARPROV_ settings.
as_root() {
  if ((EUID == 0)) || ! has_root; then
    "$@"
    return
  fi
  local name kept=("PATH=$PATH:/usr/sbin:/sbin" "GOMODCACHE=$(go env GOMODCACHE)" "GOCACHE=$STARPROV_TEST_TOOLS/go-build")
  for name in "${!STARPROV_@}" FLEET GOFLAGS; do
    [[ -z ${!name:-} ]] || kept+=("$name=${!name}")
  done
  sudo env "${kept[@]}" "$@"
}

# Runs a command as root in a network that has only loopback. Whatever it starts ends with it.
# Tests send signals, which nohup or a background shell would leave ignored.
# internal/testenv/need knows this place by the name that process 1 gets here.
offline() {
  need_root "a network of its own" || return
  as_root env --default-signal unshare --net --mount --pid --fork --kill-child --mount-proc \
    sh -c 'ip link set lo up && { "$@"; exit; }' offline "$@"
}

apt_get() {
  as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# Installs the Debian packages that are missing, and enables and starts none of their services.
need_debian() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  need_apt "${missing[@]}" || return
  local program stand_ins status=0
  stand_ins=$(mktemp -d)
  for program in deb-systemd-helper deb-systemd-invoke invoke-rc.d systemctl update-rc.d; do
    ln -s "$project/.ci/no-services" "$stand_ins/$program"
  done
  apt_get update &&
    apt_get install -y --no-install-recommends -o DPkg::Path="$stand_ins:/usr/sbin:/usr/bin:/sbin:/bin" "${missing[@]}" || status=$?
  rm -r "$stand_ins"
  return "$status"
}

# download_debian DIR PACKAGE...: makes DIR anew, with the packages and those that they need and this machine lacks.
download_debian() {
  local folder=$1
  shift
  need_apt "$@" || return
  rm -rf "$folder"
  mkdir -p "$folder/partial"
  local download=(apt_get install -y --download-only --reinstall --no-install-recommends -o Dir::Cache::archives="$folder" "$@")
  "${download[@]}" || { apt_get update && "${download[@]}"; } || return
  rm -rf "$folder/partial" "$folder/lock"
}

# need_conda NAME PROGRAM PACKAGE...: installs conda-forge packages in $STARPROV_TEST_TOOLS/NAME,
# unless PROGRAM is already in its bin folder.
need_conda() {
  local prefix=$STARPROV_TEST_TOOLS/$1 program=$2
  shift 2
  [[ ! -x $prefix/bin/$program ]] || return 0
  need_micromamba "$@" || return
  as_root micromamba create -q -y -p "$prefix" -c conda-forge "$@" && return
  as_root rm -rf "$prefix" # tests would take a part for the whole
  return 1
}
