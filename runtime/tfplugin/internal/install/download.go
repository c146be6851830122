package install

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
)

// download fills the cache with one version, whose signature and hashes it has checked.
func (in *Installer) download(ctx context.Context, source Source, version string, pinned []string) (*Package, error) {
	registry, err := discover(ctx, source, in.Registry)
	if err != nil {
		return nil, err
	}
	release, err := registry.release(ctx, version)
	if err != nil {
		return nil, registry.failure(err)
	}
	signed, err := in.signedHashes(ctx, registry, release, version)
	if err != nil {
		return nil, registry.failure(err)
	}
	folder := place{version: version, path: filepath.Join(source.folder(in.Cache.downloads(), source.hosts()[0]), version, platform)}
	unlock, err := reserve(ctx, folder.path)
	if err != nil {
		return nil, err
	}
	defer unlock()

	found, err := in.Cache.open(ctx, source, folder)
	if err != nil || found.archive != signed.Archive { // or else another run has just downloaded it
		if err := in.fetchArchive(ctx, registry, release, signed.Archive, folder); err != nil {
			return nil, registry.failure(err)
		}
		if found, err = in.Cache.open(ctx, source, folder); err != nil {
			return nil, err
		}
		found.archive, found.signed = signed.Archive, signed.Signed
		record, _ := json.Marshal(signed) // strings always encode
		in.Cache.Remember(record, "origin", found.Checksum)
	}
	if !found.matches(pinned) {
		return nil, errMismatch(source, version, registry.base.Host)
	}
	return found, nil
}

// signedHashes returns the hashes that the provider's author signed for a version.
func (in *Installer) signedHashes(ctx context.Context, registry *registry, release *release, version string) (origin, error) {
	if len(release.SigningKeys.Keys) == 0 || release.SignatureURL == "" {
		return origin{}, fmt.Errorf("version %s is not signed", version)
	}
	sums, err := registry.document(ctx, release, release.SumsURL)
	if err != nil {
		return origin{}, err
	}
	signature, err := registry.document(ctx, release, release.SignatureURL)
	if err != nil {
		return origin{}, err
	}
	switch err := release.verify(sums, signature); {
	case errors.Is(err, pgperrors.ErrKeyExpired): // releases outlive the keys that signed them
		in.Warn(fmt.Sprintf("%s %s was signed with a key that has since expired", registry.source, version))
	case err != nil:
		return origin{}, fmt.Errorf("the signature of version %s is not valid: %w", version, err)
	}
	var signed origin
	for line := range strings.Lines(string(sums)) {
		fields := strings.Fields(line)
		if len(fields) != 2 || !strings.HasSuffix(fields[1], ".zip") {
			continue
		}
		hash := "zh:" + strings.ToLower(fields[0])
		if signed.Signed = append(signed.Signed, hash); strings.TrimPrefix(fields[1], "*") == release.Filename {
			signed.Archive = hash
		}
	}
	if signed.Archive == "" {
		return origin{}, fmt.Errorf("the signed checksums do not list %s", release.Filename)
	}
	return signed, nil
}

func (r *release) verify(sums, signature []byte) error {
	var keys openpgp.EntityList
	for _, key := range r.SigningKeys.Keys {
		more, _ := openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor)) // another key may serve
		keys = slices.Concat(keys, more)
	}
	check := openpgp.CheckDetachedSignature
	if bytes.HasPrefix(signature, []byte("-----")) {
		check = openpgp.CheckArmoredDetachedSignature
	}
	_, err := check(keys, bytes.NewReader(sums), bytes.NewReader(signature), nil)
	return err
}

// fetchArchive fills a reserved folder.
func (in *Installer) fetchArchive(ctx context.Context, registry *registry, release *release, hash string, folder place) error {
	address, err := release.location.Parse(release.DownloadURL)
	if err != nil {
		return err
	}
	file, err := os.Create(folder.path + ".zip")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	sum := sha256.New()
	var received, total int64
	err = registry.client.fetch(ctx, transfer{
		address: address, limit: largestPackage,
		restart: func() (io.Writer, error) {
			sum.Reset()
			_, err := file.Seek(0, io.SeekStart)
			return io.MultiWriter(file, sum), errors.Join(err, file.Truncate(0))
		},
		progress: func(now, of int64) {
			received, total = now, of
			in.Progress(folder.version, received, total, false)
		},
	})
	in.Progress(folder.version, received, total, true)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if "zh:"+hex.EncodeToString(sum.Sum(nil)) != hash {
		return fmt.Errorf("%s does not match its signed checksum", release.Filename)
	}
	return unpack(ctx, file.Name(), folder.path)
}
