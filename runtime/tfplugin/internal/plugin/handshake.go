package plugin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"google.golang.org/grpc"
)

const (
	// A Unix socket's whole path must fit in about a hundred bytes.
	longestSocketDir = 80
	certificateName  = "localhost"
)

// newClient returns a client that shakes hands with child, over TLS with keys made for the two of them.
func newClient(child *child, certificate tls.Certificate) *goplugin.Client {
	return goplugin.NewClient(&goplugin.ClientConfig{
		// A provider refuses to run without this public constant, which shows that it was not started by hand.
		HandshakeConfig: goplugin.HandshakeConfig{
			MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		},
		VersionedPlugins: map[int]goplugin.PluginSet{5: {}, 6: {}},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		TLSConfig:        &tls.Config{Certificates: []tls.Certificate{certificate}, ServerName: certificateName},
		SkipHostEnv:      true,
		StartTimeout:     startTimeout,
		Logger:           hclog.NewNullLogger(),
		SyncStdout:       &stream{to: child.output},
		SyncStderr:       &stream{to: child.output},
		// The socket is removed once it is connected, so the connection must never be let go.
		GRPCDialOptions: []grpc.DialOption{grpc.WithIdleTimeout(0), grpc.WithDisableRetry()},
		RunnerFunc: func(_ hclog.Logger, handshake *exec.Cmd, socketDir string) (runner.Runner, error) {
			child.cmd.Env = environment(handshake.Env, certificate, child.output.log != nil)
			return child, os.Remove(socketDir) // a killed run would leave it behind
		},
	})
}

// environment returns this process's environment, less its secrets, with what the handshake needs.
func environment(handshake []string, certificate tls.Certificate, verbose bool) []string {
	env := append(inherited(), without(handshake, goplugin.EnvUnixSocketDir+"=")...)
	certificatePEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})
	env = append(env, "PLUGIN_CLIENT_CERT="+string(certificatePEM))
	if !verbose {
		env = append(env, "TF_LOG_SDK=off")
	}
	if len(os.TempDir()) > longestSocketDir {
		env = append(env, goplugin.EnvUnixSocketDir+"=/tmp")
	}
	return env
}

func inherited() []string { return without(os.Environ(), "STARPROV_", "PLUGIN_MULTIPLEX_GRPC=") }

// VariableNames lists, in order, the variables that a provider inherits with a value.
func VariableNames() []string {
	var names []string
	for _, entry := range inherited() {
		name, value, _ := strings.Cut(entry, "=")
		if value != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func without(env []string, prefixes ...string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// newCertificate makes the only identity that the provider will accept calls from. go-plugin's
// AutoMTLS would do that on the curve P-521, which costs each start 15 ms more (BenchmarkStart).
func newCertificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: certificateName},
		DNSNames:              []string{certificateName},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
