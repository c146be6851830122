package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/registry"
)

// listing is the part of a provider registry that concerns one provider.
type listing struct {
	source Source
	base   *url.URL
	client *registry.Registry
}

func discover(ctx context.Context, source Source, defaultURL string) (*listing, error) {
	address := "https://" + source.hosts()[0]
	if source.Host == "" && defaultURL != "" {
		address = defaultURL
	}
	client, err := registry.New(address)
	if err != nil {
		return nil, err
	}
	r := &listing{source: source, client: client}
	api, err := client.Discover(ctx, "providers.v1")
	if errors.Is(err, registry.ErrNoService) {
		return nil, fmt.Errorf("%s is not a provider registry", client.Root.Host)
	} else if err != nil {
		return nil, r.failure(err)
	}
	r.base = api.JoinPath(source.Namespace, source.Type)
	return r, nil
}

func (r *listing) failure(err error) error {
	return hint.With(fmt.Errorf("cannot download %s: %w", r.source, err), cmp.Or(r.client.TokenHint(err), mirrorHint(r.source)))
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
func (r *listing) versions(ctx context.Context) (versions []string, err error) {
	var list struct {
		Versions []offer `json:"versions"`
	}
	_, err = r.client.GetJSON(ctx, r.base.JoinPath("versions"), &list)
	if registry.IsNotFound(err) {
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

func (r *listing) release(ctx context.Context, version string) (*release, error) {
	found := &release{version: version}
	location, err := r.client.GetJSON(ctx, r.base.JoinPath(version, "download", runtime.GOOS, runtime.GOARCH), found)
	found.location = location
	return found, err
}

func (r *listing) document(ctx context.Context, of *release, reference string) ([]byte, error) {
	address, err := of.location.Parse(reference)
	if err != nil {
		return nil, err
	}
	data, _, err := r.client.Get(ctx, address)
	return data, err
}
