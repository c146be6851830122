package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/providertest"
)

const (
	threeInstancesStar = `aws = provider("hashicorp/aws", region = "us-east-1")
nodes = [aws.instance("node%d" % i, ami = "` + motoAMI + `", instance_type = "t3.micro", tags = {"Name": "node%d" % i}) for i in range(3)]
output("peers", ",".join([node.private_ip for node in nodes]))
`
	threeInstancesHCL = `terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}
provider "aws" { region = "us-east-1" }
resource "aws_instance" "node" {
  count         = 3
  ami           = "` + motoAMI + `"
  instance_type = "t3.micro"
  tags          = { Name = "node${count.index}" }
}
output "peers" { value = join(",", aws_instance.node[*].private_ip) }
`
)

// BenchmarkWarmProviderPlan has starprov and OpenTofu take turns to plan three EC2 instances that
// exist, with the same provider binary and the same moto.
func BenchmarkWarmProviderPlan(b *testing.B) {
	check := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	dir, starprov := b.TempDir(), realBinary(b)
	mirror, tofu := providertest.RealMirror(b), providertest.Tofu(b)
	moto, err := providertest.StartMoto(b, b.TempDir())
	b.Cleanup(moto.Close)
	check(err)
	check(os.WriteFile(filepath.Join(dir, "main.star"), []byte(threeInstancesStar), 0o644))
	check(os.WriteFile(filepath.Join(dir, "main.tf"), []byte(threeInstancesHCL), 0o644))

	env := append(append(hermeticEnv(b.TempDir()), moto.AWSEnv()...), "STARPROV_PLUGIN_DIR="+mirror)
	run := func(program string, args ...string) time.Duration {
		cmd := exec.CommandContext(b.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, env
		start := time.Now()
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
		}
		return time.Since(start)
	}
	run(starprov, "apply", "--yes")
	run(tofu, "init", "-plugin-dir="+mirror)
	run(tofu, "apply", "-auto-approve")

	var ours, theirs time.Duration
	for b.Loop() {
		ours += run(starprov, "plan", "--detailed-exitcode")
		theirs += run(tofu, "plan", "-detailed-exitcode")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "starprov-s/plan")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "opentofu-s/plan")
	b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
}
