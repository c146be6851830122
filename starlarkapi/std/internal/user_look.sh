# Prints nothing if there is no such user. The hash is compared here, so that it never leaves the host.
getent passwd "$STD_NAME" || { [ $? = 2 ] && exit 0; exit 1; }
echo "$(id -nG "$STD_NAME" 2>/dev/null) $(id -G "$STD_NAME")"
[ -z "$STD_GROUP" ] || STD_GROUP=$(getent group "$STD_GROUP" | cut -d: -f3 | grep . || echo "$STD_GROUP")
echo "$STD_GROUP"
[ -z "$STD_PASSWORD_HASH" ] || hash=$(awk -F: '$1 == ENVIRON["STD_NAME"] { print $2 }' /etc/shadow)
if [ "${hash:-}" = "$STD_PASSWORD_HASH" ]; then echo same; else echo other; fi
