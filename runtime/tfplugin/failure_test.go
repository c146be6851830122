package tfplugin_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
)

func TestAnObjectThatCameWithAnErrorIsKept(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	for fault, text := range map[string]string{
		"half-create": "a did not become ready", "lie-create": "not as it planned, in label", "vague-create": "left attributes of a fake_thing unknown",
	} {
		c.fault("a", fault)
		object, err := c.tryApply(nil, `{"name": "a"}`)
		wantError(t, err, text)
		if object == nil || object.Attributes.Get("id").AsString() == "" || !object.Attributes.IsKnown() || errors.Is(err, runtime.ErrNoAnswer) {
			t.Fatalf("%s gave %v, %v", fault, object, err)
		}
		_, err = c.delete(object)
		check(t, err)
	}
	c.fault("a", "lie-plan")
	_, err := c.tryApply(nil, `{"name": "a"}`)
	wantError(t, err, "not as declared, in label")
}

func TestAFailureForgetsNothing(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	created := c.apply(nil, `{"name": "a"}`)
	c.fault("a", "fail-update fail-delete fail-create")
	updated, updateErr := c.tryApply(created, `{"name": "a", "label": "x"}`)
	deleted, deleteErr := c.delete(created)
	another, createErr := c.tryApply(nil, `{"name": "a"}`)
	wantError(t, errors.Join(updateErr, deleteErr, createErr), "refused to update", "refused to delete", "refused to create")
	if updated != created || deleted != created || another != nil {
		t.Errorf("got %v, %v and %v", updated, deleted, another)
	}
}

func TestCancelStopsTheProviderAndKeepsTheID(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	c.fault("a", "hold-create")
	request := runtime.ApplyRequest{PlanRequest: c.request(nil, `{"name": "a"}`), Proposal: c.plan(nil, `{"name": "a"}`)}
	ctx, cancel := context.WithCancel(t.Context())
	var object *runtime.Object
	var err error
	var applying sync.WaitGroup
	applying.Go(func() { object, err = c.Apply(ctx, request) })
	c.awaitCall("create a", 1)
	cancel()
	applying.Wait()
	if object == nil || !errors.Is(err, context.Canceled) || errors.Is(err, runtime.ErrNoAnswer) {
		t.Errorf("got %v, %v", object, err)
	}
	_, err = c.Apply(ctx, request)
	if !errors.Is(err, context.Canceled) || strings.Count(c.cloudFile("calls"), "create") != 1 {
		t.Errorf("work began after the end: %v", err)
	}
}

func TestACrashCostsOnlyWhatCannotBeRepeated(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "1.0.0")
	culprit, reader, leaver := c.apply(nil, `{"name": "culprit"}`), c.apply(nil, `{"name": "reader"}`), c.apply(nil, `{"name": "leaver"}`)
	c.fault("reader", "hold-read")
	c.fault("leaver", "hold-delete")
	c.fault("maker", "hold-create")
	c.fault("culprit", "crash-read")
	var crashErr, readErr, deleteErr, createErr error
	var others, creating sync.WaitGroup
	others.Go(func() { _, readErr = c.Read(t.Context(), c.kind, reader) })
	others.Go(func() { _, deleteErr = c.delete(leaver) })
	creating.Go(func() { _, createErr = c.tryApply(nil, `{"name": "maker"}`) })
	for _, call := range []string{"read reader", "delete leaver", "create maker"} {
		c.awaitCall(call, 1)
	}
	others.Go(func() { _, crashErr = c.Read(t.Context(), c.kind, culprit) })
	creating.Wait()
	c.fault("reader", "")
	c.fault("leaver", "")
	others.Wait()

	check(t, errors.Join(readErr, deleteErr))
	if !errors.Is(createErr, runtime.ErrNoAnswer) || strings.Count(c.cloudFile("calls"), "create maker") != 1 {
		t.Errorf("the creation ended with %v after\n%s", createErr, c.cloudFile("calls"))
	}
	wantError(t, crashErr, "example/fake 1.0.0 crashed: panic: cannot read culprit", "--exclude ADDRESS", "state rm ADDRESS")
	trace, err := os.ReadFile(regexp.MustCompile(`\S+\.log`).FindString(crashErr.Error()))
	check(t, err)
	if !strings.Contains(string(trace), "ReadResource") || strings.Contains(crashErr.Error(), "goroutine") {
		t.Errorf("the error is\n%v\nand the trace\n%s", crashErr, trace)
	}
	c.apply(nil, `{"name": "later"}`)

	check(t, c.Close())
	for pid := range strings.FieldsSeq(c.cloudFile("pids")) {
		await(t, "the end of process "+pid, func() bool { return providertest.Ended(pid) })
	}
}

