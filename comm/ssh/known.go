package ssh

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/knownhosts"
	"github.com/starprov/starprov/comm/ssh/internal/revoked"
	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
	"github.com/starprov/starprov/comm/ssh/internal/textfile"
	"github.com/starprov/starprov/internal/text"
)

// Why KnownHostsCommand is run, as its token %I tells it.
const (
	lookupForOrder  = "ORDER"
	lookupByName    = "HOSTNAME"
	lookupByAddress = "ADDRESS"
)

// hostKeys is what is known of a machine's keys.
type hostKeys struct {
	entries      []knownhosts.Entry
	fingerprints []string
}

func (k hostKeys) marked(marker string) []knownhosts.Entry {
	return slices.DeleteFunc(slices.Clone(k.entries), func(entry knownhosts.Entry) bool { return entry.Marker != marker })
}

func (k hostKeys) find(marker string, key ssh.PublicKey) *knownhosts.Entry {
	for _, entry := range k.marked(marker) {
		if sameKey(plainKey(entry.Key), key) {
			return &entry
		}
	}
	return nil
}

// parseHostKeys reads Config.HostKey. Lines as ssh-keyscan prints them will do.
func parseHostKeys(lines string) (keys hostKeys, err error) {
	clean, err := textfile.Clean([]byte(lines))
	if err != nil {
		return keys, fmt.Errorf("host_key: %w", err)
	}
	for line := range strings.Lines(clean) {
		line, isAuthority := strings.CutPrefix(strings.TrimSpace(line), knownhosts.Authority)
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.HasPrefix(line, "SHA256:") && len(line) == len("SHA256:")+43 {
			keys.fingerprints = append(keys.fingerprints, line)
			continue
		}
		var entry knownhosts.Entry
		entry.Key, _, _, _, err = ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			break
		}
		if isAuthority {
			entry.Marker = knownhosts.Authority
		}
		keys.entries = append(keys.entries, entry)
	}
	if err != nil || lines != "" && len(keys.entries)+len(keys.fingerprints) == 0 {
		return keys, comm.WithHint(errors.New("host_key is neither a public key nor a fingerprint"),
			`give the text of the machine's ssh_host_ed25519_key.pub ("ssh-ed25519 AAAA..."), or "SHA256:..."`)
	}
	return keys, nil
}

// knownHostsFiles reads the files that list known keys.
func (h *hop) knownHostsFiles() ([]*knownhosts.File, error) {
	paths := []string{h.path(h.config.KnownHosts)}
	if h.config.KnownHosts == "" {
		own, err := h.settings.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
		if err != nil {
			return nil, err
		}
		system := filepath.Join(sshconfig.SystemDir(), "ssh_known_hosts")
		global, err := h.settings.Paths("globalknownhostsfile", system, system+"2")
		if err != nil {
			return nil, err
		}
		paths = slices.Concat(own, global)
	}
	// A misspelt path must not quietly turn known keys into new ones.
	mayBeMissing := h.config.KnownHosts == "" || h.config.HostKeyPolicy == policyAcceptNew
	var files []*knownhosts.File
	for _, path := range paths {
		file, err := h.pool.knownHosts.Load(path, func(path, text string) (*knownhosts.File, error) { return knownhosts.Parse(path, text), nil })
		if errors.Is(err, fs.ErrNotExist) && mayBeMissing {
			continue
		}
		if err != nil {
			return nil, comm.WithHint(fmt.Errorf("known_hosts: %w", err), `if the file may be missing, set host_key_policy = "accept-new"`)
		}
		files = append(files, file)
	}
	return files, nil
}

// askKnownHostsCommand returns the entries for name that KnownHostsCommand prints, if there is such
// a command. key is the one that the machine has shown, or nil.
func (h *hop) askKnownHostsCommand(ctx context.Context, reason, name string, key ssh.PublicKey) ([]knownhosts.Entry, error) {
	tokens := map[string]string{"%I": reason, "%H": name, "%t": "NONE", "%f": "NONE", "%K": "NONE"}
	if key != nil {
		tokens["%t"] = key.Type()
		tokens["%f"] = ssh.FingerprintSHA256(plainKey(key))
		tokens["%K"] = base64.StdEncoding.EncodeToString(key.Marshal())
	}
	argv, err := h.settings.Argv("knownhostscommand", tokens)
	if len(argv) == 0 {
		return nil, err
	}
	var stdout limitedBuffer
	stderr := text.Tail{Size: 300}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = h.config.Dir
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = proxyGrace
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("KnownHostsCommand failed for %s: %w%s", h, err, itSaid(stderr.String()))
	}
	return knownhosts.Parse("KnownHostsCommand", stdout.data.String()).Lookup(name), nil
}

// limitedBuffer holds as much as a known_hosts file may.
type limitedBuffer struct{ data bytes.Buffer }

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > textfile.MaxSize {
		return 0, errors.New("its output is too long")
	}
	return b.data.Write(p)
}

// revocationLists reads the files of RevokedHostKeys, by their paths. As for ssh, one that cannot
// be read refuses every host.
func (h *hop) revocationLists() (map[string]*revoked.List, error) {
	paths, err := h.settings.Paths("revokedhostkeys")
	if err != nil {
		return nil, err
	}
	lists := map[string]*revoked.List{}
	for _, path := range paths {
		lists[path], err = h.pool.revoked.LoadBytes(path, revoked.Parse)
		if err != nil {
			return nil, fmt.Errorf("RevokedHostKeys: %w", err)
		}
	}
	return lists, nil
}
