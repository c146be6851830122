# newest_match NAME PATTERN prints NAME=VERSION, for the managers that take no pattern.
newest_match() {
  case $manager in
  zypper) listed=$(ZYPP_LOCK_TIMEOUT=300 zypper -n -x search -sx -t package "$1") ;;
  pacman) listed=$(LC_ALL=C pacman -Si "$1") ;;
  esac || die "$manager could not list the versions of $1: $listed"
  for version in $(printf '%s\n' "$listed" | sed -n 's/.* edition="\([^"]*\)".*/\1/p; s/^Version *: //p' | sort -rV); do
    case $version in $2) echo "$1=$version"; return ;; esac
  done
  die "no repository has a version of $1 that matches $2"
}
set --
for name in $STD_NAMES; do
  [ "$(status "$name")" != "$STD_STATE" ] || continue
  case $manager:$STD_STATE:$name in
  *:absent:*=*\** | pacman:absent:*=*) name=${name%%=*} ;;
  dnf:*=*) name=${name%%=*}-${name#*=} ;;
  zypper:*=*\** | pacman:*=*\**) name=$(newest_match "${name%%=*}" "${name#*=}") ;;
  apk:*) name=$(for_apk "$name") ;;
  esac
  set -- "$@" "$name"
done
[ -z "${STD_FILE:-}" ] || set -- "$STD_FILE"
[ $# -gt 0 ] || { report; exit; }

apt_get() {
  DEBIAN_FRONTEND=noninteractive apt-get -qy -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=300 -o APT::Cmd::Pattern-Only=true \
    -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}
# apt waits for dpkg's lock, but not for that of its lists, which a new machine often holds.
apt_update() {
  for _ in $(seq 150); do
    if said=$(LC_ALL=C apt-get -q update 2>&1); then return; fi
    case $said in *"Could not get lock"*) sleep 2 ;; *) break ;; esac
  done
  printf '%s\n' "$said" >&2
  [ "$STD_STATE" = present ] # one broken repository need not stop an install
}
# patiently COMMAND...: for the managers that fail at once if another holds their lock.
patiently() {
  notes=${notes:-$(mktemp -d)}
  trap 'rm -rf "$notes"' EXIT
  for _ in $(seq 150); do
    { LC_ALL=C "$@" 2>&1 && echo 0 >"$notes/status" || echo $? >"$notes/status"; } | tee "$notes/said"
    case $1:$(cat "$notes/status") in *:0 | zypper:10[0-3]) return ;; esac # those of zypper advise a restart or an update
    case $(cat "$notes/said") in
    *[Uu]"nable to lock database"*"Permission denied"*) break ;;
    *[Uu]"nable to lock database"* | *"management is locked"* | *"transaction lock"*) sleep 2 ;;
    *) break ;;
    esac
  done
  die "$1 has failed"
}
inventory() {
  case $manager in
  apt) dpkg-query -Wf '${binary:Package} ${db:Status-Status} ${Version}\n' ;;
  dnf | zypper) rpm -qa ;;
  pacman) pacman -Q ;;
  apk) apk info -v ;;
  esac 2>/dev/null | sort
  for wanted in ${STD_NAMES:-}; do
    case $wanted in @*) has_group "${wanted#@}" ;; esac
  done
}
before=$(inventory) || true
# apt refuses to go on after a dpkg that was cut short. If another is at work, apt waits for that.
if [ "$manager" = apt ] && [ -n "$(ls /var/lib/dpkg/updates 2>/dev/null)" ]; then
  DEBIAN_FRONTEND=noninteractive dpkg --force-confdef --force-confold --configure -a || true
fi
case $manager:$STD_STATE in
apt:absent) apt_get remove "$@" ;;
apt:*) apt_update; apt_get install --allow-downgrades ${STD_LEAN:+--no-install-recommends} "$@" ;;
dnf:absent) patiently dnf -y remove "$@" ;;
dnf:present) patiently dnf -y ${STD_LEAN:+--setopt=install_weak_deps=False} install "$@" ;;
dnf:latest)
  patiently dnf -y --refresh ${STD_LEAN:+--setopt=install_weak_deps=False} install "$@"
  patiently dnf -y ${STD_LEAN:+--setopt=install_weak_deps=False} upgrade "$@" ;;
zypper:absent) patiently zypper -n remove "$@" ;;
zypper:*)
  [ "$STD_STATE" = present ] || patiently zypper -n refresh
  patiently zypper -n install --oldpackage ${STD_LEAN:+--no-recommends} ${STD_FILE:+--allow-unsigned-rpm} "$@" ;;
pacman:absent) patiently pacman --noconfirm -R "$@" ;;
# Arch supports no new lists without an upgrade of everything, so only "latest" gets them.
pacman:latest) patiently pacman --noconfirm --needed -Syu "$@" ;;
pacman:present) if [ -n "${STD_FILE:-}" ]; then patiently pacman --noconfirm -U "$@"; else patiently pacman --noconfirm -S "$@"; fi ;;
apk:absent) patiently apk del "$@" ;;
apk:present) patiently apk add --update-cache "$@" ;;
apk:latest) patiently apk add --update-cache --upgrade "$@" ;;
esac
# apk keeps a package that another one needs, and still exits with 0.
[ "$STD_STATE" != absent ] || for name; do
  ! installed "$name" || die "$name is still installed; another package may need it"
done
# dnf takes a group's title too, under which it would never be found.
[ "$STD_STATE" = absent ] || for name; do
  case $name in @*) installed "$name" || die "${name#@} is not the id of a group, as \`dnf group list --ids\` shows it" ;; esac
done
[ "$(inventory)" = "$before" ] || changed "$STD_STATE: $*"
report
