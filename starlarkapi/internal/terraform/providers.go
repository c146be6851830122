package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
)

// declareProviders declares the module's provider blocks. One with no arguments only says that the provider is used.
func (s *scope) declareProviders() {
	for _, block := range s.config.Providers {
		if len(block.Arguments) == 0 || s.caller == nil && s.passed[block.Key] != nil {
			continue
		}
		// A module's own configuration is kept apart from the script's by its alias.
		alias := strings.Trim(strings.TrimSuffix(s.prefix(), "/")+"."+block.Key.Alias, ".")
		key := config.ProviderKey{Source: block.Key.Source, Alias: alias}
		if first := s.scriptProvider(key); first != nil {
			problem := config.Problem(block.At, "pass that one to terraform_module in providers, or give it an alias", "%s is configured twice", key.Source)
			problem.Notes = []runtime.Note{{Pos: first.Pos, Text: "first configured here"}}
			s.report(problem)
		}
		provider := s.addProvider(key, block.At)
		if s.providers == nil {
			s.providers = map[config.ProviderKey]*runtime.ProviderConfig{}
		}
		s.providers[block.Key] = provider
		s.later(func() { provider.Config, provider.ArgumentPos = s.arguments(block.Arguments) })
	}
}

func (u *unit) addProvider(key config.ProviderKey, at hcl.Range) *runtime.ProviderConfig {
	provider := &runtime.ProviderConfig{Pos: config.Pos(at), Source: key.Source, Alias: key.Alias, Config: runtime.MapOf(nil, nil)}
	u.constrain(provider)
	declare.AddProvider(u.into, provider)
	return provider
}

// scriptProvider returns the configuration that the program has under a key, or nil.
func (u *unit) scriptProvider(key config.ProviderKey) *runtime.ProviderConfig {
	short := strings.TrimPrefix(key.Source, "hashicorp/")
	for _, source := range []string{key.Source, short, "registry.terraform.io/" + key.Source, "registry.opentofu.org/" + key.Source} {
		if found := declare.FindProvider(u.into, source, key.Alias); found != nil {
			return found
		}
	}
	return nil
}

// constrain adds what the modules ask of a provider's version.
func (p *project) constrain(provider *runtime.ProviderConfig) {
	var all []string
	if provider.Version != "" {
		all = strings.Split(provider.Version, ", ")
	}
	for _, constraint := range p.loader.Versions[config.NormalSource(provider.Source)] {
		for part := range strings.SplitSeq(constraint, ", ") {
			if !slices.Contains(all, part) {
				all = append(all, part)
			}
		}
	}
	// A constraint that has been edited to rule the pin out moves it.
	pinned := p.pinned[config.NormalSource(provider.Source)]
	asked, err := registry.ParseConstraint(strings.Join(all, ", "))
	if pinned != "" && err == nil && asked.Allows(pinned) && !slices.Contains(all, pinned) {
		all = append(all, pinned)
	}
	provider.Version = strings.Join(all, ", ")
}

// provider returns the configuration that the module at s means by a key.
func (s *site) provider(key config.ProviderKey, at hcl.Range) *runtime.ProviderConfig {
	in := s.scope
	for in.providers[key] == nil && in.caller != nil {
		passed, isPassed := in.block.Providers[key]
		if !isPassed && key.Alias != "" {
			hint := "pass it where the module is called: providers = { NAME." + key.Alias + " = ... }"
			s.report(config.Problem(at, hint, "module.%s has no configuration of %s with the alias %s", in.block.Name, key.Source, key.Alias))
			return &runtime.ProviderConfig{Source: key.Source, Alias: key.Alias}
		}
		key, in = cmp.Or(passed, key), in.caller.scope
	}
	if own := in.providers[key]; own != nil {
		return own
	}
	if found := cmp.Or(s.passed[key], s.defaults[key], s.scriptProvider(key)); found != nil {
		return found
	}
	hasBlock := slices.ContainsFunc(in.config.Providers, func(block *config.Provider) bool { return block.Key == key })
	if key.Alias != "" && !hasBlock {
		hint := "pass one to terraform_module: providers = [provider(..., alias = \"" + key.Alias + "\")]"
		s.report(config.Problem(at, hint, "there is no configuration of %s with the alias %s", key.Source, key.Alias))
	}
	return s.addProvider(key, at)
}

// readProviders takes the argument providers, and has the script's providers meet the modules' constraints.
func (p *project) readProviders(c *eval.Call, m *config.Module) error {
	var list []*runtime.ProviderConfig
	add := func(name string, v starlark.Value) error {
		provider := declare.ProviderOf(v)
		if v == starlark.Value(deferred.Failed) {
			return deferred.ErrReported
		} else if provider == nil {
			return c.Errorf("providers", "providers has %s in it", param.DescribeKind(deferred.TypeOf(v))).Hint("give it what provider(...) returns")
		}
		key := config.ProviderKey{Source: config.NormalSource(provider.Source), Alias: provider.Alias}
		if name == "" {
			list = append(list, provider)
		} else if named := m.ProviderKey(name); named.Source == key.Source {
			key = named
		} else {
			return c.Errorf("providers", "the module's %s is %s, and not %s", name, named.Source, key.Source)
		}
		p.passed[key] = provider
		return nil
	}
	if err := eachProvider(c, add); err != nil {
		return err
	}
	for _, provider := range list {
		key := config.ProviderKey{Source: config.NormalSource(provider.Source), Alias: provider.Alias}
		isAlone := !slices.ContainsFunc(list, func(other *runtime.ProviderConfig) bool {
			return other != provider && config.NormalSource(other.Source) == key.Source
		})
		if isAlone && !m.HasAlias(key) {
			p.defaults[config.ProviderKey{Source: key.Source}] = provider
		}
	}
	for _, provider := range c.Eval.Declared.Providers {
		p.constrain(provider)
	}
	return nil
}

func eachProvider(c *eval.Call, add func(name string, v starlark.Value) error) error {
	var pairs []starlark.Tuple
	switch argument := c.Argument("providers").(type) {
	case nil:
	case *starlark.List, starlark.Tuple:
		for item := range starlark.Elements(argument.(starlark.Iterable)) {
			pairs = append(pairs, starlark.Tuple{starlark.String(""), item})
		}
	default:
		var err error
		pairs, err = c.NamedValues("providers")
		if err != nil {
			return err
		}
	}
	for _, pair := range pairs {
		if err := add(string(pair[0].(starlark.String)), pair[1]); err != nil {
			return err
		}
	}
	return nil
}
