package install

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
)

// registry is the part of a provider registry that concerns one provider.
type registry struct {
	source Source
	// hostname is the one that users know it by. Its API, at base, may be on another.
	hostname string
	base     *url.URL
	client   client
}

func discover(ctx context.Context, source Source, defaultURL string) (*registry, error) {
	address := "https://" + source.hosts()[0]
	if source.Host == "" && defaultURL != "" {
		address = defaultURL
	}
	root, err := url.Parse(address)
	if err != nil || root.Host == "" {
		return nil, hint.With(fmt.Errorf("%q is not a registry's URL", address), "set STARPROV_REGISTRY to an https:// URL, or to `off`")
	}
	r := &registry{
		source:   source,
		hostname: root.Hostname(),
		client:   client{token: tokenFor(root.Hostname()), tokenHosts: []string{root.Host}},
	}
	var services struct {
		Providers string `json:"providers.v1"`
	}
	location, err := r.client.getJSON(ctx, root.JoinPath(".well-known", "terraform.json"), &services)
	if err != nil {
		return nil, r.failure(err)
	}
	api, err := location.Parse(services.Providers)
	if err != nil || services.Providers == "" {
		return nil, fmt.Errorf("%s is not a provider registry", root.Host)
	}
	r.base = api.JoinPath(source.Namespace, source.Type)
	r.client.tokenHosts = append(r.client.tokenHosts, api.Host)
	return r, nil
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

func (r *registry) failure(err error) error {
	advice := mirrorHint(r.source)
	refusal, refused := errors.AsType[*statusError](err)
	if refused && refusal.wantsToken() && slices.Contains(r.client.tokenHosts, refusal.url.Host) {
		advice = "if the registry is private, set " + tokenVariable(r.hostname)
	}
	return hint.With(fmt.Errorf("cannot download %s: %w", r.source, err), advice)
}

type offer struct {
	Version   string   `json:"version"`
	Protocols []string `json:"protocols"`
	Platforms []target `json:"platforms"`
}

type target struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

func (o offer) runsHere() bool {
	spoken := func(protocol string) bool {
		major, _, _ := strings.Cut(protocol, ".")
		return major == "5" || major == "6"
	}
	return (len(o.Protocols) == 0 || slices.ContainsFunc(o.Protocols, spoken)) &&
		(len(o.Platforms) == 0 || slices.Contains(o.Platforms, target{runtime.GOOS, runtime.GOARCH}))
}

// versions lists those that can run here.
func (r *registry) versions(ctx context.Context) (versions []string, err error) {
	var list struct {
		Versions []offer `json:"versions"`
	}
	_, err = r.client.getJSON(ctx, r.base.JoinPath("versions"), &list)
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.notFound() {
		return nil, hint.With(fmt.Errorf("%s has no provider %s", r.base.Host, r.source), "check the spelling, and the namespace before the slash")
	}
	if err != nil {
		return nil, r.failure(err)
	}
	for _, offer := range list.Versions {
		if offer.runsHere() {
			versions = append(versions, offer.Version)
		}
	}
	return versions, nil
}

// release says where one version for one platform is, and who signed it.
type release struct {
	Filename     string `json:"filename"`
	Checksum     string `json:"shasum"`
	DownloadURL  string `json:"download_url"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
	SigningKeys  struct {
		Keys []struct {
			Armor string `json:"ascii_armor"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`

	version string
	// location is what the URLs are relative to.
	location *url.URL
}

func (r *registry) release(ctx context.Context, version string) (*release, error) {
	found := &release{version: version}
	location, err := r.client.getJSON(ctx, r.base.JoinPath(version, "download", runtime.GOOS, runtime.GOARCH), found)
	found.location = location
	return found, err
}

func (r *registry) document(ctx context.Context, of *release, reference string) ([]byte, error) {
	address, err := of.location.Parse(reference)
	if err != nil {
		return nil, err
	}
	data, _, err := r.client.get(ctx, address)
	return data, err
}
