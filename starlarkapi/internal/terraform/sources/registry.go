package sources

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/starlarkapi/internal/gitload"
	"github.com/starprov/starprov/starlarkapi/internal/snapshot"
)

// listing is the part of a registry that concerns one module.
type listing struct {
	module listed
	client *registry.Registry
	base   *url.URL
	// spelled maps each version to the way in which the registry writes it, which may be with a "v".
	spelled map[string]string
}

func discover(ctx context.Context, module listed, defaultURL string) (*listing, error) {
	root := "https://" + cmp.Or(module.host, registry.DefaultHost)
	if module.host == "" && defaultURL != "" {
		root = defaultURL
	}
	client, err := registry.New(root)
	if err != nil {
		return nil, err
	}
	l := &listing{module: module, client: client, spelled: map[string]string{}}
	api, err := client.Discover(ctx, "modules.v1")
	if errors.Is(err, registry.ErrNoService) {
		return nil, fmt.Errorf("%s is not a module registry", client.Root.Host)
	} else if err != nil {
		return nil, l.failure(err)
	}
	l.base = api.JoinPath(module.name)
	return l, l.readVersions(ctx)
}

func (l *listing) failure(err error) error {
	return hint.With(fmt.Errorf("cannot download %s: %w", l.module, err), cmp.Or(l.client.TokenHint(err), hint.Of(err)))
}

func (l *listing) readVersions(ctx context.Context) error {
	var list struct {
		Modules []struct {
			Versions []struct {
				Version string `json:"version"`
			} `json:"versions"`
		} `json:"modules"`
	}
	_, err := l.client.GetJSON(ctx, l.base.JoinPath("versions"), &list)
	if registry.IsNotFound(err) || err == nil && len(list.Modules) == 0 {
		return hint.With(fmt.Errorf("%s has no module %s", l.base.Host, l.module.name), `check the spelling; a local folder starts with "./"`)
	} else if err != nil {
		return l.failure(err)
	}
	for _, offer := range list.Modules[0].Versions {
		l.spelled[strings.TrimPrefix(offer.Version, "v")] = offer.Version
	}
	return nil
}

func (l *listing) newest(constraint registry.Constraint) (string, error) {
	versions := slices.Sorted(maps.Keys(l.spelled))
	if version := constraint.Newest(versions); version != "" {
		return version, nil
	}
	if newest := (registry.Constraint{}).Newest(versions); newest != "" {
		return "", hint.With(fmt.Errorf("no version of %s matches %q", l.module, constraint), "the newest is "+newest)
	}
	return "", hint.With(fmt.Errorf("%s has no release", l.module), "to use a prerelease, give exactly its version")
}

// fetched is what a registry pointed to.
type fetched struct {
	files        snapshot.Folder
	hash, folder string
}

// download puts a version under the empty folder work.
func (l *listing) download(ctx context.Context, version, work string) (fetched, error) {
	a, err := l.locate(ctx, version)
	if err != nil {
		return fetched{}, err
	}
	scheme, _, _ := strings.Cut(a.location, "://")
	switch {
	case a.isGit():
		return l.clone(ctx, a, work)
	case (scheme == "http" || scheme == "https") && slices.Contains([]string{"", "http", "https"}, a.getter):
		return l.unpack(ctx, a, work)
	}
	return fetched{}, fmt.Errorf("the registry points to neither git nor an archive: %w", hint.With(a.unsupported(), "call a copy in a local folder or in git"))
}

// locate asks where a version is. The answer is in a header, or in the body.
func (l *listing) locate(ctx context.Context, version string) (address, error) {
	spelled, offered := l.spelled[version]
	if !offered {
		return address{}, hint.With(fmt.Errorf("the registry no longer has version %s", version), "`starprov lock --upgrade` pins one that it has")
	}
	data, answer, err := l.client.Get(ctx, l.base.JoinPath(spelled, "download"))
	if err != nil {
		return address{}, err
	}
	var body struct {
		Location string `json:"location"`
	}
	_ = json.Unmarshal(data, &body) // beside the header, any body may come
	location := cmp.Or(body.Location, answer.Header.Get("X-Terraform-Get"))
	if location == "" {
		return address{}, fmt.Errorf("%s does not say where version %s is", registry.Shown(answer.Location), version)
	}
	a, err := split(location)
	if err != nil || !IsLocal(location) {
		return a, err
	}
	if strings.HasPrefix(location, "//") {
		return split(answer.Location.Scheme + ":" + location)
	}
	whole, err := answer.Location.Parse(a.location)
	if err != nil {
		return a, errBadURL
	}
	a.location = whole.String()
	return a, nil
}

var errBadURL = errors.New("the registry gives a URL that is not valid")

func (l *listing) clone(ctx context.Context, a address, work string) (fetched, error) {
	source, folder, err := a.repository()
	if err != nil {
		return fetched{}, err
	}
	if strings.HasPrefix(source.URL, "file:") && !registry.IsLoopback(l.base.Hostname()) {
		return fetched{}, errors.New("the registry points to a repository on this machine")
	}
	files, pin, err := gitload.Fetch(ctx, source, "", work)
	return fetched{files, pin.Hash, folder}, err
}

func (l *listing) unpack(ctx context.Context, a address, work string) (fetched, error) {
	from, err := url.Parse(a.location)
	if err != nil {
		return fetched{}, errBadURL
	}
	// "archive" is meant for us. The rest may be signed, and so stays as it is.
	kept := slices.DeleteFunc(strings.Split(a.query, "&"), func(pair string) bool { return strings.HasPrefix(pair, "archive=") })
	from.RawQuery = strings.Join(kept, "&")
	file, err := os.Create(filepath.Join(work, "archive"))
	if err != nil {
		return fetched{}, err
	}
	defer file.Close()
	_, err = l.client.Fetch(ctx, registry.Transfer{Address: from, Limit: snapshot.MaxBytes, Restart: func() (io.Writer, error) {
		_, err := file.Seek(0, io.SeekStart)
		return file, errors.Join(err, file.Truncate(0))
	}})
	if err != nil {
		return fetched{}, err
	}
	got := fetched{files: snapshot.Folder(filepath.Join(work, "snapshot")), folder: a.folder}
	got.hash, err = extract(ctx, file, got.files)
	if err != nil {
		return got, fmt.Errorf("cannot unpack %s: %w", registry.Shown(from), err)
	}
	return got, nil
}
