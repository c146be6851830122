package steps

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
)

type unix struct{}

func (unix) condition(lines []string) []string { return lines }

func (unix) saysNo(string) bool { return false }

func (unix) pathExists(dir, name string) comm.Command {
	if dir != "" && !path.IsAbs(name) && !startsAtHome(name, "/") {
		name = dir + "/" + name
	}
	var start string
	if startsAtHome(name, "/") {
		start, name = "~", "."+name[1:]
	} else if !path.IsAbs(name) {
		start, name = ".", "./"+name
	}
	return comm.Command{
		Lines: []string{`at=$STARPROV_PATH
[ ! -e "$at" ] || exit 0
while [ "$at" != "${at%/*}" ]; do
  at=${at%/*}
  if [ -d "$at" ] && [ ! -x "$at" ]; then exit ` + strconv.Itoa(statusHidden) + `; fi
done
exit 1`},
		Env: map[string]string{"STARPROV_PATH": name},
		Dir: start,
	}
}

func (unix) splitPath(name string) (folder, base string) {
	if startsAtHome(name, "/") {
		name = "." + name[1:]
	}
	return path.Split(strings.TrimRight(name, "/"))
}

// withPath removes the file as it ends, also if the connection is gone by then.
func (unix) withPath(name, lines string) comm.Command {
	return comm.Command{
		Lines: []string{`case $STARPROV_PATH in /*) set -- "$STARPROV_PATH" ;; *) set -- "$PWD/${STARPROV_PATH#./}" ;; esac
trap 'rm -f "$1"' EXIT; trap 'exit 1' HUP PIPE TERM
(eval "$STARPROV_LINES")`},
		Env: map[string]string{"STARPROV_PATH": name, "STARPROV_LINES": lines},
		Dir: homeUnlessAbsolute(name),
	}
}

func (unix) removeMatching(folder, prefix string, characters int, suffix string) comm.Command {
	return comm.Command{
		Lines: []string{`rm -f -- "$STARPROV_START"` + strings.Repeat("?", characters) + `"$STARPROV_END"`},
		Env:   map[string]string{"STARPROV_START": folder + prefix, "STARPROV_END": suffix},
		Dir:   homeUnlessAbsolute(folder),
	}
}

func homeUnlessAbsolute(name string) string {
	if path.IsAbs(name) {
		return ""
	}
	return "~"
}

// portOpen reads the kernel's table of listeners, which needs no nc and also finds a service that
// is bound to one address only.
func (unix) portOpen(port int) comm.Command {
	return comm.Command{
		Lines: []string{`if [ -r /proc/net/tcp ]; then
  grep -Eqs ":$STARPROV_HEX [0-9A-F]+:0000 0A " /proc/net/tcp /proc/net/tcp6
else
  netstat -an | grep -E "[.:]$STARPROV_PORT[[:space:]].*LISTEN" >/dev/null
fi`},
		Env: map[string]string{"STARPROV_PORT": strconv.Itoa(port), "STARPROV_HEX": fmt.Sprintf("%04X", port)},
	}
}

// connects tries nc last, since its many kinds differ. Each program is limited, as a firewall may drop the attempt.
func (unix) connects(host string, port int) comm.Command {
	return comm.Command{
		Lines: []string{`has() { command -v "$1" >/dev/null; }
if has bash && has timeout; then
  timeout 5 bash -c 'exec 3<>"/dev/tcp/$STARPROV_HOST/$STARPROV_PORT"'
elif has python3; then
  python3 -Ic 'import socket, sys; socket.create_connection(sys.argv[1:], 5)' "$STARPROV_HOST" "$STARPROV_PORT"
elif has perl; then
  perl -MIO::Socket::IP -e 'IO::Socket::IP->new(PeerHost => $ENV{STARPROV_HOST}, PeerPort => $ENV{STARPROV_PORT}, Timeout => 5) or die "$@\n"'
elif has nc; then
  nc -z -w 5 -- "$STARPROV_HOST" "$STARPROV_PORT"
else
  exit ` + strconv.Itoa(statusNoClient) + `
fi`},
		Env: map[string]string{"STARPROV_HOST": host, "STARPROV_PORT": strconv.Itoa(port)},
	}
}

func (unix) bootID() comm.Command {
	return comm.Command{Lines: []string{
		`PATH=$PATH:/usr/sbin:/sbin`,
		`cat /proc/sys/kernel/random/boot_id 2>/dev/null || sysctl -n kern.bootsessionuuid 2>/dev/null || sysctl -n kern.boottime`,
		`id -u`,
	}}
}

func (unix) restart() comm.Command {
	return comm.Command{Lines: []string{
		`PATH=$PATH:/usr/sbin:/sbin`,
		`if command -v shutdown >/dev/null; then shutdown -r now; else reboot; fi`,
	}}
}

// endedByRestart accepts death by SIGHUP, SIGKILL or SIGTERM, which is how a shutdown ends commands.
func (unix) endedByRestart(code int) bool { return code == 128+1 || code == 128+9 || code == 128+15 }

func (unix) successCodes() []int { return []int{0} }
