package providertest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// OtherPlatformHash is signed, in each release, for a platform that is not this one.
const OtherPlatformHash = "00000000000000000000000000000000000000000000000000000000000000aa"

// Registry serves one provider on loopback. Its fields may be changed between requests.
type Registry struct {
	*httptest.Server
	Versions []string
	// Files are in each package, beside the program.
	Files map[string]string
	// Executable, if not empty, is the program's name, and Stale the content of an earlier entry of that name.
	Executable, Stale string
	// Signer signs the checksums, and Claimed is the key that is listed for them, if any.
	Signer, Claimed *openpgp.Entity
	Signing         *packet.Config
	// Intercept, if it returns true, has answered the request itself.
	Intercept func(http.ResponseWriter, *http.Request) bool
	Downloads atomic.Int32

	source, program string
}

// NewRegistry serves source, such as "example/fake", with the same program in every version, once it
// is started.
func NewRegistry(source, program string, versions ...string) *Registry {
	r := &Registry{source: source, program: program, Versions: versions, Signing: &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}}
	r.Signer = r.NewKey()
	r.Claimed = r.Signer
	routes := http.NewServeMux()
	route := func(pattern string, answer func(version string) []byte) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, request *http.Request) {
			if r.Intercept == nil || !r.Intercept(w, request) {
				_, _ = w.Write(answer(request.PathValue("version")))
			}
		})
	}
	route("/.well-known/terraform.json", func(string) []byte { return []byte(`{"providers.v1": "/v1/"}`) })
	route("/v1/"+source+"/versions", r.list)
	route("/v1/"+source+"/{version}/download/"+runtime.GOOS+"/"+runtime.GOARCH, r.release)
	route("/files/{version}/sums", r.sums)
	route("/files/{version}/sig", r.signature)
	route("/files/{version}/zip", func(version string) []byte {
		r.Downloads.Add(1)
		return r.Archive(version)
	})
	r.Server = httptest.NewUnstartedServer(routes)
	return r
}

// NewKey makes a key as Signing says.
func (r *Registry) NewKey() *openpgp.Entity {
	key, err := openpgp.NewEntity("test", "", "", r.Signing)
	inMemory(err)
	return key
}

// inMemory checks work that has no reason to fail.
func inMemory(err error) {
	if err != nil {
		panic(err)
	}
}

func (r *Registry) list(string) []byte {
	offers := []string{`{"version": "7.0.0", "protocols": ["4.0"]}`, `{"version": "8.0.0", "platforms": [{"os": "plan9", "arch": "386"}]}`, `{"version": "../9"}`}
	for _, version := range r.Versions {
		offers = append(offers, fmt.Sprintf(`{"version": %q, "protocols": ["5.0", "6.0"]}`, version))
	}
	return []byte(`{"versions": [` + strings.Join(offers, ", ") + `]}`)
}

func (r *Registry) release(version string) []byte {
	keys := ""
	if r.Claimed != nil {
		var text bytes.Buffer
		armored, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
		inMemory(err)
		inMemory(r.Claimed.Serialize(armored))
		inMemory(armored.Close())
		keys = fmt.Sprintf(`{"ascii_armor": %q}`, text.String())
	}
	return fmt.Appendf(nil, `{"filename": "here.zip", "download_url": "/files/%s/zip", "shasums_url": "/files/%[1]s/sums",
		"shasums_signature_url": "/files/%[1]s/sig", "signing_keys": {"gpg_public_keys": [%s]}, "shasum": "%x"}`,
		version, keys, sha256.Sum256(r.Archive(version)))
}

func (r *Registry) sums(version string) []byte {
	return fmt.Appendf(nil, "%x  here.zip\n%s  other.zip\n%s  manifest.json\n", sha256.Sum256(r.Archive(version)), OtherPlatformHash, strings.Repeat("f", 64))
}

func (r *Registry) signature(version string) []byte {
	var signature bytes.Buffer
	inMemory(openpgp.DetachSign(&signature, r.Signer, bytes.NewReader(r.sums(version)), r.Signing))
	return signature.Bytes()
}

// Archive returns the package of a version.
func (r *Registry) Archive(version string) []byte {
	executable := cmp.Or(r.Executable, "terraform-provider-"+path.Base(r.source)+"_v"+version)
	files := map[string]string{executable: r.program}
	maps.Copy(files, r.Files)
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	add := func(name, content string) {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		inMemory(err)
		_, err = file.Write([]byte(content))
		inMemory(err)
	}
	if r.Stale != "" {
		add(executable, r.Stale)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		add(name, files[name])
	}
	inMemory(archive.Close())
	return data.Bytes()
}
