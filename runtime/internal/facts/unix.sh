set +e
PATH=$PATH:/usr/sbin:/sbin LC_ALL=C
export LC_ALL
exec 2>/dev/null
has() { command -v "$1" >/dev/null; }
first_line() { line=; [ ! -r "$2" ] || read -r line <"$2"; printf '%s=%s\n' "$1" "$line"; }
each_line() { while IFS= read -r line || [ -n "$line" ]; do printf '%s=%s\n' "$1" "$line"; done; }

echo
set -- $(uname -s -n -r -m)
printf 'system=%s\nnode=%s\nkernel=%s\nmachine=%s\nuser=%s\nhome=%s\n' "$1" "$2" "$3" "$4" "$(id -un || id -u)" "$HOME"
for release in /etc/os-release /usr/lib/os-release; do
  if [ -r $release ]; then each_line release <$release; break; fi
done
first_line debian_version /etc/debian_version
first_line init /proc/1/comm
first_line selinux /sys/fs/selinux/enforce
[ ! -d /run/systemd/system ] || echo service_manager=systemd
[ ! -d /run/openrc ] || echo service_manager=openrc
[ ! -d /etc/init.d ] || echo init_scripts=yes
for program in apt-get dnf5 dnf yum zypper apk pacman emerge xbps-install pkg pkg_add brew; do
  ! has $program || echo "program=$program"
done

# A name server that does not answer must not hold up the run.
if has timeout; then echo "fqdn=$(timeout 3 hostname -f)"; else echo "fqdn=$(hostname -f)"; fi
if [ "$1" = Linux ]; then
  first_line memory /proc/meminfo
  echo "cpus=$(getconf _NPROCESSORS_ONLN || grep -c '^processor' /proc/cpuinfo)"
else
  printf 'memory_bytes=%s\ncpus=%s\n' "$(sysctl -n hw.memsize || sysctl -n hw.physmem)" "$(sysctl -n hw.ncpu)"
  ! has sw_vers || echo "macos=$(sw_vers -productVersion)"
fi
if has ip; then
  ip -4 route show default | each_line route
  ip -o addr show | each_line interface
elif has ifconfig; then
  route -n get default | each_line route
  ifconfig -a | each_line ifconfig
else
  for address in $(hostname -I); do echo "address=$address"; done
fi
exit 0
