package plugin_test

import (
	"path/filepath"
	"testing"

	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
)

// BenchmarkStart measures what each provider adds to every plan: its start, one call and its end.
func BenchmarkStart(b *testing.B) {
	mirror := providertest.RealMirror(b)
	programs, _ := filepath.Glob(filepath.Join(mirror, "*/hashicorp/random/*/*/terraform-provider-*"))
	if len(programs) == 0 {
		b.Fatal("hashicorp/random is not in " + mirror)
	}
	for b.Loop() {
		process, err := plugin.Start(b.Context(), plugin.Command{Path: programs[0]})
		if err != nil {
			b.Fatal(err)
		}
		err = process.Call(b.Context(), plugin.GetSchema, &plugin.Empty{}, &plugin.Empty{})
		process.Close()
		if err != nil {
			b.Fatal(err)
		}
	}
}
