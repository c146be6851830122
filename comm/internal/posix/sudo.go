package posix

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/starprov/starprov/comm"
)

// becomeScript does without sudo, which small images lack, for a login that is the user or root.
const becomeScript = `sp_login=$(id -un 2>/dev/null)
[ "$sp_login" != %[1]s ] || exec %[2]s
if [ "$sp_login" = root ] && ! command -v sudo >/dev/null; then
	! command -v runuser >/dev/null || exec runuser -u %[1]s -- %[2]s
	! command -v su >/dev/null || exec su -s /bin/sh -c %[4]s -- %[1]s
fi
exec sudo %[3]s -H -u %[1]s -- %[2]s`

// become replaces a plain shell with one that runs as user. The password is typed only in answer
// to sudo's own prompt, and only once; nothing else is sent until the new shell has greeted.
func (sh *shell) become(ctx context.Context, user, password string) error {
	if strings.ContainsAny(password, "\r\n\x00") {
		return comm.WithHint(errors.New("sudo_password holds a line end"), "if it comes from a file, add .strip()")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, comm.WithHint(
		errors.New("sudo did not answer within a minute"), "it may be waiting for a second factor, or for a name server"))
	defer cancel()

	options := "-n"
	if password != "" {
		options = "-S -p " + quote(markStart+sh.token+" password\n")
	}
	sh.elevated = true
	start := sh.startLine(nil)
	sh.send(sh.goHome() + "\n" + fmt.Sprintf(becomeScript, quote(user), start, options, quote("exec "+start)))

	var output tail
	answered := false
	err := sh.awaitGreeting(ctx, &output, func() error {
		if answered {
			return comm.WithHint(errors.New("sudo refused the password"), "check the connection's sudo_password")
		}
		answered = true
		sh.queueText(password + "\n")
		return nil
	})
	if !errors.Is(err, errEnded) {
		return err
	}
	if err := sh.transport.Lost(); err != nil {
		return err
	}
	return comm.WithHint(errors.New(output.after("cannot become "+user)), sudoHint(output.String()))
}

func sudoHint(output string) string {
	switch {
	case strings.Contains(output, "is required"):
		return "give the connection a sudo_password, or allow the login NOPASSWD in sudoers"
	case strings.Contains(output, "incorrect password"):
		return "check the connection's sudo_password"
	case strings.Contains(output, "must have a tty"):
		return "set pty = True on a command, or turn requiretty off in sudoers"
	case strings.Contains(output, "not found"):
		return "install sudo, or log in as that user"
	}
	return "the user must exist, and sudoers must let the login run sh as that user"
}
