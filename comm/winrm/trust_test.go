package winrm

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
)

// issue signs template with issuer's key, or with its own.
func issue(t *testing.T, template x509.Certificate, issuer *tls.Certificate) *tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	if template.NotAfter.IsZero() {
		template.NotAfter = time.Now().Add(time.Hour)
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: &template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, issuer.Leaf, public, issuer.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Certificate{Certificate: append([][]byte{der}, issuer.Certificate...), PrivateKey: private, Leaf: leaf}
}

func TestCAFile(t *testing.T) {
	named := func(name string) pkix.Name { return pkix.Name{CommonName: name} }
	root := issue(t, x509.Certificate{Subject: named("root"), IsCA: true, BasicConstraintsValid: true}, nil)
	middle := issue(t, x509.Certificate{Subject: named("middle"), IsCA: true, BasicConstraintsValid: true}, root)
	issued := issue(t, x509.Certificate{Subject: named("web"), DNSNames: []string{"web"}}, middle)
	onlyCN := issue(t, x509.Certificate{Subject: named("web")}, nil)
	twin := issue(t, x509.Certificate{Subject: named("web")}, nil)
	address := issue(t, x509.Certificate{Subject: named("web"), DNSNames: []string{"127.0.0.1"}}, nil)
	expired := issue(t, x509.Certificate{Subject: named("web"), NotAfter: time.Now().Add(-time.Hour)}, nil)
	for name, c := range map[string]struct {
		served, trusted *tls.Certificate
		host, refusal   string
	}{
		"its issuer's issuer":      {issued, root, "web", ""},
		"its issuer, another name": {issued, root, "db", "a name that the certificate lists"},
		"the name that is missing": {issued, root, "db", "not db"},
		"its own, from an issuer":  {issued, issued, "127.0.0.1", ""},
		"its own, with only a CN":  {onlyCN, onlyCN, "web", ""},
		"an address as a DNS name": {address, address, "127.0.0.1", ""},
		"another of the same name": {twin, onlyCN, "web", "is not trusted"},
		"another issuer":           {issued, onlyCN, "web", "unknown authority"},
		"its own, expired":         {expired, expired, "web", "expired"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.NotFoundHandler())
			server.TLS = &tls.Config{Certificates: []tls.Certificate{*c.served}}
			server.StartTLS()
			defer server.Close()
			file := filepath.Join(t.TempDir(), "trusted.cer")
			if err := os.WriteFile(file, c.trusted.Leaf.Raw, 0o600); err != nil {
				t.Fatal(err)
			}
			settings, err := newTLSConfig(Config{Host: c.host, CAFile: file})
			if err != nil {
				t.Fatal(err)
			}
			said := ""
			socket, err := tls.Dial("tcp", server.Listener.Addr().String(), settings)
			if err == nil {
				socket.Close()
			} else {
				said = explainTLS(err).Error() + comm.Hint(explainTLS(err))
			}
			if (said == "") != (c.refusal == "") || !strings.Contains(said, c.refusal) {
				t.Errorf("got %q, want %q", said, c.refusal)
			}
		})
	}
}
