package posix

import (
	"fmt"
	"regexp"
	"strings"
)

// A login's start-up files run before sh does, in its process. They may change its folder and its
// options, and leave processes behind that hold its streams. The scripts here undo or detect that.
// They are part of the line that the login shell reads, so they hold nothing that csh or fish would
// touch inside single quotes: no quote, no ! and no doubled backslash. Line ends are taken out.

// resetOptions undoes shell options, which bash inherits through the environment.
const resetOptions = `set +aefuvxC; [ -z "${BASH_VERSION-}" ] || export -n SHELLOPTS BASHOPTS;`

// enterHomeScript goes to $sp_home if that is a path, or else to $HOME. If it cannot, it goes to /.
const enterHomeScript = `
case $sp_home in /*) ;; *) sp_home=${HOME:-/nonexistent} ;; esac;
if [ . -ef "$sp_home" ] || command cd -P "$sp_home" 2>/dev/null; then sp_home=$PWD; else command cd /; fi;`

// newChildrenScript tells on Linux whether processes have been left behind, however busy the machine is, and starts no
// program. Such a process is adopted by one of $sp_ancestors, or descends from one that is.
//
// sp_read_children lists their children. sp_has_no_new_child then fails if one is younger than the process $1, given
// the id that was handed out last.
const newChildrenScript = `
sp_read_last() { read -r sp_x sp_x sp_x sp_x sp_last </proc/loadavg; };
sp_read_children() {
	sp_children=;
	for sp_pid in $sp_ancestors; do
		sp_x=unread; read -r sp_x </proc/$sp_pid/task/$sp_pid/children;
		[ "$sp_x" = unread ] && return 1;
		sp_children="$sp_children $sp_x";
	done;
	[ "$sp_ancestors" ];
};
sp_has_no_new_child() {
	for sp_pid in $sp_children; do
		[ $sp_pid -le $1 ] || [ $sp_pid -gt $sp_last ] || case " $sp_ancestors " in *" $sp_pid "*) ;; *) return 1 ;; esac;
	done;
};`

// findAncestorsScript sets $sp_ancestors to the shell and all processes above it, or to nothing if /proc does not tell.
const findAncestorsScript = `
sp_find_ancestors() {
	[ /proc/self -ef /proc/$$ ] || return;
	sp_above=$$ sp_pid=$PPID;
	while [ $sp_pid -gt 1 ]; do
		read -r sp_stat </proc/$sp_pid/stat && set -- ${sp_stat##*) } && [ $# -gt 20 ] || return;
		sp_above="$sp_above $sp_pid" sp_pid=$2;
	done;
	sp_ancestors="$sp_above 1";
};
sp_find_ancestors 2>/dev/null;`

// findOthersScript sets $sp_streams to "shared" if another process may use the shell's streams: one
// that has them as its own, or that is in the login's session. Dropbear has one session for a whole
// connection, so there that says nothing. On Linux the script starts no program, and looks only at
// the process ids that were handed out since the login began.
const findOthersScript = `
sp_holds() {
	{ read -r sp_stat <$1/stat; } 2>/dev/null || return;
	set -- $1 ${sp_stat##*) };
	[ "$2" = Z ] && return 1;
	[ "$5" = $sp_session ] || [ $1/fd/0 -ef /proc/$$/fd/0 ] && return;
	for sp_fd in 1 2; do [ $1/fd/1 -ef /proc/$$/fd/$sp_fd ] || [ $1/fd/2 -ef /proc/$$/fd/$sp_fd ] && return; done;
	return 1;
};
sp_find_range() {
	sp_read_last && read -r sp_x sp_x sp_x sp_x sp_x sp_session sp_x </proc/$$/stat || return;
	if [ /proc/$sp_session/fd/0 -ef /proc/$$/fd/0 ]; then sp_first=$sp_session; else sp_first=$$ sp_session=none; fi;
	[ $sp_first -le $$ ] && [ $sp_last -ge $$ ] && [ $sp_last -lt $((sp_first + 5000)) ];
};
sp_search_range() {
	sp_pid=$sp_first;
	while [ $sp_pid -lt $((sp_first + 10000)) ] && { [ $sp_pid -lt $sp_last ] || { sp_read_last; [ $sp_pid -lt $sp_last ]; }; }; do
		sp_pid=$((sp_pid + 1));
		[ $sp_pid = $$ ] || [ $sp_pid = $PPID ] && continue;
		sp_holds /proc/$sp_pid && sp_streams=shared && break;
	done;
};
if sp_find_range 2>/dev/null; then
	{ sp_read_children && sp_read_last && [ $sp_last -ge $$ ] && sp_has_no_new_child $sp_first; } 2>/dev/null || sp_search_range;
else
	for sp_pid in $(exec pgrep -g $$ 2>/dev/null); do [ $sp_pid = $$ ] || sp_streams=shared; done;
fi;`

