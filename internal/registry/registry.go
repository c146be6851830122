// Package registry is what the clients of provider and module registries share: discovery, tokens,
// downloads and version constraints.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
)

const (
	// DefaultHost is the registry of sources that name none.
	DefaultHost = "registry.opentofu.org"
	// Off stands in place of a registry's URL when nothing may be downloaded.
	Off = "off"
)

// ErrNoService is for a host that lacks the service that it was asked for.
var ErrNoService = errors.New("no such service")

// Registry is one registry's host.
type Registry struct {
	Client
	Root *url.URL
}

// New returns the registry at a URL, with the token that the environment has for it.
func New(address string) (*Registry, error) {
	root, err := url.Parse(address)
	if err != nil || root.Host == "" {
		return nil, hint.With(fmt.Errorf("%q is not a registry's URL", address), "set STARPROV_REGISTRY to an https:// URL, or to `off`")
	}
	client := Client{hostname: root.Hostname(), token: tokenFor(root.Hostname()), tokenHosts: []string{root.Host}}
	return &Registry{Client: client, Root: root}, nil
}

// Discover returns the URL of a service such as "modules.v1". Its host then gets the token too.
func (r *Registry) Discover(ctx context.Context, service string) (*url.URL, error) {
	var services map[string]json.RawMessage
	location, err := r.GetJSON(ctx, r.Root.JoinPath(".well-known", "terraform.json"), &services)
	if err != nil {
		return nil, err
	}
	var reference string
	_ = json.Unmarshal(services[service], &reference) // it stays empty
	api, err := location.Parse(reference)
	if err != nil || reference == "" {
		return nil, ErrNoService
	}
	r.tokenHosts = append(r.tokenHosts, api.Host)
	return api, nil
}

// TokenHint returns the hint for an error that a token may mend, or "".
func (c Client) TokenHint(err error) string {
	refusal, refused := errors.AsType[*statusError](err)
	if refused && refusal.wantsToken() && slices.Contains(c.tokenHosts, refusal.url.Host) {
		return "if the registry is private, set " + tokenVariable(c.hostname)
	}
	return ""
}

// tokenVariable names a registry's token as Terraform does.
func tokenVariable(host string) string {
	return "TF_TOKEN_" + strings.NewReplacer(".", "_", "-", "__").Replace(host)
}

// tokenFor also finds a variable that keeps the host's dots or dashes, or has it in upper case.
func tokenFor(host string) string {
	wanted := tokenVariable(host)
	if token := os.Getenv(wanted); token != "" {
		return token
	}
	for _, entry := range os.Environ() {
		name, token, _ := strings.Cut(entry, "=")
		spelling, isToken := strings.CutPrefix(name, "TF_TOKEN_")
		if isToken && strings.EqualFold(tokenVariable(spelling), wanted) {
			return token
		}
	}
	return ""
}
