package plugins

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// counted is a provider that counts how often one is started and closed.
type counted struct {
	recordOnly
	starts, closes atomic.Int32
}

func (c *counted) start(context.Context, provider.ProviderRequest) (provider.Provider, error) {
	c.starts.Add(1)
	return c, nil
}

func (c *counted) Close() error {
	c.closes.Add(1)
	return nil
}

func TestKeyIsTheSameForEverySpellingOfASource(t *testing.T) {
	for _, source := range []string{"aws", "HashiCorp/aws", "registry.terraform.io/hashicorp/aws", "registry.opentofu.org/hashicorp/aws"} {
		if got := Key(source, "west"); got != "aws#west" {
			t.Errorf("%s has the key %s", source, got)
		}
	}
}

func TestAProviderStartsOnceForEachConfiguration(t *testing.T) {
	var providers counted
	set := Set{Others: providers.start}
	plugin := set.Get("aws", &program.ProviderConfig{Source: "aws"})
	if _, err := plugin.Schema(t.Context(), provider.ResourceType{}); err != nil {
		t.Fatal(err)
	}
	for _, region := range []string{"west", "east", "west"} {
		if _, err := plugin.Bind(value.String(region)).Provider(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	set.Close()
	if providers.starts.Load() != 2 || providers.closes.Load() != 2 {
		t.Errorf("%d starts and %d closes", providers.starts.Load(), providers.closes.Load())
	}
}

func TestOnlyAPluginsCallsAreLimited(t *testing.T) {
	for source, want := range map[string]time.Duration{"own": time.Second, "other": 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var providers counted
			set := Set{Own: map[string]provider.ProviderFactory{"own": providers.start}, Others: providers.start}
			bound := set.Get(source, &program.ProviderConfig{Source: source}).Bind(value.Value{})
			start := time.Now()
			var calls sync.WaitGroup
			for range 3 * maxPluginCalls {
				calls.Go(func() {
					_ = bound.Call(t.Context(), func(provider.Provider) error {
						time.Sleep(time.Second)
						return nil
					})
				})
			}
			calls.Wait()
			if took := time.Since(start); took != want {
				t.Errorf("the calls to %s took %s, want %s", source, took, want)
			}
		})
	}
}
