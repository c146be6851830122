//go:build linux

package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// OpenTofu cannot encrypt NTLM, so both log in with Basic.
const (
	uploadScript = `instance("host", winrm("127.0.0.1", port = %d, auth = "basic", password = %q), provision = [file("copy", source = "payload")])`
	uploadModule = `resource "terraform_data" "host" {
  connection {
    type     = "winrm"
    host     = "127.0.0.1"
    port     = %d
    password = %q
  }
  provisioner "file" {
    source      = "payload"
    destination = "copy"
  }
}`
)

// BenchmarkWindowsUpload times a whole apply that uploads 1 MiB at 40 ms round trip, by OpenTofu and
// by starprov in turn. The host starts a new PowerShell for each command, as Windows does.
func BenchmarkWindowsUpload(b *testing.B) {
	tofu := providertest.Tofu(b)
	host := newWindowsFleet(b).Start(b, winhost.Options{Basic: true, Cold: true})
	relay, err := sshfleet.NewRelay("127.0.0.1:0", host.Endpoint(), 40*time.Millisecond)
	if err != nil {
		b.Fatal(err)
	}
	defer relay.Close()
	payload, starprov := make([]byte, 1<<20), realBinary(b)
	_, _ = rand.Read(payload)

	totals := map[string]float64{}
	measure := func(name, file, text, program, yes string) {
		dir, copied := b.TempDir(), filepath.Join(host.Home, "copy")
		if err := errors.Join(os.RemoveAll(copied), os.WriteFile(filepath.Join(dir, "payload"), payload, 0o644),
			os.WriteFile(filepath.Join(dir, file), fmt.Appendf(nil, text, relay.Addr().Port, winhost.Password), 0o644)); err != nil {
			b.Fatal(err)
		}
		before, start := countRequests(host), time.Now()
		output := windowsOutput(b, dir, program, "apply", yes)
		totals[name+"-s"] += time.Since(start).Seconds()
		totals[name+"-requests"] += float64(countRequests(host) - before)
		if got, _ := os.ReadFile(copied); !bytes.Equal(got, payload) {
			b.Fatalf("%s delivered %d bytes:\n%s", name, len(got), output)
		}
	}
	for b.Loop() {
		measure("tofu", "main.tf", uploadModule, tofu, "-auto-approve")
		measure("starprov", "main.star", uploadScript, starprov, "--yes")
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(b.N), unit)
	}
	b.ReportMetric(totals["tofu-s"]/totals["starprov-s"], "times-faster")
	b.ReportMetric(0, "ns/op")
}

func countRequests(host *winhost.Host) (total int) {
	for _, count := range host.Stats().Requests {
		total += count
	}
	return total
}
