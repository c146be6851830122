package postgres

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// restrictTLS holds each attempt to the allowed versions of TLS and, if it checks the server's
// certificate, to the revocation lists.
func (s clientSettings) restrictTLS(attempts []*pgconn.FallbackConfig) error {
	oldest, err := s.tlsVersion("ssl_min_protocol_version")
	if err != nil {
		return err
	}
	newest, err := s.tlsVersion("ssl_max_protocol_version")
	if err != nil {
		return err
	}
	for _, attempt := range attempts {
		config := attempt.TLSConfig
		if config == nil {
			continue
		}
		config.MinVersion = oldest
		config.MaxVersion = newest
		if !config.InsecureSkipVerify || config.VerifyPeerCertificate != nil {
			config.VerifyConnection = func(connection tls.ConnectionState) error {
				return s.checkRevocation(connection.PeerCertificates, config.RootCAs)
			}
		}
	}
	return nil
}

func (s clientSettings) tlsVersion(name string) (uint16, error) {
	versions := map[string]uint16{
		"":        0,
		"tlsv1":   tls.VersionTLS10,
		"tlsv1.1": tls.VersionTLS11,
		"tlsv1.2": tls.VersionTLS12,
		"tlsv1.3": tls.VersionTLS13,
	}
	version, known := versions[strings.ToLower(s[name])]
	if !known {
		return 0, fmt.Errorf("%s must be a version such as TLSv1.3", name)
	}
	return version, nil
}

// checkRevocation does nothing unless there are lists. Then, as in libpq, each authority above the
// server's certificate must have a current one.
func (s clientSettings) checkRevocation(presented []*x509.Certificate, roots *x509.CertPool) error {
	lists, err := s.revocationLists()
	if err != nil || len(lists) == 0 {
		return err
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range presented[1:] {
		intermediates.AddCert(certificate)
	}
	chains, err := presented[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
	if err != nil {
		return err
	}
	chain := chains[0]
	for i, certificate := range chain {
		issuer := chain[min(i+1, len(chain)-1)] // the root signs itself
		if err := checkCertificate(certificate, issuer, lists); err != nil {
			return err
		}
	}
	return nil
}

func checkCertificate(certificate, issuer *x509.Certificate, lists []*x509.RevocationList) error {
	covered := false
	for _, list := range lists {
		if !bytes.Equal(list.RawIssuer, issuer.RawSubject) || list.CheckSignatureFrom(issuer) != nil {
			continue
		}
		for _, entry := range list.RevokedCertificateEntries {
			if entry.SerialNumber.Cmp(certificate.SerialNumber) == 0 {
				return fmt.Errorf("the certificate of %s is revoked", certificate.Subject)
			}
		}
		covered = covered || list.NextUpdate.IsZero() || time.Now().Before(list.NextUpdate)
	}
	if !covered {
		return fmt.Errorf("sslcrl has no current revocation list from %s", issuer.Subject)
	}
	return nil
}

func (s clientSettings) revocationLists() ([]*x509.RevocationList, error) {
	paths, err := s.revocationFiles()
	if err != nil {
		return nil, err
	}
	var lists []*x509.RevocationList
	for _, path := range paths {
		more, err := readRevocationLists(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read a revocation list: %w", err)
		}
		lists = append(lists, more...)
	}
	return lists, nil
}

func (s clientSettings) revocationFiles() (paths []string, err error) {
	if s["sslcrl"] != "" {
		paths = append(paths, s["sslcrl"])
	}
	if folder := s["sslcrldir"]; folder != "" {
		hashed, err := hashedFiles(folder)
		return append(paths, hashed...), err
	}
	if paths == nil {
		return defaultRevocationFile(), nil
	}
	return paths, nil
}

// hashedFiles returns the revocation lists of a folder that `openssl rehash` has prepared.
func hashedFiles(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read sslcrldir: %w", err)
	}
	hashed := regexp.MustCompile(`^[0-9a-f]{8}\.r\d+$`)
	for _, entry := range entries {
		if hashed.MatchString(entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	if paths == nil {
		return nil, fmt.Errorf("sslcrldir has no revocation list: run `openssl rehash %s`", folder)
	}
	return paths, nil
}

func defaultRevocationFile() []string {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	path := filepath.Join(home, ".postgresql", "root.crl")
	if runtime.GOOS == "windows" {
		path = filepath.Join(os.Getenv("APPDATA"), "postgresql", "root.crl")
	}
	if _, err := os.Stat(path); err != nil {
		return nil
	}
	return []string{path}
}

func readRevocationLists(path string) (lists []*x509.RevocationList, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "X509 CRL" {
			continue
		}
		list, err := x509.ParseRevocationList(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		lists = append(lists, list)
	}
	if lists == nil {
		return nil, fmt.Errorf("%s holds none in PEM form", path)
	}
	return lists, nil
}
