package stateserver

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"time"
)

// CertifiedName is in the certificate of a server with TLS. No resolver knows it.
const CertifiedName = "db.invalid"

// EnableTLS restarts a PostgreSQL server with a certificate for CertifiedName. It leaves in Dir the
// authority's root.crt, and the revocation lists clean.crl, revoked.crl, expired.crl and foreign.crl,
// the last from another authority.
func (s *Server) EnableTLS(ctx context.Context) error {
	root := issue("root", nil)
	server := issue(CertifiedName, &root)
	tomorrow := time.Now().Add(24 * time.Hour)
	for name, content := range map[string][]byte{
		"root.crt":    encodePEM("CERTIFICATE", root.certificate.Raw),
		"server.crt":  encodePEM("CERTIFICATE", server.certificate.Raw),
		"server.key":  encodePEM("PRIVATE KEY", inMemory(x509.MarshalPKCS8PrivateKey(server.key))),
		"clean.crl":   root.revoke(big.NewInt(1), tomorrow),
		"revoked.crl": root.revoke(server.certificate.SerialNumber, tomorrow),
		"expired.crl": root.revoke(big.NewInt(1), time.Now().Add(-time.Minute)),
		"foreign.crl": issue("other", nil).revoke(big.NewInt(1), tomorrow),
	} {
		if err := os.WriteFile(filepath.Join(s.Dir, name), content, 0o644); err != nil {
			return err
		}
	}
	// The server makes its own copy, since it must own its key.
	err := errors.Join(
		s.SQL(ctx, `COPY (SELECT WHERE false) TO PROGRAM 'umask 077; cp ../server.crt ../server.key .'`),
		s.SQL(ctx, `ALTER SYSTEM SET ssl = on`))
	if err != nil {
		return fmt.Errorf("cannot turn on TLS: %w", err)
	}
	s.Stop()
	return s.Start()
}

type identity struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue makes a server's certificate or, with no issuer, an authority's.
func issue(name string, issuer *identity) identity {
	key := inMemory(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		DNSNames:              []string{name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	if issuer == nil {
		template.IsCA = true
		template.KeyUsage = x509.KeyUsageCertSign | x509.KeyUsageCRLSign
		issuer = &identity{template, key}
	}
	der := inMemory(x509.CreateCertificate(rand.Reader, template, issuer.certificate, key.Public(), issuer.key))
	return identity{inMemory(x509.ParseCertificate(der)), key}
}

func (i identity) revoke(serial *big.Int, until time.Time) []byte {
	issued := time.Now().Add(-time.Hour)
	list := &x509.RevocationList{
		Number:                    big.NewInt(1),
		ThisUpdate:                issued,
		NextUpdate:                until,
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: serial, RevocationTime: issued}},
	}
	return encodePEM("X509 CRL", inMemory(x509.CreateRevocationList(rand.Reader, list, i.certificate, i.key)))
}

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// inMemory checks work that has no reason to fail.
func inMemory[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