// Login describes the account that a [Transport] starts its processes as.
type Login struct {
	// Account is its name, if the server takes the home from the machine's list of users. If empty,
	// the home is $HOME.
	Account string
}

var plainAccount = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

// startLine starts sh, which greets with its process id. For a login, which may be nil, the
// greeting also says whether the streams are shared, which processes are above it, and where the home is.
func (sh *shell) startLine(login *Login) string {
	text, details := resetOptions, "$$"
	if login != nil {
		text += " sp_streams=own sp_ancestors= sp_home=;"
		if plainAccount.MatchString(login.Account) { // start-up files can change $HOME, but not ~name
			text += fmt.Sprintf(` [ "$LOGNAME" = %[1]s ] && sp_home=~%[1]s;`, login.Account)
		}
		text += enterHomeScript
		if !sh.terminal {
			text += findAncestorsScript + newChildrenScript + findOthersScript
		}
		details = "$$ $sp_streams,$sp_ancestors,$sp_home"
	}
	greet := fmt.Sprintf(`printf "\001%s hello %%s\n" "%s"`, sh.token, details)
	if sh.terminal { // with its outputs on a terminal, sh would turn interactive
		text += " stty raw -echo -iexten; " + greet + "; exec sh -s 3>&1 >/dev/null 2>&1"
	} else {
		text += " " + greet + "; exec sh -s"
	}
	return "sh -c '" + strings.Join(strings.Fields(text), " ") + "'"
}

// readGreeting takes in the details that startLine prints.
func (sh *shell) readGreeting(details string) {
	group, rest, isLogin := strings.Cut(details, " ")
	sh.groups = append(sh.groups, group)
	if isLogin {
		streams, rest, _ := strings.Cut(rest, ",")
		sh.shared = streams == "shared"
		sh.ancestors, sh.home, _ = strings.Cut(rest, ",")
	}
}

// goHome returns a command that goes to the home, and fails if there is none. A step may have made
// or replaced the home since the shell began. Another user may be in it, and not be let in again.
func (sh *shell) goHome() string {
	home := `"$PWD"`
	if sh.home != "" {
		home = quote(sh.home)
	}
	return fmt.Sprintf(`{ command cd %[1]s 2>/dev/null || [ "$PWD" = %[1]s ]; }`, home)
}

const noHomeHint = "give an absolute path, or make the home first"

func (sh *shell) noHome() string {
	return fmt.Sprintf("the login's home, %s, is missing or closed, and a relative path or ~ starts there", sh.home)
}

// requireHome returns a command of a request that fails if name starts at a home that is not there.
func (sh *shell) requireHome(name string) string {
	if strings.HasPrefix(name, "/") {
		return ":"
	}
	return fmt.Sprintf(`%s || { printf '%%s\n' %s >&2; exit 1; }`, sh.goHome(), quote(sh.noHome()))
}

// plainTools keeps a login's exported functions and settings from changing what requests' programs do.
const plainTools = `export LC_ALL=C; unset TAR_OPTIONS TAR_READER_OPTIONS BLOCK_SIZE LS_BLOCK_SIZE
unset -f cat cd chgrp chmod chown cksum cp ln ls mkdir mv pwd readlink rm rmdir sha256sum stat tar tee`
