package encrypted

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"

	"github.com/starprov/starprov/internal/testenv/need"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(t *testing.T, input []byte, program string, args ...string) []byte {
	t.Helper()
	need.Program(t, program)
	var log bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{"HOME=" + t.TempDir(), "LC_ALL=C.UTF-8"}
	command.Stdin = bytes.NewReader(input)
	command.Stderr = &log
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s failed: %v\n%s", program, err, &log)
	}
	return output
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func wantPlain(t *testing.T, keys *Keys, sealed, want []byte) {
	t.Helper()
	plain, secret, err := keys.OpenFile("file", sealed)
	if err != nil || !secret || !bytes.Equal(plain, want) {
		t.Errorf("got %d bytes, want %d; secret: %t, error: %v", len(plain), len(want), secret, err)
	}
}

func TestAgeAgainstAge(t *testing.T) {
	t.Parallel()
	ada, bob := must(age.GenerateX25519Identity()), must(age.GenerateX25519Identity())
	keys, bobsFile := NewKeys(Sources{AgeKey: ada.String()}), writeFile(t, bob.String())
	for i, size := range []int{0, 1, 1<<16 - 1, 1 << 16, 1<<16 + 1, 2 << 16, 2<<16 + 7} {
		args := []string{"-r", ada.Recipient().String(), "-r", bob.Recipient().String()}
		if i%2 == 1 {
			args = append(args, "--armor")
		}
		plain := randomBytes(size)
		theirs := run(t, plain, "age", args...)
		wantPlain(t, keys, theirs, plain)

		like := must(must(keys.SealerLike(theirs))(plain))
		if bytes.Equal(like, theirs) || isArmored(like) != isArmored(theirs) {
			t.Errorf("%d bytes: an edit keeps the nonce, or changes the armor", size)
		}
		anew := must(must(keys.AgeSealer([]age.Recipient{bob.Recipient()}))(plain))
		for _, ours := range [][]byte{like, anew} {
			if !bytes.Equal(run(t, ours, "age", "-d", "-i", bobsFile), plain) {
				t.Errorf("%d bytes: the other recipient reads something else", size)
			}
		}
		if _, _, err := keys.OpenFile("file", anew); !errors.Is(err, ErrNoKey) {
			t.Errorf("a former recipient gets %v", err)
		}
	}
}

func TestVaultAgainstAnsible(t *testing.T) {
	t.Parallel()
	program := need.Tool(t, "ansible/bin/ansible-vault")
	password := writeFile(t, " pass wörd\r\n")
	keys := NewKeys(Sources{VaultPasswordFile: password})
	sizes := []int{0, 1, 15, 16, 17, 5000}
	var files []string
	for _, size := range sizes {
		files = append(files, writeFile(t, string(randomBytes(size))))
	}
	run(t, nil, program, append([]string{"encrypt", "--vault-id", "my prod@" + password}, files...)...)
	for i, size := range sizes {
		theirs := must(os.ReadFile(files[i]))
		wantPlain(t, keys, theirs, randomBytes(size))
		seal, header := must(keys.SealerLike(theirs)), "$ANSIBLE_VAULT;1.2;AES256;my prod\n"
		if i%2 == 1 {
			seal, header = must(keys.VaultSealer()), "$ANSIBLE_VAULT;1.1;AES256\n"
		}
		ours := must(seal(randomBytes(size + 1)))
		if !bytes.HasPrefix(ours, []byte(header)) {
			t.Errorf("%.50q lacks the header %q", ours, header)
		}
		files[i] = writeFile(t, string(ours))
	}
	run(t, nil, program, append([]string{"decrypt", "--vault-password-file", password}, files...)...)
	for i, size := range sizes {
		if !bytes.Equal(must(os.ReadFile(files[i])), randomBytes(size+1)) {
			t.Errorf("%d bytes: Ansible reads something else", size+1)
		}
	}
}

// samples returns keys, and a file of each format that holds plain.
func samples(t *testing.T, plain []byte) (*Keys, [][]byte) {
	t.Helper()
	keys := NewKeys(Sources{AgeKey: must(age.GenerateX25519Identity()).String(), VaultPasswordFile: writeFile(t, "password")})
	return keys, [][]byte{must(must(keys.AgeSealer(nil))(plain)), must(must(keys.VaultSealer())(plain))}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	plain := []byte("a: hunter2\n")
	keys, files := samples(t, plain)
	for _, file := range files {
		text := string(file)
		utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		for _, saved := range []string{strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", " \r"), "\ufeff" + text, "\n" + text + "\n\n", strings.TrimSpace(text), utf16} {
			wantPlain(t, keys, []byte(saved), plain)
		}
	}
	wantPlain(t, NewKeys(Sources{VaultPasswordFile: writeFile(t, "\ufeffpassword\r\n")}), files[1], plain)
	if folded, err := keys.OpenValue(strings.ReplaceAll(string(files[1]), "\n", " ")); folded != string(plain) {
		t.Errorf("a folded value gives %q, %v", folded, err)
	}
}

func TestDamageNeverGivesOtherText(t *testing.T) {
	t.Parallel()
	plain := []byte("a: hunter2\n")
	keys, files := samples(t, plain)
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range files {
		for i := range 40 {
			damaged := bytes.Clone(file)
			at := random.IntN(len(file))
			damaged[at] ^= 1
			if i%2 == 0 {
				damaged = file[:at]
			}
			if got, _, err := keys.OpenFile("file.age", damaged); err == nil && !bytes.Equal(got, plain) {
				t.Errorf("%q gives %q", damaged, got)
			}
		}
	}
}

func TestOnlyAMissingKeyIsErrNoKey(t *testing.T) {
	t.Parallel()
	_, files := samples(t, []byte("a: hunter2\n"))
	program := writeFile(t, "#!/bin/sh\necho password\n")
	if err := os.Chmod(program, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		sources Sources
		file    []byte
		want    string
		noKey   bool
	}{
		{Sources{}, files[0], "needs an age key", true},
		{Sources{}, files[1], "needs the Ansible Vault password", true},
		{Sources{}, files[1][:200], "damaged", false},
		{Sources{}, []byte("$ANSIBLE_VAULT;1.0;AES\n00"), "format 1.1 or 1.2", false},
		{Sources{}, []byte("a: hunter2"), "not an age file", false},
		{Sources{AgeKey: "hunter2"}, files[0], "not an age secret key", false},
		{Sources{VaultPasswordFile: writeFile(t, "hunter2")}, files[1], "password is wrong", false},
		{Sources{VaultPasswordFile: writeFile(t, "\n")}, files[1], "is empty", false},
		{Sources{VaultPasswordFile: "hunter2"}, files[1], "cannot read the file", false},
		{Sources{VaultPasswordFile: program}, files[1], "names a program", false},
	} {
		_, _, err := NewKeys(c.sources).OpenFile("file.age", c.file)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, ErrNoKey) != c.noKey || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
