package record

import (
	"bytes"
	"slices"

	"github.com/starprov/starprov/runtime/state"
)

const featureTunnels = state.FeaturePrefix + "tunnels"

// Tunnel is a tunnel whose stand-in is in a provider's configuration, or in a step's arguments.
type Tunnel struct {
	ID      string    `json:"id"`
	Through *Endpoint `json:"through"`
	Host    Value     `json:"host"`
	Port    Value     `json:"port"`
}

// UseTunnels must come before a record that has a Tunnel is staged.
func (r *Records) UseTunnels() { r.use(featureTunnels) }

// holdsTunnels reports whether a record that is in use has a Tunnel.
func (r *Records) holdsTunnels(used map[string]bool) bool {
	if r.Get(featureTunnels) == nil {
		return false
	}
	providers := slices.DeleteFunc(r.Keys(ProviderPrefix), func(key string) bool { return !used[key] })
	return slices.ContainsFunc(slices.Concat(providers, r.Keys(taskPrefix), r.Keys(owedPrefix)), func(key string) bool {
		return bytes.Contains(r.Get(key), []byte(`"tunnels":[{"id":`))
	})
}

// endpoints returns all that a step connects to.
func (d *Destroy) endpoints() []*Endpoint {
	all := []*Endpoint{d.Endpoint}
	for _, t := range d.Tunnels {
		all = append(all, t.Through)
	}
	return all
}
