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

	"github.com/starprov/starprov/comm"
)

// registry is the part of a provider registry that concerns one provider.
type registry struct {
	source Source
	base   *url.URL
	client client
}

func discover(ctx context.Context, source Source, defaultURL string) (*registry, error) {
	address := "https://" + source.hosts()[0]
	if source.Host == "" && defaultURL != "" {
		address = defaultURL
	}
	root, err := url.Parse(address)
	if err != nil || root.Host == "" {
		return nil, comm.WithHint(fmt.Errorf("%q is not a registry's URL", address), "set STARPROV_REGISTRY to an https:// URL, or to `off`")
	}
	r := &registry{source: source, client: client{tokenHost: root.Host, token: os.Getenv(tokenVariable(root.Hostname()))}}
	var services struct {
		Providers string `json:"providers.v1"`
	}
	document := root.JoinPath(".well-known", "terraform.json")
	if err := r.client.getJSON(ctx, document, &services); err != nil {
		return nil, r.failure(err)
	}
	if r.base, err = document.Parse(services.Providers); err != nil || services.Providers == "" {
		return nil, fmt.Errorf("%s is not a provider registry", root.Host)
	}
	r.base = r.base.JoinPath(source.Namespace, source.Type)
	return r, nil
}

// tokenVariable names a registry's token as Terraform does.
func tokenVariable(host string) string {
	return "TF_TOKEN_" + strings.NewReplacer(".", "_", "-", "__").Replace(host)
}

func (r *registry) failure(err error) error {
	hint := mirrorHint(r.source)
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.wantsToken() {
		hint = "if the registry is private, set " + tokenVariable(refusal.url.Hostname())
	}
	return comm.WithHint(fmt.Errorf("cannot download %s: %w", r.source, err), hint)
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
	err = r.client.getJSON(ctx, r.base.JoinPath("versions"), &list)
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.notFound() {
		return nil, comm.WithHint(fmt.Errorf("%s has no provider %s", r.base.Host, r.source), "check the spelling, and the namespace before the slash")
	} else if err != nil {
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
	DownloadURL  string `json:"download_url"`
	SumsURL      string `json:"shasums_url"`
	SignatureURL string `json:"shasums_signature_url"`
	SigningKeys  struct {
		Keys []struct {
			Armor string `json:"ascii_armor"`
		} `json:"gpg_public_keys"`
	} `json:"signing_keys"`

	// location is what the URLs are relative to.
	location *url.URL
}

func (r *registry) release(ctx context.Context, version string) (*release, error) {
	found := &release{location: r.base.JoinPath(version, "download", runtime.GOOS, runtime.GOARCH)}
	return found, r.client.getJSON(ctx, found.location, found)
}

func (r *registry) document(ctx context.Context, of *release, reference string) ([]byte, error) {
	address, err := of.location.Parse(reference)
	if err != nil {
		return nil, err
	}
	return r.client.get(ctx, address)
}
