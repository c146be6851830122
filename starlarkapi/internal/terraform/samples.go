package terraform

import (
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// samplesOf returns a sample of each block in a module and in those that it calls.
func (p *project) samplesOf(root *config.Module) (samples []*runtime.Resource) {
	seen := map[*config.Module]bool{root: true}
	for queue := []*config.Module{root}; len(queue) > 0; queue = queue[1:] {
		m := queue[0]
		for _, address := range m.Resources.Names {
			samples = p.appendSample(samples, m.Resources.Get(address))
		}
		for _, name := range m.Calls.Names {
			if called := m.Calls.Get(name).Module; !seen[called] {
				seen[called] = true
				queue = append(queue, called)
			}
		}
	}
	return samples
}

// appendSample adds what any instance of a block is like, if that has a provider. Only what is written out is known
// in it, since an expression may fail for the very inputs with which the block has no instance.
func (p *project) appendSample(samples []*runtime.Resource, block *config.Resource) []*runtime.Resource {
	if block.Provider.Source == "" {
		return samples
	}
	sample := &runtime.Resource{
		Pos: config.Pos(block.At), Type: block.Type, Name: block.Name, Data: block.IsData,
		Provider: p.anyProvider(block), ArgumentPos: map[string]runtime.Pos{},
	}
	var arguments []runtime.Field
	for _, argument := range block.Arguments {
		arguments = append(arguments, runtime.Field{Key: argument.Name, Value: term.Plain(argument.Value.Literal())})
		sample.ArgumentPos[argument.Name] = config.Pos(argument.At)
	}
	sample.Arguments = runtime.Const(runtime.Map(arguments...))
	return append(samples, sample)
}

// anyProvider returns some configuration of a block's provider, which may be one that is not declared.
func (p *project) anyProvider(block *config.Resource) *runtime.ProviderConfig {
	for _, declared := range p.eval.Declared.Providers {
		if config.NormalSource(declared.Source) == block.Provider.Source {
			return declared
		}
	}
	provider := &runtime.ProviderConfig{Pos: config.Pos(block.At), Source: block.Provider.Source}
	p.constrain(provider)
	return provider
}
