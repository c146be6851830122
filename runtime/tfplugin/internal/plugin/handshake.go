package plugin

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

const (
	// A provider refuses to run without this public constant, which shows that it was not started by hand.
	magicCookie = "TF_PLUGIN_MAGIC_COOKIE=d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"
	// A Unix socket's whole path must fit in about a hundred bytes.
	longestSocketDir = 80
	certificateName  = "localhost"
)

// environment returns this process's environment, less its secrets, with what a provider expects.
func environment(client tls.Certificate, verbose bool) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "STARPROV_") || strings.HasPrefix(entry, "PLUGIN_MULTIPLEX_GRPC=")
	})
	if !verbose {
		env = append(env, "TF_LOG_SDK=off")
	}
	if len(os.TempDir()) > longestSocketDir {
		env = append(env, "PLUGIN_UNIX_SOCKET_DIR=/tmp")
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: client.Certificate[0]})
	return append(env, magicCookie, "PLUGIN_PROTOCOL_VERSIONS=5,6", "PLUGIN_MIN_PORT=10000", "PLUGIN_MAX_PORT=25000",
		"PLUGIN_CLIENT_CERT="+string(certificate))
}

// newCertificate makes the only identity that the provider will accept calls from.
func newCertificate() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: certificateName},
		DNSNames:    []string{certificateName},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		IsCA:        true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// greeting is the line that a provider prints when it listens.
type greeting struct {
	protocol         int
	network, address string
	certificate      *x509.Certificate
}

func parseGreeting(line string) (greeting, error) {
	parts := strings.Split(strings.TrimSpace(line), "|")
	if len(parts) < 4 || parts[0] != "1" {
		return greeting{}, fmt.Errorf("it is not a provider: it printed %.80q", strings.TrimSpace(line))
	}
	protocol, _ := strconv.Atoi(parts[1])
	if protocol != 5 && protocol != 6 {
		return greeting{}, fmt.Errorf("it speaks plugin protocol %s, and starprov speaks 5 and 6", parts[1])
	}
	if len(parts) < 6 || parts[4] != "grpc" {
		return greeting{}, errors.New("it does not offer gRPC with TLS")
	}
	der, err := base64.RawStdEncoding.DecodeString(parts[5])
	if err != nil {
		return greeting{}, fmt.Errorf("its certificate is damaged: %w", err)
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return greeting{}, fmt.Errorf("its certificate is damaged: %w", err)
	}
	return greeting{protocol, parts[2], parts[3], certificate}, nil
}

// connect opens the one connection that a provider ever gets. The socket closes with the client,
// but only once that has made a call.
func (g greeting) connect(ctx context.Context, client tls.Certificate) (*grpc.ClientConn, net.Conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, g.network, g.address)
	if err != nil {
		return nil, nil, err
	}
	if g.network == "unix" {
		_ = os.Remove(g.address) // now, so that not even a killed run leaves it behind
	}
	unused := make(chan net.Conn, 1)
	unused <- socket
	close(unused)
	roots := x509.NewCertPool()
	roots.AddCert(g.certificate)
	conn, err := grpc.NewClient("passthrough:///"+certificateName,
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if socket, ok := <-unused; ok {
				return socket, nil
			}
			return nil, net.ErrClosed
		}),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
			Certificates: []tls.Certificate{client}, RootCAs: roots, ServerName: certificateName,
		})),
		grpc.WithIdleTimeout(0),
		grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
	)
	if err != nil {
		_ = socket.Close()
		return nil, nil, err
	}
	return conn, socket, nil
}
