package winrm

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/starprov/starprov/comm"
)

type dialer struct {
	config Config
	// hasLoggedIn says that the password was right once.
	hasLoggedIn atomic.Bool

	mu sync.Mutex
	// leftovers are shells that could not be closed, as their connection had broken.
	leftovers []string
}

// permanent marks a failure to connect that waiting will not mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// jumpError is an error of [Config.Dial] that knows whether waiting may help.
type jumpError interface {
	error
	Permanent() bool
}

// errRefused is wrapped when the host does not accept the login.
var errRefused = errors.New("the login was refused")

func (d *dialer) Dial(ctx context.Context, waiting func(reason string)) (comm.Conn, error) {
	client, err := newClient(d.config)
	if err != nil {
		return nil, d.name(err)
	}
	c := newConn(d, client)
	if err := d.retry(ctx, c.probe, waiting); err != nil {
		client.close()
		return nil, err
	}
	d.hasLoggedIn.Store(true)
	return c, nil
}

func (d *dialer) retry(caller context.Context, attempt func(context.Context) error, waiting func(string)) error {
	ctx, cancel := context.WithTimeout(caller, d.config.Timeout)
	defer cancel()
	reason := errors.New("it does not answer")
	delay, refusalDelay, booting := 100*time.Millisecond, 5*time.Second, d.hasLoggedIn.Load()
	for ctx.Err() == nil {
		err := attempt(ctx)
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			break
		}
		if lost, ok := errors.AsType[*lostError](err); ok {
			err = lost.cause
		}
		if errors.Is(err, errClosed) && !d.config.HTTPS && d.config.Port == httpsPort {
			err = fmt.Errorf("%w; this port usually needs https = True", err)
		}
		reason, delay = err, min(2*delay, 3*time.Second)
		wait := delay
		if _, final := errors.AsType[permanent](err); final || errors.Is(err, errRefused) && !booting {
			return d.name(err)
		} else if errors.Is(err, errRefused) {
			// A host that is starting refuses good passwords for a while, but ten tries lock the account.
			wait, refusalDelay = refusalDelay, 2*refusalDelay
		}
		booting = true
		if waiting != nil {
			waiting(d.name(err).Error())
		}
		_ = pause(ctx, wait)
	}
	if caller.Err() != nil {
		return context.Cause(caller)
	}
	return d.name(fmt.Errorf("gave up after %s: %w", d.config.Timeout, reason))
}

func (d *dialer) name(err error) error { return fmt.Errorf("winrm %s: %w", d.config.address(), err) }

func (d *dialer) leave(shellID string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.leftovers = append(d.leftovers, shellID)
}

func (d *dialer) takeLeftovers() (ids []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	ids, d.leftovers = d.leftovers, nil
	return ids
}

func pause(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Windows' sockets have error numbers of their own, which package syscall does not take for these.
var (
	connectionRefused = []error{syscall.ECONNREFUSED, syscall.Errno(10061)}
	connectionReset   = []error{syscall.ECONNRESET, syscall.Errno(10053), syscall.Errno(10054)}
)

func isAny(err error, targets []error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// explainNetwork says in plain words why a TCP connection could not be made.
func explainNetwork(err error) error {
	const hint = "check that WinRM listens on this port (winrm quickconfig), and that the firewall lets it in"
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the name %s is not known: %s", lookup.Name, lookup.Err)
	}
	if jump, ok := errors.AsType[jumpError](err); ok && jump.Permanent() {
		return permanent{err}
	}
	switch timeout, ok := errors.AsType[net.Error](err); {
	case comm.Hint(err) != "": // from a jump host
		return err
	case isAny(err, connectionRefused):
		return comm.WithHint(errors.New("connection refused"), hint)
	case ok && timeout.Timeout():
		return comm.WithHint(errors.New("it does not answer"), hint)
	}
	return err
}

func explainTLS(err error) error {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return permanent{comm.WithHint(errors.New("this port does not speak HTTPS"), "leave https out, or use the HTTPS port, usually 5986")}
	}
	failure, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok {
		return fmt.Errorf("starting HTTPS: %w", err)
	}
	hint := "name the certificate or its issuer with ca_file, or accept any with insecure = True"
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		hint = "connect by a name that the certificate lists, or give the host's own certificate as ca_file"
	}
	return permanent{comm.WithHint(fmt.Errorf("its certificate (%s) is not trusted: %w", failure.UnverifiedCertificates[0].Subject, failure.Err), hint)}
}