func TestAProviderThatDiedWhileIdleIsStartedAgain(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	request := runtime.ApplyRequest{PlanRequest: c.request(nil, `{"name": "a"}`), Proposal: c.plan(nil, `{"name": "a"}`)}
	pids := strings.Fields(c.cloudFile("pids"))
	pid, err := strconv.Atoi(pids[0])
	check(t, err)
	process, err := os.FindProcess(pid)
	check(t, err)
	check(t, process.Kill())
	await(t, "the end of its helper", func() bool { return providertest.Ended(pids[1]) })
	_, err = c.Apply(t.Context(), request)
	check(t, err)
}

func TestProgramsThatAreNoProviders(t *testing.T) {
	for script, text := range map[string]string{
		"#!/bin/sh\necho Hello; sleep 600\n":       `it is not a provider: it printed "Hello"`,
		"#!/bin/sh\necho '1|4|unix|/x|netrpc|'\n":  "it speaks plugin protocol 4",
		"#!/bin/sh\necho no libc >&2; exit 127\n":  "exit status 127",
		"\x7fELF but for another kind of computer": "exec format error",
	} {
		mirror := t.TempDir()
		path := providertest.FakePath(mirror, "1.0.0")
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(script), 0o755))
		options := tfplugin.Options{PluginDirs: []string{mirror}, CacheDir: t.TempDir()}
		_, err := tfplugin.Describe(t.Context(), runtime.ProviderRequest{Source: providertest.Fake, Dir: t.TempDir()}, options)
		wantError(t, err, "cannot start the provider example/fake 1.0.0", text, path)
	}
}

func TestAProviderThatNeverAnswersEndsWithTheContext(t *testing.T) {
	mirror, dir := t.TempDir(), t.TempDir()
	path := providertest.FakePath(mirror, "1.0.0")
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte("#!/bin/sh\necho $$ >pid.new; mv pid.new pid; sleep 600\n"), 0o755))
	ctx, cancel := context.WithCancel(t.Context())
	var err error
	var starting sync.WaitGroup
	starting.Go(func() {
		options := tfplugin.Options{PluginDirs: []string{mirror}, CacheDir: t.TempDir()}
		_, err = tfplugin.Describe(ctx, runtime.ProviderRequest{Source: providertest.Fake, Dir: dir}, options)
	})
	var pid []byte
	await(t, "its start", func() bool {
		pid, _ = os.ReadFile(filepath.Join(dir, "pid"))
		return pid != nil
	})
	cancel()
	starting.Wait()
	if !errors.Is(err, context.Canceled) || !providertest.Ended(strings.TrimSpace(string(pid))) {
		t.Errorf("got %v, or process %s is still there", err, pid)
	}
}

func TestAFrozenProviderIsKilledAtClose(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	pid := strings.Fields(c.cloudFile("pids"))[0]
	check(t, exec.Command("sh", "-c", `kill -STOP "$0"`, pid).Run())
	check(t, c.Close())
	want(t, providertest.Ended(pid), "true")
}

// Nothing may wait for Close to remove it, since a killed run never gets there.
func TestARunningProviderHasNothingInTheTemporaryFolder(t *testing.T) {
	dir := t.TempDir()
	temporary, err := os.MkdirTemp("", "") // short enough for a socket
	check(t, err)
	defer os.RemoveAll(temporary)
	t.Setenv("TMPDIR", temporary)
	openFake(t, dir, "2.0.0")
	left, err := os.ReadDir(temporary)
	check(t, err)
	want(t, left, "[]")
}

