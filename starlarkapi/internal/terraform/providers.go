package terraform

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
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
