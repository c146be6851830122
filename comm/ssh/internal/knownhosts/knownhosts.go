// Package knownhosts reads OpenSSH's known_hosts files.
//
// Unlike its namesake in x/crypto it passes over lines that it cannot read, as ssh does, lists the
// keys of a host so that the right kind can be asked for, and finds a plain name without a scan.
package knownhosts

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm/ssh/internal/pattern"
)

// The markers that may start a line.
const (
	Authority = "@cert-authority"
	Revoked   = "@revoked"
)

// Entry is one line.
type Entry struct {
	// Marker is empty, Authority or Revoked.
	Marker string
	Key    ssh.PublicKey
	Path   string
	Line   int
}

// File is a parsed file.
type File struct {
	path   string
	byName map[string][]*line
	others []*line // with hashes or wildcards
}

type line struct {
	number      int
	marker, key string
	patterns    []string
	salt, hash  []byte
}

// Name returns how a file spells a host and a port.
func Name(host string, port int) string {
	if port == 22 {
		return host
	}
	return fmt.Sprintf("[%s]:%d", host, port)
}

// Parse reads the text of the file at path.
func Parse(path, text string) *File {
	file := &File{path: path, byName: map[string][]*line{}}
	for i, text := range strings.Split(text, "\n") {
		fields := strings.Fields(text)
		l := &line{number: i + 1}
		if len(fields) > 0 && (fields[0] == Authority || fields[0] == Revoked) {
			l.marker = fields[0]
			fields = fields[1:]
		}
		if len(fields) >= 3 && !strings.HasPrefix(fields[0], "#") {
			l.key = fields[2]
			file.add(l, fields[0])
		}
	}
	return file
}

func (f *File) add(l *line, hosts string) {
	if hashed, ok := strings.CutPrefix(hosts, "|1|"); ok {
		salt, hash, _ := strings.Cut(hashed, "|")
		l.salt, _ = base64.StdEncoding.DecodeString(salt) // a damaged one matches nothing
		l.hash, _ = base64.StdEncoding.DecodeString(hash)
		f.others = append(f.others, l)
		return
	}
	l.patterns = strings.Split(strings.ToLower(hosts), ",")
	if strings.ContainsAny(hosts, "*?!") {
		f.others = append(f.others, l)
		return
	}
	for _, name := range l.patterns {
		f.byName[name] = append(f.byName[name], l)
	}
}

// Lookup returns the entries for a lower-case [Name].
func (f *File) Lookup(name string) []Entry {
	var entries []Entry
	add := func(l *line) {
		blob, _ := base64.StdEncoding.DecodeString(l.key)
		if key, err := ssh.ParsePublicKey(blob); err == nil {
			entries = append(entries, Entry{l.marker, key, f.path, l.number})
		}
	}
	for _, l := range f.byName[name] {
		add(l)
	}
	for _, l := range f.others {
		if l.matches(name) {
			add(l)
		}
	}
	return entries
}

func (l *line) matches(name string) bool {
	if l.patterns != nil {
		return pattern.MatchAny(l.patterns, name)
	}
	mac := hmac.New(sha1.New, l.salt)
	mac.Write([]byte(name))
	return hmac.Equal(mac.Sum(nil), l.hash)
}
