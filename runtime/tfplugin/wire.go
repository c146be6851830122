package tfplugin

import (
	"cmp"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
)

// encoder puts several values into one request, and keeps the first error.
type encoder struct{ err error }

func (e *encoder) encode(v cty.Value, t cty.Type) *plugin.DynamicValue {
	data, err := msgpack.Marshal(v, t)
	if err != nil {
		e.err = cmp.Or(e.err, fmt.Errorf("a value does not fit the provider's schema: %w", err))
	}
	return &plugin.DynamicValue{MsgPack: data}
}

// nullOnWire is null of any type.
func nullOnWire() *plugin.DynamicValue { return &plugin.DynamicValue{MsgPack: []byte{0xc0}} }

func decode(v *plugin.DynamicValue, t cty.Type) (cty.Value, error) {
	switch {
	case v != nil && len(v.MsgPack) > 0:
		return msgpack.Unmarshal(v.MsgPack, t)
	case v != nil && len(v.JSON) > 0:
		return ctyjson.Unmarshal(v.JSON, t)
	}
	return cty.NullVal(t), nil
}
