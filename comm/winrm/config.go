// Package winrm connects to Windows machines over WinRM. Start with [NewDialer].
//
// Commands and files go through Windows PowerShell 5.1, which Windows Server 2016 and Windows 10
// bring with them.
package winrm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
)

// Config says how to reach and log in to one machine.
type Config struct {
	Host string
	// Port is 5985 if zero, or 5986 with HTTPS.
	Port int
	// User is "name", `DOMAIN\name` or "name@realm"; "Administrator" if empty. Under Kerberos an
	// empty Password means the tickets in the credential cache.
	User, Password string
	HTTPS          bool
	// Auth is "ntlm" (if empty), "basic" or "kerberos". Without HTTPS, NTLM and Kerberos encrypt
	// each message, and Basic encrypts nothing.
	Auth string
	// CAFile is the absolute path of the certificates to trust instead of the system's. The host's
	// own certificate is trusted whatever names it lists.
	CAFile string
	// Insecure accepts any certificate.
	Insecure bool
	// Timeout bounds connecting, retries included; five minutes if zero.
	Timeout time.Duration
	// Dial, if not nil, opens each TCP connection to the machine, as through an SSH jump host. An
	// error of it whose method Permanent returns true is not retried.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

const (
	authNTLM     = "ntlm"
	authBasic    = "basic"
	authKerberos = "kerberos"

	httpPort  = 5985
	httpsPort = 5986
)

// NewDialer checks config and returns its dialer. It touches no file and no host.
func NewDialer(config Config) (comm.Dialer, error) {
	config.Host = strings.TrimSuffix(strings.TrimPrefix(config.Host, "["), "]")
	config.Auth = cmp.Or(config.Auth, authNTLM)
	config.Timeout = cmp.Or(config.Timeout, 5*time.Minute)
	if config.Port == 0 {
		config.Port = httpPort
		if config.HTTPS {
			config.Port = httpsPort
		}
	}
	if config.Auth != authKerberos || config.Password != "" {
		config.User = cmp.Or(config.User, "Administrator")
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	return &dialer{config: config}, nil
}

func (c Config) check() error {
	switch {
	case c.Host == "":
		return errors.New("winrm: host is empty")
	case strings.ContainsAny(c.Host, "/\\@?#<>&\"' \t\r\n") || strings.Count(c.Host, ":") == 1:
		return comm.WithHint(fmt.Errorf("winrm: %q is not a host name or an address", c.Host),
			"give the name alone, and use port and https for the rest")
	case c.Port < 1 || c.Port > 65535:
		return fmt.Errorf("winrm: port %d is not between 1 and 65535", c.Port)
	case c.Timeout < 0:
		return fmt.Errorf("winrm: timeout %s is negative", c.Timeout)
	case c.Auth != authNTLM && c.Auth != authBasic && c.Auth != authKerberos:
		return fmt.Errorf(`winrm: auth is "ntlm", "basic" or "kerberos", not %q`, c.Auth)
	case c.Password == "" && c.Auth != authKerberos:
		return comm.WithHint(fmt.Errorf("winrm: %s needs a password", c.Auth),
			`pass password = var("password", secret = True)`)
	case !c.HTTPS && (c.CAFile != "" || c.Insecure):
		return comm.WithHint(errors.New("winrm: ca_file and insecure have no meaning without HTTPS"), "add https = True")
	case c.CAFile != "" && c.Insecure:
		return comm.WithHint(errors.New("winrm: insecure would switch off the check that ca_file asks for"), "give only one of them")
	}
	return nil
}

func (c Config) address() string { return net.JoinHostPort(c.Host, strconv.Itoa(c.Port)) }
