package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/providertest"
)

func init() { scriptCommands["registry"] = registryCommand }

// registryCommand, as `registry [forged] VERSION...`, starts a registry that serves the real
// hashicorp/random under each version, and points starprov at it. A download stops halfway while the
// file $WORK/stall exists. A forged registry signs with another key than it lists.
func registryCommand(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) > 0, "registry [forged] VERSION...")
	mirror := providertest.RealMirror(testOf(ts))
	programs, err := filepath.Glob(filepath.Join(mirror, "*/hashicorp/random/*/*/terraform-provider-random*"))
	ts.Check(err)
	registry := providertest.NewRegistry("hashicorp/random", ts.ReadFile(programs[0]), args...)
	ts.Defer(registry.Close)
	if args[0] == "forged" {
		registry.Versions, registry.Signer = args[1:], registry.NewKey()
	}
	stall := ts.MkAbs("stall")
	registry.Intercept = func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.HasSuffix(request.URL.Path, "/zip") {
			return false
		}
		archive := registry.Archive(request.PathValue("version"))
		w.Header().Set("Content-Length", strconv.Itoa(len(archive)))
		_, _ = w.Write(archive[:len(archive)/2])
		eventually(func() bool {
			_, err := os.Stat(stall)
			return err != nil || request.Context().Err() != nil
		})
		_, _ = w.Write(archive[len(archive)/2:])
		return true
	}
	registry.Start()
	ts.Setenv("STARPROV_REGISTRY", registry.URL)
}
