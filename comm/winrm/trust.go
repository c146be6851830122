package winrm

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"os"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/text"
)

func newTLSConfig(config Config) (*tls.Config, error) {
	settings := &tls.Config{ServerName: config.Host, InsecureSkipVerify: config.Insecure, MinVersion: tls.VersionTLS12}
	if config.CAFile == "" {
		return settings, nil
	}
	content, err := os.ReadFile(config.CAFile)
	if err != nil {
		return nil, fmt.Errorf("reading ca_file: %w", err)
	}
	settings.RootCAs = x509.NewCertPool()
	// Export-Certificate writes DER, and PowerShell's > writes UTF-16.
	if certificate, err := x509.ParseCertificate(content); err == nil {
		settings.RootCAs.AddCert(certificate)
		return settings, nil
	}
	decoded, err := text.Decode(content)
	if err != nil {
		return nil, fmt.Errorf("reading ca_file: %w", err)
	}
	if !settings.RootCAs.AppendCertsFromPEM(decoded) {
		return nil, comm.WithHint(fmt.Errorf("ca_file %s holds no certificate", config.CAFile), "give it in PEM or DER form")
	}
	return settings, nil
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
