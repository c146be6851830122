package functions

import (
	cryptorand "crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/need"
)

func fixtures(t *testing.T) folder {
	dir := folder(t.TempDir())
	t.Setenv("HOME", string(dir))
	key, err := rsa.GenerateKey(cryptorand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	ciphertext, encryptErr := rsa.EncryptPKCS1v15(cryptorand.Reader, &key.PublicKey, []byte("password")) //nolint:staticcheck // what rsadecrypt reads
	pkcs8, pkcs8Err := x509.MarshalPKCS8PrivateKey(key)
	openssh, opensshErr := ssh.MarshalPrivateKey(key, "")
	if err := errors.Join(encryptErr, pkcs8Err, opensshErr, os.Symlink("a.txt", dir.Abs("link"))); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"a.txt":           "hello\n",
		"windows.txt":     "\ufeffe\u0301\r\n",
		"binary":          "\xff\x00",
		"sub/b.txt":       "",
		"sub/.hidden.txt": "x",
		"sub/deep/c.txt":  "c",
		"plain.tftpl":     "a is ${a}\n",
		"loop.tftpl":      "%{ for x in b ~}\n- ${x}\n%{ endfor ~}\n",
		"whole.tftpl":     "${b}",
		"outer.tftpl":     `<${templatefile("plain.tftpl", { a = upper(a) })}>`,
		"endless.tftpl":   `${templatefile("endless.tftpl", {})}.`,
		"ciphertext":      base64.StdEncoding.EncodeToString(ciphertext),
		"pkcs1.pem":       string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		"pkcs8.pem":       string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: pkcs8})),
		"openssh.pem":     string(pem.EncodeToMemory(openssh)),
	} {
		dir.write(t, name, content)
	}
	return dir
}

func TestWeHaveEveryFunctionOfOpenTofu(t *testing.T) {
	var listed struct {
		Signatures map[string]json.RawMessage `json:"function_signatures"`
	}
	if err := json.Unmarshal([]byte(folder(t.TempDir()).tofu(t, "", "metadata", "functions", "-json")), &listed); err != nil {
		t.Fatal(err)
	}
	theirs := slices.DeleteFunc(slices.Sorted(maps.Keys(listed.Signatures)), func(name string) bool { return strings.Contains(name, "::") })
	if !slices.Equal(Names(), theirs) {
		t.Errorf("OpenTofu: %v\nhere:     %v", theirs, Names())
	}
}

func chosenCalls(t *testing.T) []string {
	text, err := os.ReadFile("testdata/calls.txt")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestCallsAgreeWithOpenTofu(t *testing.T) {
	seeds, callsEach := uint64(1), 10
	if need.IsFull() {
		seeds, callsEach = 6, 20
	}
	dir := fixtures(t)
	// These differ from run to run, and have a test of their own.
	proven := map[string]bool{"timestamp": true, "plantimestamp": true, "uuid": true, "bcrypt": true}
	total, valid := 0, 0
	for seed := range seeds {
		g := generator{rand.New(rand.NewPCG(seed, 19))}
		var calls []string
		if seed == 0 {
			calls = chosenCalls(t)
		}
		for _, names := range slices.Sorted(maps.Keys(signatures)) {
			for _, name := range strings.Fields(names) {
				for range callsEach {
					calls = append(calls, g.call(name, signatures[names]))
				}
			}
		}
		calls = slices.Compact(slices.Sorted(slices.Values(calls)))
		results := compare(t, dir, calls)
		for call, result := range results {
			name, _, _ := strings.Cut(call, "(")
			proven[name] = proven[name] || result.IsWhollyKnown()
		}
		total += len(calls)
		valid += len(results)
	}
	t.Logf("%d calls, of which %d have a value", total, valid)
	for _, name := range Names() {
		if !proven[name] {
			t.Errorf("no call of %s had a known value", name)
		}
	}
}
