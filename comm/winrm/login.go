package winrm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// login logs a new channel in.
type login func(ctx context.Context, c *channel) error

func newLogin(config Config) (login, error) {
	switch config.Auth {
	case authKerberos:
		k, err := newKerberos(config)
		if err != nil {
			return nil, err
		}
		return k.login, nil
	case authBasic:
		credentials := "Basic " + base64.StdEncoding.EncodeToString([]byte(config.User+":"+config.Password))
		return func(_ context.Context, c *channel) error {
			c.authorization = credentials
			return nil
		}, nil
	}
	return func(ctx context.Context, c *channel) error { return ntlmLogin(ctx, c, config) }, nil
}

// negotiate sends a token, if any, in an empty request, and returns the host's own, if any.
func (c *channel) negotiate(ctx context.Context, token []byte) (response, []byte, error) {
	header := http.Header{"Content-Type": {soapType}}
	if token != nil {
		header.Set("Authorization", "Negotiate "+base64.StdEncoding.EncodeToString(token))
	}
	reply, err := c.post(ctx, header, nil, loginTime)
	if err != nil {
		return reply, nil, err
	}
	if reply.status != http.StatusOK && reply.status != http.StatusUnauthorized {
		reply.reason = faultText(reply.body)
		return reply, nil, statusError(reply)
	}
	for _, challenge := range reply.header.Values("WWW-Authenticate") {
		if scheme, text, _ := strings.Cut(challenge, " "); strings.EqualFold(scheme, "Negotiate") && text != "" {
			token, err := base64.StdEncoding.DecodeString(text)
			return reply, token, err
		}
	}
	return reply, nil, nil
}

// offered lists the schemes that a refusal says the host takes.
func offered(reply response) (schemes []string) {
	for challenge := range strings.SplitSeq(strings.Join(reply.header.Values("WWW-Authenticate"), ","), ",") {
		if words := strings.Fields(challenge); len(words) > 0 && !strings.Contains(words[0], "=") {
			schemes = append(schemes, words[0])
		}
	}
	return schemes
}

func offers(reply response, scheme string) bool {
	return slices.ContainsFunc(offered(reply), func(other string) bool { return strings.EqualFold(other, scheme) })
}

// switchedOff is the error for a host that does not take the chosen way to log in. It may yet:
// start-up scripts often switch Basic on while WinRM is already listening.
func switchedOff(config Config, reply response) error {
	hint := "choose another auth, or switch it on under WSMan:\\localhost\\Service\\Auth"
	if config.Auth != authNTLM && offers(reply, "Negotiate") {
		hint = `use auth = "ntlm", which the host takes and which encrypts`
	}
	others := "none"
	if schemes := offered(reply); len(schemes) > 0 {
		others = strings.Join(schemes, ", ")
	}
	return comm.WithHint(fmt.Errorf("%w: %s authentication is switched off on the host, which offers %s", errRefused, config.Auth, others), hint)
}

func wrongPassword(config Config) error {
	hint := `a domain account is written DOMAIN\name; the account must be enabled, and allowed to use WinRM`
	switch {
	case config.Auth == authBasic && config.HTTPS:
		hint = "Basic works only for the host's local accounts"
	case config.Auth == authBasic:
		hint = `Basic works only for local accounts, and over HTTP only where the host sets AllowUnencrypted; auth = "ntlm" needs neither`
	}
	return comm.WithHint(fmt.Errorf("%w: wrong user name or password for %s", errRefused, config.User), hint)
}

// statusError explains a reply that holds no SOAP to act on.
func statusError(reply response) error {
	err := fmt.Errorf("the host answered HTTP %d %s", reply.status, http.StatusText(reply.status))
	if reply.reason != "" {
		return fmt.Errorf("%w: %s", err, reply.reason)
	}
	switch reply.status {
	case http.StatusBadRequest:
		return comm.WithHint(err, "if this is the HTTPS port, add https = True")
	case http.StatusForbidden:
		return comm.WithHint(err, "check the WinRM service's address filter and its listeners")
	case http.StatusNotFound, http.StatusServiceUnavailable:
		return comm.WithHint(err, "the WinRM service is not running, or this port is another service's")
	case http.StatusRequestEntityTooLarge:
		return errors.Join(errTooLarge, err)
	}
	return err
}
