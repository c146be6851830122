# Prints the name of the package in a file, and its status.
[ -f "$STD_FILE" ] || die "$STD_FILE is not a file on this host"
case $manager in
apt) wanted=$(dpkg-deb -W --showformat '${Package}=${Version}' "$STD_FILE") ;;
pacman) wanted=$(pacman -Qp "$STD_FILE" | tr ' ' =) ;;
*) wanted=$(rpm -qp --nosignature --qf '%{NAME}=%{VERSION}-%{RELEASE}' "$STD_FILE") ;;
esac
[ -n "$wanted" ] || die "$STD_FILE is no package"
echo "${wanted%%=*} $(status "$wanted")"
