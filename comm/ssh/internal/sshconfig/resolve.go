package sshconfig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm/ssh/internal/textfile"
)

const maxIncludeDepth = 16

// Query asks for the settings of a host.
type Query struct {
	Host string
	// User and Port, if set, win over the files.
	User string
	Port int
	// File is read instead of the user's and the system's files; "none" reads nothing.
	File string
	// Dir is where relative paths start.
	Dir             string
	Home, LocalUser string
	// Bastion says that the host only forwards connections, and runs no command.
	Bastion bool
	// Succeeds runs the command of a `Match exec`.
	Succeeds func(ctx context.Context, command string) bool
	// Resolves reports whether a fully qualified name has an address.
	Resolves func(ctx context.Context, name string) bool
	// CNAME returns the name that an alias in the DNS leads to.
	CNAME func(ctx context.Context, name string) (string, error)
}

// Resolver answers queries, parsing each file once. The zero Resolver is ready, and safe for concurrent use.
type Resolver struct {
	files textfile.Cache[[]block]
}

// SystemDir returns the folder of the system's own SSH files.
func SystemDir() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("ProgramData"), "ssh")
	}
	return "/etc/ssh"
}

// An evaluation is one query's pass through the files.
type evaluation struct {
	settings          *Settings
	resolver          *Resolver
	final, wantsFinal bool
}

// A source says how a file came to be read.
type source struct {
	includeDir string
	depth      int
	// inactive is for a file included from a block that does not apply. Its `Match final` still counts.
	inactive bool
}

// Resolve returns the settings for a host.
func (r *Resolver) Resolve(ctx context.Context, query Query) (*Settings, error) {
	s := &Settings{query: query, host: query.Host, values: map[string][]string{}}
	if query.User != "" {
		s.values["user"] = []string{query.User}
	}
	if query.Port != 0 {
		s.values["port"] = []string{strconv.Itoa(query.Port)}
	}
	pass := &evaluation{settings: s, resolver: r}
	if err := pass.readAll(ctx); err != nil {
		return nil, err
	}
	host, err := s.canonicalName(ctx)
	if err != nil {
		return nil, err
	}
	s.host = host
	s.values["hostname"] = []string{"%h"}
	if pass.wantsFinal || s.canonicalizes() {
		pass.final = true
		err = pass.readAll(ctx)
	}
	if err == nil {
		err = s.expandUser()
	}
	return s, errors.Join(err, context.Cause(ctx))
}

func (r *evaluation) readAll(ctx context.Context) error {
	user := source{includeDir: filepath.Join(r.settings.query.Home, ".ssh")}
	switch r.settings.query.File {
	case "none":
		return nil
	case "":
		if err := r.readIfThere(ctx, filepath.Join(user.includeDir, "config"), user); err != nil {
			return err
		}
		return r.readIfThere(ctx, filepath.Join(SystemDir(), "ssh_config"), source{includeDir: SystemDir()})
	}
	return r.read(ctx, Path(r.settings.query.File, r.settings.query.Home, r.settings.query.Dir), user)
}

func (r *evaluation) readIfThere(ctx context.Context, path string, from source) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil
	}
	return r.read(ctx, path, from)
}

func (r *evaluation) read(ctx context.Context, path string, from source) error {
	blocks, err := r.resolver.files.Load(path, parse)
	if err != nil {
		return err
	}
	for _, block := range blocks {
		applies, err := r.applies(ctx, block.condition, !from.inactive)
		if err != nil {
			return err
		}
		for i := range block.directives {
			d := &block.directives[i]
			if d.keyword == "include" {
				err = r.include(ctx, d, source{from.includeDir, from.depth + 1, !applies})
			} else if applies {
				err = r.settings.set(d)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *evaluation) include(ctx context.Context, d *directive, from source) error {
	if from.depth > maxIncludeDepth {
		return d.errorf("Include goes more than %d files deep; does a file include itself?", maxIncludeDepth)
	}
	for _, arg := range d.args {
		if expanded, err := r.settings.Expand(arg); err == nil { // older releases of ssh expand nothing here
			arg = expanded
		}
		if expanded, err := expandOtherHome(arg); err == nil { // else it names no file
			arg = expanded
		}
		glob := Path(arg, r.settings.query.Home, from.includeDir)
		paths, err := filepath.Glob(glob)
		if err != nil {
			return d.errorf("Include %s: %w", arg, err)
		}
		for _, path := range paths {
			// To ssh a * matches no leading dot, which keeps editors' swap files out.
			if strings.HasPrefix(filepath.Base(path), ".") && !strings.HasPrefix(filepath.Base(glob), ".") {
				continue
			}
			if err := r.readIfThere(ctx, path, from); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Settings) canonicalizes() bool {
	return s.Flag("canonicalizehostname") || strings.EqualFold(s.Text("canonicalizehostname"), "always")
}

func (s *Settings) canonicalName(ctx context.Context) (string, error) {
	if address, err := netip.ParseAddr(s.HostName()); err == nil {
		return address.String(), nil
	}
	host := strings.ToLower(s.HostName())
	proxied := s.Proxy("proxyjump") != "" || s.Proxy("proxycommand") != ""
	if !s.canonicalizes() || proxied && s.Flag("canonicalizehostname") {
		return host, nil
	}
	if strings.Count(host, ".") > s.Number("canonicalizemaxdots", 1) {
		return s.followCNAME(ctx, host), nil
	}
	for _, domain := range s.values["canonicaldomains"] {
		if name := host + "." + strings.ToLower(strings.TrimSuffix(domain, ".")); s.query.Resolves(ctx, name+".") {
			return s.followCNAME(ctx, name), nil
		}
	}
	if s.IsOff("canonicalizefallbacklocal") {
		return "", fmt.Errorf("%s is in none of the CanonicalDomains, and CanonicalizeFallbackLocal is off", host)
	}
	return s.followCNAME(ctx, host), nil
}

// followCNAME returns the name that host is an alias of, if CanonicalizePermittedCNAMEs allows both.
func (s *Settings) followCNAME(ctx context.Context, host string) string {
	for _, rule := range s.values["canonicalizepermittedcnames"] {
		sources, targets, isRule := strings.Cut(strings.ToLower(rule), ":")
		if rule == "*" {
			targets = "*"
			isRule = true
		}
		if !isRule || !matchesList(sources, host) {
			continue
		}
		target, err := s.query.CNAME(ctx, host)
		target = strings.ToLower(strings.TrimSuffix(target, "."))
		if err == nil && IsPlainWord(target) && matchesList(targets, target) {
			return target
		}
	}
	return host
}
