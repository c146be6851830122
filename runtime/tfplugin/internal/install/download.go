package install

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/starprov/starprov/internal/registry"
)

// download fills the cache with one version, whose signature and hashes it has checked.
func (in *Installer) download(ctx context.Context, source Source, version string, pinned []string) (*Package, error) {
	listed, err := discover(ctx, source, in.Registry)
	if err != nil {
		return nil, err
	}
	release, err := listed.release(ctx, version)
	if err != nil {
		return nil, listed.failure(err)
	}
	published, err := in.publishedHashes(ctx, listed, release)
	if err != nil {
		return nil, listed.failure(err)
	}
	versions := source.folder(in.Cache.downloads(), source.hosts()[0])
	folder := place{version: version, path: filepath.Join(versions, version, platform)}
	unlock, err := reserve(ctx, folder.path)
	if err != nil {
		return nil, err
	}
	defer unlock()

	found, err := in.Cache.open(ctx, source, folder)
	if err != nil || found.origin.Archive != published.Archive { // or else another run has just downloaded it
		if err := in.fetchArchive(ctx, listed, release, published.Archive, folder); err != nil {
			return nil, listed.failure(err)
		}
		found, err = in.Cache.open(ctx, source, folder)
		if err != nil {
			return nil, err
		}
		found.origin = published
		record, _ := json.Marshal(published) // strings always encode
		in.Cache.Remember(record, "origin", found.Checksum)
	}
	if !found.matches(pinned) {
		return nil, errMismatch(source, version, listed.base.Host)
	}
	return found, nil
}

// fetchArchive fills a reserved folder.
func (in *Installer) fetchArchive(ctx context.Context, listed *listing, release *release, hash string, folder place) error {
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
	_, err = listed.client.Fetch(ctx, registry.Transfer{
		Address: address,
		Limit:   largestPackage,
		Restart: func() (io.Writer, error) {
			sum.Reset()
			_, err := file.Seek(0, io.SeekStart)
			return io.MultiWriter(file, sum), errors.Join(err, file.Truncate(0))
		},
		Progress: func(now, of int64) {
			received = now
			total = of
			in.Progress(folder.version, received, total, false)
		},
	})
	in.Progress(folder.version, received, total, true)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if archiveHash(hex.EncodeToString(sum.Sum(nil))) != hash {
		return fmt.Errorf("%s does not match its signed checksum", release.Filename)
	}
	return unpack(ctx, file.Name(), folder.path)
}
