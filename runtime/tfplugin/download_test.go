package tfplugin_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	goruntime "runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/runtime/tfplugin"
)

// serve starts another host.
func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func redirectTo(url string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		http.Redirect(w, request, url+request.URL.Path, http.StatusFound)
	}
}

func TestOnlyOpenTofusRegistryMayLackAKey(t *testing.T) {
	r := newRegistry(t)
	r.Claimed = nil
	r.Intercept = answer("/sig", http.NotFound)
	p := r.project()
	warnings := p.warnings()
	p.wantVersion(lockfile.Record, "", "1.10.0")
	wantError(t, warnings(), "example/fake 1.10.0 is not signed")
	want(t, p.hashes()[1], "zh:"+providertest.OtherPlatformHash)

	private := httptest.NewTLSServer(r.Config.Handler)
	defer private.Close()
	describe := func() error {
		source := private.Listener.Addr().String() + "/example/fake"
		_, err := tfplugin.Describe(t.Context(), runtime.ProviderRequest{Source: source, Dir: t.TempDir()}, r.project().options)
		return err
	}
	wantError(t, describe(), "certificate")
	usual := http.DefaultTransport
	http.DefaultTransport = private.Client().Transport
	wantError(t, describe(), "version 1.10.0 is not signed")
	http.DefaultTransport = usual

	t.Setenv("OPENTOFU_ENFORCE_GPG_VALIDATION", "true")
	r.project().wantError(lockfile.Record, "", "version 1.10.0 is not signed")
}

func TestAnExpiredSignatureIsAWarning(t *testing.T) {
	r := newRegistry(t)
	r.Signing.Time = func() time.Time { return time.Now().AddDate(-1, 0, 0) }
	r.Signer = r.NewKey()
	r.Claimed = r.Signer
	r.Signing.SigLifetimeSecs = 3600
	p := r.project()
	warnings := p.warnings()
	p.wantVersion(lockfile.Record, "", "1.10.0")
	wantError(t, warnings(), "a signature that has since expired")

	r.Intercept = answer("/sums", body("other sums"))
	r.project().wantError(lockfile.Record, "", "is not valid")
}

func TestATokenReachesTheAPIAndNoOtherHost(t *testing.T) {
	hosts, _ := os.ReadFile("/etc/hosts")
	need.That(t, strings.Contains(string(hosts), "localhost"), "localhost in /etc/hosts")
	r := newRegistry(t)
	r.Intercept = func(_ http.ResponseWriter, request *http.Request) bool {
		want(t, request.Header.Get("Authorization"), "")
		return false
	}
	api := serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		redirectTo(r.URL)(w, request)
	})
	p := r.project()
	p.options.Registry = strings.Replace(serve(t, body(`{"providers.v1": "`+api+`/v1/"}`)), "127.0.0.1", "localhost", 1)
	p.wantError(lockfile.Record, "", "401", "set TF_TOKEN_localhost")
	t.Setenv("TF_TOKEN_LOCALHOST", "sesame")
	p.wantVersion(lockfile.Record, "", "1.10.0")
}

func TestURLsAreRelativeToWhereARedirectEnds(t *testing.T) {
	r := newRegistry(t)
	p := r.project()
	p.options.Registry = serve(t, func(w http.ResponseWriter, request *http.Request) {
		if !answer(".json", redirectTo(r.URL))(w, request) {
			http.NotFound(w, request)
		}
	})
	p.wantVersion(lockfile.Record, "", "1.10.0")

	p = r.project()
	p.options.Registry = serve(t, func(w http.ResponseWriter, request *http.Request) {
		switch {
		case strings.HasSuffix(request.URL.Path, goruntime.GOARCH):
			redirectTo(r.URL)(w, request)
		case strings.HasPrefix(request.URL.Path, "/files/"):
			http.NotFound(w, request)
		default:
			r.Config.Handler.ServeHTTP(w, request)
		}
	})
	p.wantVersion(lockfile.Record, "", "1.10.0")
}

// failFirst has the first requests for a path fail, and counts them all.
func (r *registry) failFirst(failures int32, suffix string, fail http.HandlerFunc) *atomic.Int32 {
	var requests atomic.Int32
	r.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasSuffix(request.URL.Path, suffix) || requests.Add(1) > failures {
			return false
		}
		fail(w, request)
		return true
	}
	return &requests
}

// resetAfter sends some bytes, and then resets the connection.
func resetAfter(t *testing.T, sent string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err == nil {
			fmt.Fprint(conn, sent)
			err = errors.Join(conn.(*net.TCPConn).SetLinger(0), conn.Close())
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestADroppedConnectionIsRetried(t *testing.T) {
	r := newRegistry(t)
	r.failFirst(1, ".json", resetAfter(t, ""))
	r.project().wantVersion(lockfile.Record, "", "1.10.0")
	r.failFirst(1, "/zip", resetAfter(t, "HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\nPK"))
	r.project().wantVersion(lockfile.Record, "", "1.10.0")

	requests := r.failFirst(99, "/sums", resetAfter(t, ""))
	r.project().wantError(lockfile.Record, "", "cannot download example/fake")
	want(t, requests.Load(), "3")
}

func TestRetryAfter(t *testing.T) {
	busy := func(retryAfter string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	r := newRegistry(t)
	var first time.Time
	r.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if first.IsZero() {
			first = time.Now()
		}
		return time.Since(first) < time.Second && answer("", busy("1"))(w, request)
	}
	r.project().wantVersion(lockfile.Record, "", "1.10.0")

	for _, retryAfter := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		requests := r.failFirst(99, "/versions", busy(retryAfter))
		r.project().wantError(lockfile.Record, "", "429", "asks to be tried again in")
		want(t, requests.Load(), "1")
	}
}

func TestUnusualArchives(t *testing.T) {
	for _, change := range []func(*registry){
		func(r *registry) { r.Executable = "terraform-provider-fake.v1.10.0" },
		func(r *registry) { r.Files = map[string]string{"terraform-provider-fake.sig": "not the program"} },
		func(r *registry) { r.Stale = "#!/bin/sh\n" + strings.Repeat("exit 1\n", 100) },
	} {
		r := newRegistry(t)
		change(r)
		r.project().wantVersion(lockfile.Record, "", "1.10.0")
	}
}
