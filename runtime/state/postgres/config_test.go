package postgres_test

import (
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/stateserver"
	"github.com/starprov/starprov/runtime/state/postgres"
)

func connect(t *testing.T, location string) error {
	backend, err := postgres.NewBackend(location)
	if err != nil {
		return err
	}
	defer backend.Close()
	_, err = backend.Head(t.Context())
	return err
}

func TestConnectsAsPsqlDoes(t *testing.T) {
	server, err := stateserver.StartPostgres(t)
	must(t, err)
	t.Cleanup(server.Close)
	must(t, server.EnableTLS(t.Context()))
	_, port, err := net.SplitHostPort(server.Address)
	must(t, err)

	revoked, err := os.ReadFile(filepath.Join(server.Dir, "revoked.crl"))
	must(t, err)
	lists := filepath.Join(server.Dir, ".postgresql")
	must(t, os.Mkdir(lists, 0o755))
	must(t, os.WriteFile(filepath.Join(lists, "root.crl"), revoked, 0o644))
	must(t, exec.Command(server.Program("openssl"), "rehash", lists).Run())
	t.Setenv("HOME", t.TempDir())

	expand := strings.NewReplacer(
		"PORT", port,
		"SOCKET", url.QueryEscape(server.Dir),
		"DIR", server.Dir,
		"CHECKED", stateserver.CertifiedName+":"+port+"/postgres?hostaddr=127.0.0.1&sslrootcert="+server.Dir+"/root.crt",
	).Replace
	for _, test := range []struct {
		url, variable, value string
		refusal              string
		// psqlConnects marks where we are stricter on purpose.
		psqlConnects bool
	}{
		{url: "127.0.0.1:PORT/postgres?keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3&tcp_user_timeout=9000"},
		{url: "127.0.0.1:PORT/postgres?keepalives=0&fallback_application_name=x&sslcompression=0&client_encoding=auto&load_balance_hosts=random"},
		{url: "127.0.0.1:PORT/postgres?keepalives=often", refusal: "keepalives must be a whole number"},
		{url: "127.0.0.1:PORT/postgres?gssencmode=disable"},
		{url: "127.0.0.1:PORT/postgres?gssencmode=require", refusal: "cannot encrypt with GSSAPI"},
		{url: "127.0.0.1:PORT/postgres", variable: "PGGSSENCMODE", value: "require", refusal: "cannot encrypt with GSSAPI"},

		{url: "SOCKET:PORT/postgres"},
		{url: "/postgres?host=DIR&port=PORT"},
		{url: "%2Fnowhere:1,SOCKET:PORT/postgres"},
		{url: "[::1]:1,127.0.0.1:PORT/postgres"},
		{url: "SOCKET:PORT/postgres?requirepeer=somebody", refusal: "requirepeer"},

		{url: "/postgres?hostaddr=127.0.0.1&port=PORT&sslmode=require"},
		{url: "%2Fnowhere:PORT/postgres?hostaddr=127.0.0.1"},
		{url: "db.invalid:PORT/postgres", variable: "PGHOSTADDR", value: "127.0.0.1"},
		{url: "db.invalid:PORT,db.invalid:PORT/postgres?hostaddr=127.0.0.2,127.0.0.1"},
		{url: "db.invalid:PORT,db.invalid:1/postgres?hostaddr=127.0.0.2,127.0.0.1", refusal: "connection refused"},
		{url: "db.invalid:PORT/postgres?hostaddr=127.0.0.2,127.0.0.1", refusal: "one address for each host"},
		{url: "db.invalid:PORT/postgres?hostaddr=localhost", refusal: "must be an IP address"},
		{url: "CHECKED&sslmode=verify-full"},
		{url: "CHECKED&sslmode=verify-full&host=other.invalid", refusal: "not other.invalid"},

		{url: "CHECKED&sslmode=require&ssl_min_protocol_version=TLSv1.3"},
		{url: "CHECKED&sslmode=require&ssl_min_protocol_version=TLSv1&ssl_max_protocol_version=TLSv1.1", refusal: "protocol version"},
		{url: "CHECKED&ssl_min_protocol_version=SSLv3", refusal: "a version such as"},

		{url: "CHECKED&sslmode=verify-full&sslcrl=DIR/clean.crl"},
		{url: "CHECKED&sslmode=verify-full&sslcrl=DIR/revoked.crl", refusal: "is revoked"},
		{url: "CHECKED&sslmode=verify-ca&sslcrl=DIR/revoked.crl", refusal: "is revoked"},
		{url: "CHECKED&sslmode=require", variable: "PGSSLCRL", value: "DIR/revoked.crl", refusal: "is revoked"},
		{url: "CHECKED&sslmode=verify-full&sslcrldir=DIR/.postgresql", refusal: "is revoked"},
		{url: "CHECKED&sslmode=verify-full", variable: "HOME", value: "DIR", refusal: "is revoked"},
		{url: "CHECKED&sslmode=verify-full&sslcrl=DIR/expired.crl", refusal: "no current revocation list"},
		{url: "CHECKED&sslmode=verify-full&sslcrl=DIR/foreign.crl", refusal: "no current revocation list"},
		{url: "CHECKED&sslmode=verify-full&sslcrl=DIR/missing.crl", refusal: "missing.crl", psqlConnects: true},
		{url: "127.0.0.1:PORT/postgres?sslmode=require&sslcrl=DIR/revoked.crl"},
	} {
		t.Run(test.url+" "+test.variable, func(t *testing.T) {
			if test.variable != "" {
				t.Setenv(test.variable, expand(test.value))
			}
			location := "postgresql://" + stateserver.User + ":" + stateserver.Password + "@" + expand(test.url)
			output, err := exec.CommandContext(t.Context(), server.Program("psql"), "-Xwc", "SELECT", location).CombinedOutput()
			if (err == nil) != (test.refusal == "" || test.psqlConnects) {
				t.Errorf("psql disagrees: %v\n%s", err, output)
			}
			if test.refusal == "" {
				must(t, connect(t, location))
			} else {
				refuses(t, connect(t, location), test.refusal)
			}
		})
	}
}
