package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
)

func init() {
	scriptCommands["providers"] = providersCommand
	scriptCommands["moto"] = motoCommand
	scriptCommands["kubernetes"] = kubernetesCommand
	scriptCommands["rest"] = restCommand
	scriptCommands["extract"] = extractCommand
	scriptCommands["writeonly"] = writeOnlyCommand
	scriptCommands["ended"] = endedCommand
}

var buildFakeProvider = sync.OnceValue(func() error { return providertest.BuildFake(filepath.Join(buildDir, "providers")) })

// providersCommand makes the real providers and example/fake available, and sets $TOFU and $MIRROR.
// The scripts share one cache, since a large provider's schema takes seconds to get.
func providersCommand(ts *testscript.TestScript, _ bool, _ []string) {
	mirror, tofu := providertest.RealMirror(testOf(ts)), providertest.Tofu(testOf(ts))
	ts.Check(buildFakeProvider())
	ts.Setenv("STARPROV_PLUGIN_DIR", mirror+string(filepath.ListSeparator)+filepath.Join(buildDir, "providers"))
	ts.Setenv("STARPROV_CACHE_DIR", filepath.Join(buildDir, "cache"))
	ts.Setenv("MIRROR", mirror)
	ts.Setenv("TOFU", tofu)
}

// writeOnlyCommand, as `writeonly SOURCE`, reads the schema of every type of a provider, and prints
// the write-only arguments.
func writeOnlyCommand(ts *testscript.TestScript, _ bool, args []string) {
	catalog, err := tfplugin.Describe(context.Background(), runtime.ProviderRequest{Source: args[0], Dir: ts.Getenv("WORK")},
		tfplugin.Options{Offline: true, PluginDirs: []string{ts.Getenv("MIRROR")}, CacheDir: ts.Getenv("STARPROV_CACHE_DIR")})
	ts.Check(err)
	for _, of := range catalog.Types() {
		description, err := catalog.Type(of)
		ts.Check(err)
		for _, field := range description.Fields {
			if field.WriteOnly {
				fmt.Fprintf(ts.Stdout(), "%s.%s\n", of.Name, field.Name)
			}
		}
	}
}

var services sync.Map // *testscript.TestScript to *providertest.Service

func startService(ts *testscript.TestScript, start func(t testing.TB, dir string) (*providertest.Service, error)) *providertest.Service {
	dir := filepath.Join(ts.Getenv("WORK"), ".service")
	ts.Check(os.Mkdir(dir, 0o700))
	service, err := start(testOf(ts), dir)
	services.Store(ts, service)
	ts.Defer(func() {
		service.Close()
		services.Delete(ts)
	})
	ts.Check(err)
	return service
}

func askService(ts *testscript.TestScript, negated bool, method, path, form string) string {
	service, started := services.Load(ts)
	if !started {
		ts.Fatalf("no service was started")
	}
	body, err := service.(*providertest.Service).Request(method, path, form)
	if (err != nil) != negated {
		ts.Fatalf("the service answered: %v\n%s", err, body)
	}
	return body
}

// warmAWS keeps scripts that start together from each filling the cache.
var warmAWS sync.Once

// motoCommand gives a script a mock of AWS.
//
//	moto                  starts it, and points the AWS provider at it
//	moto subnet ADDRESS   makes the /24 around an address, which hands out .4 first, as the variable subnet_id
//	moto bucket NAME      makes an S3 bucket
//	moto ACTION [K=V...]  calls EC2, and prints the answer
func motoCommand(ts *testscript.TestScript, negated bool, args []string) {
	ec2 := func(args ...string) string {
		return askService(ts, negated, http.MethodPost, "/", "Version=2016-11-15&Action="+strings.Join(args, "&"))
	}
	switch {
	case len(args) == 0:
		for _, setting := range startService(ts, providertest.StartMoto).AWSEnv() {
			name, value, _ := strings.Cut(setting, "=")
			ts.Setenv(name, value)
		}
		ts.Setenv("STARPROV_VAR_ami", motoAMI)
		warmAWS.Do(func() {
			script := filepath.Join(ts.Getenv("WORK"), ".service", "main.star")
			ts.Check(os.WriteFile(script, []byte(`provider("hashicorp/aws", region = "us-east-1").vpc("a")`), 0o644))
			ts.Check(ts.Exec("starprov", "check", script))
		})
	case args[0] == "bucket":
		service, _ := services.Load(ts)
		ts.Check(service.(*providertest.Service).MakeBucket(args[1]))
	case args[0] == "subnet":
		block := "CidrBlock=" + args[1][:strings.LastIndex(args[1], ".")] + ".0/24"
		vpc := regexp.MustCompile(`<vpcId>(.*?)<`).FindStringSubmatch(ec2("CreateVpc", block))[1]
		ts.Setenv("STARPROV_VAR_subnet_id", regexp.MustCompile(`<subnetId>(.*?)<`).FindStringSubmatch(ec2("CreateSubnet", "VpcId="+vpc, block))[1])
	default:
		fmt.Fprintln(ts.Stdout(), ec2(args...))
	}
}

const motoAMI = "ami-03cf127a"

// kubernetesCommand gives a script a Kubernetes API server.
//
//	kubernetes        starts it, as the variables server, ca_file and token
//	kubernetes PATH   prints what it has there
func kubernetesCommand(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) > 0 {
		fmt.Fprintln(ts.Stdout(), askService(ts, negated, http.MethodGet, args[0], ""))
		return
	}
	service := startService(ts, providertest.StartKubernetes)
	ts.Setenv("STARPROV_VAR_server", service.URL)
	ts.Setenv("STARPROV_VAR_token", service.Token)
	ts.Setenv("STARPROV_VAR_ca_file", filepath.Join(ts.Getenv("WORK"), ".service", "apiserver.crt"))
}

// restCommand gives a script an API for the restapi provider.
//
//	rest                      starts it, as the variable uri
//	rest METHOD PATH [BODY]   calls it, and prints the answer
func restCommand(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) == 0 {
		ts.Setenv("STARPROV_VAR_uri", startService(ts, providertest.StartREST).URL)
		return
	}
	fmt.Fprintln(ts.Stdout(), askService(ts, negated, args[0], args[1], strings.Join(args[2:], " ")))
}

// extractCommand, as `extract NAME FILE REGEXP`, sets $NAME to the first match in a file or in stdout.
func extractCommand(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile(args[2]).FindString(ts.ReadFile(args[1]))
	if match == "" {
		ts.Fatalf("no match for %s in %s", args[2], args[1])
	}
	ts.Setenv(args[0], match)
}

// endedCommand, as `ended FILE`, waits for the end of each process whose id is in a file.
func endedCommand(ts *testscript.TestScript, _ bool, args []string) {
	for pid := range strings.FieldsSeq(ts.ReadFile(args[0])) {
		if !eventually(func() bool { return providertest.Ended(pid) }) {
			ts.Fatalf("process %s is still running", pid)
		}
	}
}
