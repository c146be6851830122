# shellcheck shell=bash
# What the scripts in .ci share. Source it.

export STARPROV_TEST_TOOLS=${STARPROV_TEST_TOOLS:-/var/cache/starprov-test}
project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Runs a command as root, with this user's PATH, Go caches and STARPROV_ settings.
as_root() {
  if ((EUID == 0)); then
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
offline() {
  as_root env --default-signal unshare --net --mount --pid --fork --kill-child --mount-proc \
    sh -c 'ip link set lo up && { "$@"; exit; }' offline "$@"
}

# Installs the Debian packages that are missing.
need_debian() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  as_root "${apt[@]}" update
  as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# need_conda NAME PROGRAM PACKAGE...: installs conda-forge packages in $STARPROV_TEST_TOOLS/NAME,
# unless PROGRAM is already in its bin folder.
need_conda() {
  local prefix=$STARPROV_TEST_TOOLS/$1 program=$2
  shift 2
  [[ ! -x $prefix/bin/$program ]] || return 0
  need_micromamba
  as_root micromamba create -q -y -p "$prefix" -c conda-forge "$@"
}

need_micromamba() {
  command -v micromamba >/dev/null && return
  echo "The tests install programs from conda-forge with micromamba, which is not on PATH." >&2
  echo "It is one file: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
  return 1
}
