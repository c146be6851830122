home=$(getent passwd "$STD_USER" | cut -d: -f6) || true
[ -n "$home" ] && [ -e "$home/.ssh/authorized_keys" ] || exit 0
cd /
su -s /bin/sh -c 'set -e; eval "$STD_SCRIPT"' "$STD_USER"
