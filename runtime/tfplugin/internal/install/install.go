// Package install finds a provider on this machine or downloads it, and holds it to the lock file.
package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/runtime/lockfile"
)

// RegistryOff is the Registry from which nothing is downloaded.
const RegistryOff = registry.Off

// Installer finds providers for the scripts of one folder.
type Installer struct {
	Lock *lockfile.Lock
	// KeepLock leaves the lock file as it is, even where it lacks a pin.
	KeepLock bool
	// Mirrors are searched in order, and then Cache and OtherCaches. An upgrade stays within the
	// mirrors if they have the provider, but looks past the caches.
	Mirrors, OtherCaches []string
	Cache                Cache
	// Registry is the URL for sources with no host; empty means the default.
	Registry string
	Progress func(version string, received, total int64, done bool)
	Warn     func(text string)
}

// Package is a provider that is ready to run.
type Package struct {
	Source     Source
	Version    string
	Executable string
	// Checksum is the "h1:" hash of its files.
	Checksum string

	origin origin
}

func (p *Package) matches(pinned []string) bool {
	return pinned == nil || slices.Contains(pinned, p.Checksum) || slices.Contains(pinned, p.origin.Archive)
}

// hashes returns all that a pin of the package accepts.
func (p *Package) hashes() []string {
	hashes := []string{p.Checksum}
	if p.origin.Archive != "" {
		hashes = append(hashes, p.origin.Archive)
	}
	return append(hashes, p.origin.AllArchives...)
}

// Install returns the version that is pinned. If none is, or the constraint no longer allows that
// one, it pins the newest on this machine, or else the newest in the registry.
func (in *Installer) Install(ctx context.Context, source Source, constraint registry.Constraint) (*Package, error) {
	pin, pinned, err := in.Lock.Provider(source.Full())
	if err != nil {
		return nil, err
	}
	if pinned && constraint.Allows(pin.Version) {
		return in.obtain(ctx, source, pin.Version, pin.Hashes)
	}
	if in.Lock.Mode() == lockfile.Frozen {
		return nil, hint.With(fmt.Errorf("%s pins %s at %s, which %q does not allow", lockfile.Name, source, pin.Version, constraint),
			"run `starprov lock`, and commit "+lockfile.Name)
	}
	version, err := in.choose(ctx, source, constraint)
	if err != nil {
		return nil, err
	}
	found, err := in.obtain(ctx, source, version, nil)
	if err != nil || in.KeepLock {
		return found, err
	}
	found, err = in.portable(ctx, found)
	if err != nil {
		return nil, err
	}
	pin = lockfile.Provider{Source: source.Full(), Version: version, Constraints: constraint.String(), Hashes: found.hashes()}
	return found, in.Lock.PinProvider(ctx, pin)
}

// portable returns a copy whose pin will hold on other machines. They are taken to have the same
// mirrors, but not the same caches. What Terraform left in a cache is for one platform, and is not
// even the build that OpenTofu's registry serves, so the registry's copy takes its place.
func (in *Installer) portable(ctx context.Context, found *Package) (*Package, error) {
	mirrored := slices.Contains(versionsOf(search(found.Source, in.Mirrors)), found.Version)
	if mirrored || found.origin.AllArchives != nil {
		return found, nil
	}
	reason := "downloads are off"
	if in.Registry != RegistryOff {
		downloaded, err := in.download(ctx, found.Source, found.Version, nil)
		if err == nil || ctx.Err() != nil {
			return downloaded, err
		}
		reason = err.Error()
	}
	in.Warn(fmt.Sprintf("%s %s is pinned to a cached copy that other machines may not be able to get (%s); `starprov lock --upgrade` adds the registry's hashes",
		found.Source, found.Version, reason))
	return found, nil
}

func (in *Installer) folders() []string {
	return slices.Concat(in.Mirrors, []string{in.Cache.downloads()}, in.OtherCaches)
}

func (in *Installer) choose(ctx context.Context, source Source, constraint registry.Constraint) (string, error) {
	if version := constraint.Newest(versionsOf(search(source, in.Mirrors))); version != "" {
		return version, nil
	}
	local := versionsOf(search(source, in.folders()))
	if version := constraint.Newest(local); version != "" && (in.Lock.Mode() != lockfile.Upgrade || in.Registry == RegistryOff) {
		return version, nil
	}
	if in.Registry == RegistryOff {
		return "", errNotHere(source, constraint.String(), local)
	}
	listed, err := discover(ctx, source, in.Registry)
	if err != nil {
		return "", err
	}
	offered, err := listed.versions(ctx)
	if err != nil {
		return "", err
	}
	if version := constraint.Newest(offered); version != "" {
		return version, nil
	}
	if newest := (registry.Constraint{}).Newest(offered); newest != "" {
		return "", hint.With(fmt.Errorf("no version of %s for %s matches %q", source, platform, constraint), "the newest is "+newest)
	}
	return "", fmt.Errorf("the registry has no release of %s for %s that speaks plugin protocol 5 or 6", source, platform)
}

// obtain returns a copy of one version that matches the pinned hashes, if there are any.
func (in *Installer) obtain(ctx context.Context, source Source, version string, pinned []string) (*Package, error) {
	var unusable error
	local := search(source, in.folders())
	for _, place := range local {
		if place.version != version {
			continue
		}
		found, err := in.Cache.open(ctx, source, place)
		if err == nil && found.matches(pinned) {
			return found, nil
		}
		unusable = cmp.Or(unusable, err, errMismatch(source, version, place.path))
	}
	// A pin that was made from a mirror says nothing of what a registry has.
	fromMirror := pinned != nil && !slices.ContainsFunc(pinned, func(hash string) bool { return strings.HasPrefix(hash, "zh:") })
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case unusable != nil && (fromMirror || in.Registry == RegistryOff):
		return nil, unusable
	case in.Registry == RegistryOff:
		return nil, errNotHere(source, version, versionsOf(local))
	}
	found, err := in.download(ctx, source, version, pinned)
	if err != nil {
		return nil, errors.Join(unusable, err)
	}
	return found, nil
}

func errMismatch(source Source, version, where string) error {
	return hint.With(fmt.Errorf("%s %s at %s does not match the hashes in %s", source, version, where, lockfile.Name),
		"it is not the build that was pinned; if you trust it (the pin may be of another platform), run `starprov lock --upgrade`")
}

func errNotHere(source Source, version string, local []string) error {
	text := strings.TrimSpace(source.String()+" "+version) + " is not on this machine, and downloads are off"
	if len(local) > 0 {
		text += " (found: " + strings.Join(local, ", ") + ")"
	}
	return hint.With(errors.New(text), mirrorHint(source))
}

func mirrorHint(source Source) string {
	return fmt.Sprintf("to use a copy of your own, put it in %s/VERSION/%s/ under a folder that STARPROV_PLUGIN_DIR names", source.Full(), platform)
}
