package tfplugin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/install"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

// Catalog describes one version of a provider. It holds no process, and is safe for concurrent use.
type Catalog struct {
	Source, Version string

	installed    *install.Package
	cache        install.Cache
	capabilities plugin.ServerCapabilities
	// meta goes with each request to a provider that expects modules to introduce themselves.
	meta   *plugin.DynamicValue
	config *schema.Object
	// A large provider has thousands of types, so each is decoded when it is first used.
	types map[runtime.ResourceType]func() (*resourceType, error)
	// functions holds each one still encoded, by its name.
	functions map[string][]byte
}

type resourceType struct {
	*schema.Object
	name    string
	version int64
	// shape changes whenever the attributes do, which a provider may do within one version.
	shape string
	// identity is cty.NilType if the type has none.
	identity        cty.Type
	identityVersion int64
}

func loadCatalog(ctx context.Context, installed *install.Package, cache install.Cache, dir string) (*Catalog, error) {
	c := &Catalog{Source: installed.Source.String(), Version: installed.Version, installed: installed, cache: cache}
	c.capabilities.SchemaOptional = true // or the host would ask for it twice
	host := newHost(c, dir)
	defer host.close()

	var schemas plugin.SchemaResponse
	err := c.cached(&schemas, []string{"schemas"}, func() error {
		err := host.call(ctx, plugin.GetSchema, &plugin.Empty{}, &schemas)
		return cmp.Or(err, failures(schemas.Diagnostics, c.Source))
	})
	if err != nil {
		return nil, err
	}
	identities := c.identitySchemas(ctx, host)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := c.index(&schemas, identities); err != nil {
		return nil, fmt.Errorf("cannot read the schema of %s: %w", c.Source, err)
	}
	return c, nil
}

// identitySchemas returns them encoded, by type. Every resource can do without an identity, so a
// provider that fails here has none, as in OpenTofu.
func (c *Catalog) identitySchemas(ctx context.Context, host *host) map[string][]byte {
	var response plugin.IdentitySchemasResponse
	err := c.cached(&response, []string{"identities"}, func() error {
		err := host.call(ctx, plugin.GetIdentitySchemas, &plugin.Empty{}, &response)
		if errors.Is(err, plugin.ErrUnimplemented) {
			return nil
		}
		return err
	})
	if err != nil || failures(response.Diagnostics, c.Source) != nil {
		return nil
	}
	identities := map[string][]byte{}
	for _, entry := range response.Identities {
		identities[entry.Key] = entry.Value
	}
	return identities
}

// cached fills response as ask did when it last succeeded with this very binary, or else by asking.
//
// The older SDK calls an argument required unless a variable gives it a default, so the answer also
// depends on which variables are set. Their values may be secret, and stay out of the key.
func (c *Catalog) cached(response plugin.Message, key []string, ask func() error) error {
	const format = "2" // raise it when a cached message gains a field
	variables := strings.Join(plugin.VariableNames(), "=")
	key = append([]string{format, c.installed.Checksum, variables}, key...)
	if data, ok := c.cache.Recall(key...); ok {
		return plugin.Decode(data, response)
	}
	if err := ask(); err != nil {
		return err
	}
	data, err := plugin.Encode(response)
	if err != nil {
		return err
	}
	c.cache.Remember(data, key...)
	return nil
}

func (c *Catalog) index(schemas *plugin.SchemaResponse, identities map[string][]byte) (err error) {
	c.capabilities = *cmp.Or(schemas.Capabilities, &plugin.ServerCapabilities{})
	if len(schemas.Meta) > 0 {
		c.meta = nullOnWire()
	}
	c.types = make(map[runtime.ResourceType]func() (*resourceType, error), len(schemas.Resources)+len(schemas.DataSources))
	for _, entry := range schemas.Resources {
		c.types[runtime.ResourceType{Name: entry.Key}] = sync.OnceValues(func() (*resourceType, error) {
			return decodeType(entry, identities[entry.Key])
		})
	}
	for _, entry := range schemas.DataSources {
		c.types[runtime.ResourceType{Name: entry.Key, Data: true}] = sync.OnceValues(func() (*resourceType, error) {
			return decodeType(entry, nil)
		})
	}
	c.functions = map[string][]byte{}
	for _, entry := range schemas.Functions {
		c.functions[entry.Key] = entry.Value
	}
	c.config, _, err = schema.Decode(schemas.Provider)
	return err
}

func decodeType(entry *plugin.Entry, identity []byte) (*resourceType, error) {
	object, version, err := schema.Decode(entry.Value)
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema of %s: %w", entry.Key, err)
	}
	shape, err := ctyjson.MarshalType(object.Type)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(shape)
	t := &resourceType{Object: object, name: entry.Key, version: version, shape: hex.EncodeToString(sum[:8])}
	if identity != nil {
		t.identity, t.identityVersion, _ = schema.DecodeIdentity(identity) // a damaged one is none
	}
	return t, nil
}

func (c *Catalog) lookUp(of runtime.ResourceType) (*resourceType, error) {
	if decode, ok := c.types[of]; ok {
		return decode()
	}
	kind := "resource type"
	if of.Data {
		kind = "data source"
	}
	return nil, &runtime.Diagnostic{Summary: fmt.Sprintf("%s %s has no %s %s", c.Source, c.Version, kind, of.Name), Hint: c.suggest(of)}
}

func (c *Catalog) suggest(of runtime.ResourceType) string {
	_, other := c.types[runtime.ResourceType{Name: of.Name, Data: !of.Data}]
	if other && of.Data {
		return "it is a resource type: leave out `.data`"
	}
	if other {
		return "it is a data source: put `.data` after the provider"
	}
	// All the names start alike, which would make any two of them seem near.
	prefix, rest, _ := strings.Cut(of.Name, "_")
	if _, twice := c.types[runtime.ResourceType{Name: rest, Data: of.Data}]; twice && strings.HasPrefix(rest, prefix+"_") {
		return "leave the provider's name out: write ." + strings.TrimPrefix(rest, prefix+"_")
	}
	var whole, rests []string
	for t := range c.types {
		if t.Data != of.Data {
			continue
		}
		if rest, alike := strings.CutPrefix(t.Name, prefix+"_"); alike {
			rests = append(rests, rest)
		} else {
			whole = append(whole, t.Name)
		}
	}
	if other := otherPrefix(rest, whole, len(rests) == 0); other != "" && other != prefix {
		return fmt.Sprintf("give provider() type_prefix = %q, and leave that out of the type's name", other)
	}
	return cmp.Or(strings.Replace(runtime.DidYouMean(rest, rests), "mean ", "mean "+prefix+"_", 1), runtime.DidYouMean(of.Name, whole))
}

// otherPrefix returns the first word of the type that a script meant by name. If none fits and orAny
// is set, it is that of any type.
func otherPrefix(name string, types []string, orAny bool) string {
	slices.Sort(types)
	for _, t := range types {
		prefix, rest, _ := strings.Cut(t, "_")
		if name == rest || name == t {
			return prefix
		}
	}
	if !orAny || len(types) == 0 {
		return ""
	}
	prefix, _, _ := strings.Cut(types[0], "_")
	return prefix
}

// Types lists the provider's resource types and then its data sources, each sorted by name.
func (c *Catalog) Types() []runtime.ResourceType {
	return slices.SortedFunc(maps.Keys(c.types), func(a, b runtime.ResourceType) int {
		switch {
		case a.Data == b.Data:
			return cmp.Compare(a.Name, b.Name)
		case a.Data:
			return 1
		}
		return -1
	})
}
