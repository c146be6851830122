package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"unicode"

	"github.com/starprov/starprov/comm"
)

// Winsock's own numbers, which package syscall does not name.
const (
	wsaNetworkUnreachable syscall.Errno = 10051
	wsaConnectionRefused  syscall.Errno = 10061
	wsaHostUnreachable    syscall.Errno = 10065
)

// explainDial says why a TCP connection could not be made.
func explainDial(ctx context.Context, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	dns, isDNS := errors.AsType[*net.DNSError](err)
	var reason, hint string
	switch {
	case isDNS && dns.IsNotFound:
		reason = "no host has that name"
		hint = "check the spelling; a name that only a bastion knows needs jump"
	case isDNS:
		reason = "its name could not be looked up: " + dns.Err
		hint = "check this machine's DNS"
	case errno == syscall.ECONNREFUSED || errno == wsaConnectionRefused:
		reason = "connection refused"
		hint = "nothing listens on that port: check the port, and that the SSH server runs"
	case errno == syscall.EHOSTUNREACH || errno == syscall.ENETUNREACH || errno == wsaHostUnreachable || errno == wsaNetworkUnreachable:
		reason = "it is unreachable from here"
		hint = "check the address; a private one may need jump or a VPN"
	case errno == syscall.EMFILE || errno == syscall.ENFILE:
		reason = "this process has too many open files"
		hint = "raise `ulimit -n`, or lower --parallelism"
	case ctx.Err() != nil || os.IsTimeout(err):
		reason = "no answer"
		hint = "the machine may be off, or a firewall may be dropping the connection"
	default:
		return &transientError{error: err}
	}
	return comm.WithHint(transientf("%s", reason), hint)
}

// explainSilence says why a stream that was open gave no key exchange in time.
func explainSilence(link *link) error {
	if proxy, ok := link.conn.Conn.(*proxyConn); ok {
		return transientf("no SSH server answered through the proxy command%s", itSaid(proxy.stderr.String()))
	}
	if strings.Contains(link.conn.greeting(), "SSH-") {
		return transientf("the server fell silent during the key exchange")
	}
	return transientf("it accepted the connection, but no SSH server answered%s", itSaid(link.conn.greeting()))
}

// explainHangUp says why a handshake broke off before the login.
func explainHangUp(link *link, err error) error {
	greeting := link.conn.greeting()
	proxy, proxied := link.conn.Conn.(*proxyConn)
	switch {
	case strings.Contains(greeting, "SSH-") && isHangUp(err):
		return transientf("the connection was closed during the key exchange")
	case strings.Contains(greeting, "SSH-"):
		return transientf("the key exchange failed: %s", errorText(err))
	case strings.Contains(greeting, "MaxStartups"), strings.Contains(greeting, "Not allowed at this time"):
		err := fmt.Errorf("the server is turning connections away%s", itSaid(greeting))
		return comm.WithHint(&transientError{error: err, turnedAway: true},
			"it has too many logins under way (MaxStartups), or is penalising this address for failed ones (PerSourcePenalties)")
	case proxied:
		return proxy.explain()
	case greeting != "":
		return comm.WithHint(fmt.Errorf("that is no SSH server%s", itSaid(greeting)), "check the port")
	}
	return comm.WithHint(transientf("the connection was closed before an SSH server answered"),
		"the server may be starting, busy with other logins (MaxStartups), or refusing this address")
}

func isHangUp(err error) bool {
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.ErrClosedPipe)
}

// errorText returns the text of an error of x/crypto without that package's prefixes.
func errorText(err error) string {
	return printable(strings.NewReplacer("ssh: handshake failed: ", "", "ssh: ", "").Replace(err.Error()))
}

// printable keeps a peer's words from steering a terminal.
func printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// itSaid returns what a peer said as a clause, short and safe for a terminal, or "" if it said nothing.
func itSaid(said string) string {
	said = strings.Join(strings.Fields(said), " ")
	if said == "" {
		return ""
	}
	return fmt.Sprintf("; it said %.300q", said)
}
