package winrm

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"os"
	"slices"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/text"
)

func newTLSConfig(config Config) (*tls.Config, error) {
	settings := &tls.Config{ServerName: config.Host, InsecureSkipVerify: config.Insecure, MinVersion: tls.VersionTLS12}
	if config.CAFile == "" {
		return settings, nil
	}
	trusted, err := readCertificates(config.CAFile)
	if err != nil {
		return nil, err
	}
	settings.InsecureSkipVerify = true // VerifyConnection takes its place
	settings.VerifyConnection = func(state tls.ConnectionState) error { return verify(state.PeerCertificates, trusted, config.Host) }
	return settings, nil
}

// verify accepts a chain that leads to a trusted certificate. A host's own certificate is a pin, and
// so needs no name: Windows' often have one only in the CN, or give an address as a DNS name.
func verify(chain, trusted []*x509.Certificate, host string) error {
	options := x509.VerifyOptions{DNSName: host, Roots: poolOf(trusted), Intermediates: poolOf(chain[1:])}
	if slices.ContainsFunc(trusted, chain[0].Equal) {
		options.DNSName = ""
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// readCertificates takes DER, as Export-Certificate writes, and PEM, also in the UTF-16 of PowerShell's >.
func readCertificates(name string) (certificates []*x509.Certificate, err error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("reading ca_file: %w", err)
	}
	if certificate, err := x509.ParseCertificate(content); err == nil {
		return []*x509.Certificate{certificate}, nil
	}
	rest, err := text.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("reading ca_file: %w", err)
	}
	for {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			break
		}
		// A bundle may also hold keys, and certificates that Go cannot read.
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	if len(certificates) == 0 {
		return nil, comm.WithHint(fmt.Errorf("ca_file %s holds no certificate", name), "give it in PEM or DER form")
	}
	return certificates, nil
}

// channelBinding ties a login to the server's certificate (RFC 5929), in the digested form that
// both NTLM and Kerberos carry. A hardened host demands it.
func channelBinding(certificate *x509.Certificate) []byte {
	hash := sha256.New()
	switch certificate.SignatureAlgorithm {
	case x509.SHA384WithRSA, x509.SHA384WithRSAPSS, x509.ECDSAWithSHA384:
		hash = sha512.New384()
	case x509.SHA512WithRSA, x509.SHA512WithRSAPSS, x509.ECDSAWithSHA512:
		hash = sha512.New()
	}
	hash.Write(certificate.Raw)
	data := hash.Sum([]byte("tls-server-end-point:"))
	const emptyAddresses = 16
	digest := md5.Sum(append(binary.LittleEndian.AppendUint32(make([]byte, emptyAddresses), uint32(len(data))), data...))
	return digest[:]
}
