package posix

import (
	"context"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// fileInfo describes something that exists on the machine.
type fileInfo struct {
	kind fs.FileMode
	// permissions are the twelve bits of chmod.
	permissions           uint32
	size                  int64
	uid, gid, user, group string
}

// describeScript prints a record for each of its arguments that exists. GNU and busybox have one
// stat, the BSDs and macOS another, and the smallest systems none.
const describeScript = `sp_describe() {
	if stat -c '%[1]s%%A:%%s:%%u:%%g:%%U:%%G:%%n' "$@" 2>/dev/null; then
		:
	elif stat -c %%n / >/dev/null 2>&1; then
		return 1
	elif stat -f %%N / >/dev/null 2>&1; then
		stat -f '%[1]s%%Sp:%%z:%%u:%%g:%%Su:%%Sg:%%N' "$@"
	else
		for f; do ls -ldn "$f" | { read -r m x u g s x && sp_emit "%[1]s$m:$s:$u:$g:::" && printf '%%s\n' "$f"; } || :; done
	fi
}`

// parseDescriptions reads describeScript's records, whose separator no name holds.
func parseDescriptions(records []string) (map[string]fileInfo, error) {
	all := make(map[string]fileInfo, len(records))
	for _, record := range records {
		name, info, err := parseDescription(record)
		if err != nil {
			return nil, err
		}
		all[path.Clean(name)] = info
	}
	return all, nil
}

func parseDescription(record string) (name string, _ fileInfo, _ error) {
	fields := strings.SplitN(strings.TrimSuffix(record, "\n"), ":", 7)
	if len(fields) < 7 || len(fields[0]) < 10 {
		return "", fileInfo{}, fmt.Errorf("the host's stat printed %q, which is not understood", record)
	}
	size, _ := strconv.ParseInt(fields[1], 10, 64) // a device has none
	return fields[6], fileInfo{
		kind: kindOf(fields[0][0]), permissions: parsePermissions(fields[0][1:10]), size: size,
		uid: fields[2], gid: fields[3], user: fields[4], group: fields[5],
	}, nil
}

func kindOf(letter byte) fs.FileMode {
	switch letter {
	case '-':
		return 0
	case 'd':
		return fs.ModeDir
	case 'l':
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}

// parsePermissions reads the likes of "rwsr-x--T".
func parsePermissions(letters string) (bits uint32) {
	for i, letter := range []byte(letters) {
		if letter >= 'a' {
			bits |= 0o400 >> i
		}
		if strings.IndexByte("sStT", letter) >= 0 {
			bits |= 0o4000 >> (i / 3)
		}
	}
	return bits
}

// hashScript prints nothing where the host has no tool for it, and then every file is sent.
const hashScript = `sp_hash() { :; }
for tool in 'openssl dgst -sha256 -r' 'shasum -a 256' 'sha256 -r' sha256sum; do
	if command -v "${tool%% *}" >/dev/null; then eval "sp_hash() { $tool \"\$@\" || :; }"; fi
done
exec 2>/dev/null`

// digests returns the hexadecimal SHA-256 of each of files, and the target of each of links,
// as far as they can be read.
func (sh *shell) digests(ctx context.Context, folder string, files, links []string) (map[string]string, error) {
	var s script
	s.add("%s\n%s", enter(folder), hashScript)
	var plain, single []string
	for _, name := range files {
		if strings.ContainsAny(name, "\\\r\n") { // each tool prints these in its own way
			single = append(single, name)
			s.add("sp_hash <%s || :; sp_emit %s", quote("./"+name), sh.token)
		} else {
			plain = append(plain, "./"+name)
		}
	}
	for _, name := range links {
		s.add("readlink %s || :; sp_emit %s", quote("./"+name), sh.token)
	}
	s.each("sp_hash {}", plain)
	answer, err := sh.ask(ctx, s.String())
	if err != nil {
		return nil, err
	}
	records := strings.Split(answer, sh.token)
	if len(records) != len(single)+len(links)+1 {
		return nil, errGarbled
	}
	digests := map[string]string{}
	for i, name := range single {
		digests[name], _, _ = strings.Cut(strings.TrimSpace(records[i]), " ")
	}
	for i, name := range links {
		digests[name] = strings.TrimSuffix(records[len(single)+i], "\n")
	}
	for line := range strings.Lines(records[len(records)-1]) {
		if sum, name, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "./"); ok {
			digests[name] = strings.TrimRight(sum, " *")
		}
	}
	return digests, nil
}

func hexSum(sum [32]byte) string { return hex.EncodeToString(sum[:]) }
