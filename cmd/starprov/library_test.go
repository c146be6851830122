package main

import (
	"encoding/pem"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
)

func init() {
	scriptCommands["webserver"] = scriptWebServer
	scriptCommands["substitute"] = scriptSubstitute
	scriptCommands["publish"] = scriptPublish
	scriptCommands["asroot"] = scriptAsRoot
	scriptCommands["cgroup"] = scriptCgroup
}

// scriptWebServer serves a folder at $HTTP and $HTTPS (host:port), whose certificate git is told to trust:
//
//	/files/    as files
//	/private/  the same, for the bearer token "s3cret-token"
//	/git/      as repositories, for the user "ci" with that token as password
//	/echo      answers 201, with the request's method, type and body
//	/silent/   never answers
func scriptWebServer(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 1, "webserver DIR")
	need.Program(testOf(ts), "git")
	git, err := exec.LookPath("git")
	ts.Check(err)
	files := http.FileServer(http.Dir(ts.MkAbs(args[0])))
	repositories := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: "/git",
		Env: []string{"GIT_PROJECT_ROOT=" + ts.MkAbs(args[0]), "GIT_HTTP_EXPORT_ALL=1"},
	}
	mux := http.NewServeMux()
	mux.Handle("/files/", http.StripPrefix("/files", files))
	mux.Handle("/private/", requireToken(http.StripPrefix("/private", files)))
	mux.Handle("/git/", requireToken(repositories))
	mux.HandleFunc("/moved", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	})
	mux.HandleFunc("/no-headers/", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Private-Token") != "" {
			http.Error(w, "a header came along", http.StatusBadRequest)
			return
		}
		http.StripPrefix("/no-headers", files).ServeHTTP(w, r)
	})
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, r.Method+" "+r.Header.Get("Content-Type")+" "+string(body))
	})
	mux.HandleFunc("/silent/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	plain, secure := httptest.NewServer(mux), httptest.NewUnstartedServer(mux)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	// Close waits for every request, so a git that was left running fails the test.
	ts.Defer(plain.Close)
	ts.Defer(secure.Close)
	certificate := ts.MkAbs(".webserver.pem")
	ts.Check(os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o644))
	ts.Setenv("GIT_SSL_CAINFO", certificate)
	ts.Setenv("HTTP", plain.Listener.Addr().String())
	ts.Setenv("HTTPS", secure.Listener.Addr().String())
}

func requireToken(next http.Handler) http.Handler {
	const token = "s3cret-token"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user == "ci" && password == token || r.Header.Get("Authorization") == "Bearer "+token {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
}

// scriptSubstitute copies a file, with each {{NAME}} replaced by that environment variable.
func scriptSubstitute(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 1 || len(args) == 2, "substitute FROM [TO]")
	text := regexp.MustCompile(`\{\{[A-Z0-9_]+\}\}`).ReplaceAllStringFunc(ts.ReadFile(args[0]), func(name string) string {
		return ts.Getenv(strings.Trim(name, "{}"))
	})
	ts.Check(os.WriteFile(ts.MkAbs(args[len(args)-1]), []byte(text), 0o644))
}

// scriptPublish commits a folder, as a repository, and puts a tag on the commit, whose id becomes $COMMIT.
func scriptPublish(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 2, "publish DIR TAG")
	need.Program(testOf(ts), "git")
	const commands = `cd "$1"; git init -qb main; git config user.name test; git config user.email test@example.test
		git add -A; git commit -q --allow-empty -m "$2"; git tag -fam "$2" "$2" >&2; git update-server-info; git rev-parse HEAD`
	ts.Check(ts.Exec("sh", "-ec", commands, "publish", args[0], args[1]))
	ts.Setenv("COMMIT", strings.TrimSpace(ts.ReadFile("stdout")))
}

// scriptAsRoot runs a command line, or what `stdin` gave, as root on the fleet's first host.
func scriptAsRoot(ts *testscript.TestScript, negated bool, args []string) {
	fleet := scriptFleet(ts)
	err := ts.Exec("ssh", "-F", "none", "-o", "BatchMode=yes", "-o", "KexAlgorithms=curve25519-sha256", "-o", "UserKnownHostsFile="+fleet.KnownHosts,
		"-i", fleet.KeyFile, "-p", ts.Getenv("FLEET_PORT"), "root@"+ts.Getenv("HOST1"), "set -e; "+strings.Join(args, " "))
	if (err != nil) != negated {
		ts.Fatalf("asroot: unexpected result: %v", err)
	}
}

// scriptCgroup makes a control group for a systemd to live in, and names it in $CGROUP. It must come
// before `fleet`, to be removed after the hosts have ended.
func scriptCgroup(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 0, "cgroup")
	need.Sandbox(testOf(ts))
	need.Program(testOf(ts), "systemctl")
	mount := regexp.MustCompile(`(?m)^\S+ (\S+) cgroup2 `).FindStringSubmatch(ts.ReadFile("/proc/mounts"))
	own := regexp.MustCompile(`(?m)^0::(.*)`).FindStringSubmatch(ts.ReadFile("/proc/self/cgroup"))
	need.That(testOf(ts), mount != nil && own != nil, "cgroup2 to be mounted, for systemd")
	dir, err := os.MkdirTemp(filepath.Join(mount[1], own[1]), "starprov-test-")
	ts.Check(err)
	ts.Setenv("CGROUP", strings.TrimPrefix(dir, mount[1]))
	ts.Defer(func() { eventually(func() bool { return removeCgroup(dir) == nil }) })
}

func removeCgroup(dir string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() }) {
		_ = removeCgroup(filepath.Join(dir, entry.Name())) // if that fails, so does the parent
	}
	return os.Remove(dir)
}