func TestAWarmCacheStartsNoProcess(t *testing.T) {
	mirror, dir := t.TempDir(), t.TempDir()
	path := providertest.FakePath(mirror, "2.0.0")
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte("#!/bin/sh\necho >>starts\nexec "+providertest.FakePath(sharedMirror, "2.0.0")), 0o755))
	options := tfplugin.Options{PluginDirs: []string{mirror}, CacheDir: t.TempDir()}
	startsAfter := func(config string) int {
		p, err := tfplugin.Factory(options)(t.Context(), runtime.ProviderRequest{Source: providertest.Fake, Dir: dir})
		check(t, err)
		defer p.Close()
		_, err = p.Schema(t.Context(), runtime.ResourceType{Name: "fake_thing"})
		check(t, errors.Join(err, p.(runtime.ConfigValidator).ValidateConfig(t.Context(), parse(config))))
		starts, _ := os.ReadFile(filepath.Join(dir, "starts"))
		return len(starts)
	}
	cold := startsAfter(`{"dir": "!one", "key": "one"}`)
	want(t, startsAfter(`{"dir": "!two", "key": "two"}`)-cold, "0") // so no secret is part of a cache key

	facts, err := filepath.Glob(filepath.Join(options.CacheDir, "provider-facts", "*"))
	check(t, err)
	for _, fact := range facts {
		check(t, os.WriteFile(fact, []byte("damaged"), 0o600))
	}
	want(t, startsAfter(`{"dir": "!one", "key": "one"}`)-cold, "2")
}

func TestProvidersSeeNoneOfOurSecrets(t *testing.T) {
	t.Setenv("STARPROV_PASSPHRASE", "hidden")
	t.Setenv("CLOUD_PROFILE", "shown")
	environment := openFake(t, t.TempDir(), "2.0.0").cloudFile("environment")
	if strings.Contains(environment, "=hidden") || !strings.Contains(environment, "=shown") {
		t.Error("the provider's environment is not ours less STARPROV_*")
	}
}

func TestTheCacheFollowsTheEnvironment(t *testing.T) {
	validate := func() error {
		c := open(t, t.TempDir(), providertest.Fake, "2.0.0")
		return c.Provider.(runtime.ConfigValidator).ValidateConfig(t.Context(), runtime.Map())
	}
	for range 2 {
		t.Setenv("FAKE_DIR", "")
		wantError(t, validate(), "needs the argument dir")
		t.Setenv("FAKE_DIR", "cloud")
		check(t, validate())
	}
}

func TestAProviderWhoseIdentitiesFailIsUsedWithoutThem(t *testing.T) {
	for _, fault := range []string{"crash", "fail"} { // in this order, since a crash is not cached
		t.Setenv("FAKE_IDENTITY", fault)
		c := openFake(t, t.TempDir(), "2.0.0")
		created := c.apply(nil, `{"name": "a"}`)
		c.wantSettled(created, `{"name": "a"}`)
		want(t, strings.Contains(string(created.Private), "identity"), "false")
	}
}

func TestFaultsThatOpenTofuForgives(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	const declared = `{"name": "a", "rule": {"cidr": "x"}}`
	c.fault("a", "extra-plan")
	created := c.apply(nil, declared)
	want(t, created.Attributes.Get("rule").Len(), "2")

	c.fault("a", "vague-read")
	want(t, c.read(created).Attributes.Get("token"), "None")
	c.fault("a", "blank-read")
	_, err := c.Read(t.Context(), c.kind, created)
	wantError(t, err, "without saying what it is like")

	// An earlier release of the provider had more attributes, under the same schema version.
	c.fault("a", "")
	old := &runtime.Object{
		SchemaVersion: 1,
		Attributes: parse(`{"name": "a", "id": "1", "token": "!t", "dropped": 1, "tags": {"dropped": "no"}, "tags_all": {"dropped": "no"},
			"extra": {"dropped": "no"}, "rule": [{"cidr": "x", "id": "2", "dropped": true}], "ports": [{"number": 1, "protocol": "udp", "dropped": []}]}`),
		Private: []byte(`{"format":1,"provider":"c3RvcmVk","identity":{"name":"label:a"},"identity_version":1,"shape":"0",` +
			`"types":{"\"extra\"":["object",{"dropped":"string"}]}}`),
	}
	proposal := c.plan(old, `{"name": "a", "tags": {"dropped": "no"}, "extra": {"dropped": "no"}, "rule": {"cidr": "x"}, "ports": {"number": 1}}`)
	want(t, proposal.Changed, "false")
}
