package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
)

// publishedHashes returns the hashes of a version for every platform, once it has checked who
// vouches for them.
func (in *Installer) publishedHashes(ctx context.Context, listed *listing, release *release) (origin, error) {
	signed := len(release.SigningKeys.Keys) > 0
	if signed && release.SignatureURL == "" || !signed && !mayBeUnsigned(listed.source, release) {
		return origin{}, fmt.Errorf("version %s is not signed", release.version)
	}
	sums, err := listed.document(ctx, release, release.SumsURL)
	if err != nil {
		return origin{}, err
	}
	if signed {
		if err := in.checkSignature(ctx, listed, release, sums); err != nil {
			return origin{}, err
		}
	}
	published := parseSums(sums, release.Filename)
	switch {
	case published.Archive == "":
		return origin{}, fmt.Errorf("the checksums of version %s do not list %s", release.version, release.Filename)
	case release.Checksum != "" && published.Archive != archiveHash(release.Checksum):
		return origin{}, fmt.Errorf("the registry and the checksums of version %s disagree about %s", release.version, release.Filename)
	case !signed:
		in.Warn(fmt.Sprintf("%s %s is not signed: it is trusted on the checksum that the registry gives", listed.source, release.version))
	}
	return published, nil
}

// mayBeUnsigned follows OpenTofu, whose registry lists many providers for which it has no key.
func mayBeUnsigned(source Source, release *release) bool {
	return source.hosts()[0] == defaultHost && release.Checksum != "" && os.Getenv("OPENTOFU_ENFORCE_GPG_VALIDATION") != "true"
}

func (in *Installer) checkSignature(ctx context.Context, listed *listing, release *release, sums []byte) error {
	signature, err := listed.document(ctx, release, release.SignatureURL)
	if err != nil {
		return err
	}
	// Releases outlive their keys and signatures. Expiry is reported only of a signature that is sound.
	switch err := release.verify(sums, signature); {
	case errors.Is(err, pgperrors.ErrKeyExpired):
		in.Warn(fmt.Sprintf("%s %s was signed with a key that has since expired", listed.source, release.version))
	case errors.Is(err, pgperrors.ErrSignatureExpired):
		in.Warn(fmt.Sprintf("%s %s has a signature that has since expired", listed.source, release.version))
	case err != nil:
		return fmt.Errorf("the signature of version %s is not valid: %w", release.version, err)
	}
	return nil
}

func (r *release) verify(sums, signature []byte) error {
	var keys openpgp.EntityList
	for _, key := range r.SigningKeys.Keys {
		more, _ := openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor)) // another key may serve
		keys = append(keys, more...)
	}
	check := openpgp.CheckDetachedSignature
	if bytes.HasPrefix(signature, []byte("-----")) {
		check = openpgp.CheckArmoredDetachedSignature
	}
	_, err := check(keys, bytes.NewReader(sums), bytes.NewReader(signature), nil)
	return err
}

// parseSums reads what sha256sum prints. The archive for this platform is filename.
func parseSums(sums []byte, filename string) origin {
	var published origin
	for line := range strings.Lines(string(sums)) {
		fields := strings.Fields(line)
		if len(fields) != 2 || !strings.HasSuffix(fields[1], ".zip") {
			continue
		}
		hash := archiveHash(fields[0])
		published.AllArchives = append(published.AllArchives, hash)
		if strings.TrimPrefix(fields[1], "*") == filename {
			published.Archive = hash
		}
	}
	return published
}

// archiveHash spells an archive's SHA-256 as the lock file does.
func archiveHash(hexSum string) string { return "zh:" + strings.ToLower(hexSum) }
