package functions

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-cty-funcs/crypto"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Apply is what the functions whose results differ from run to run compute them from.
type Apply struct {
	// Started is when the apply began.
	Started time.Time
	// Seed is random, and differs for each apply, expression and instance. An expression that is computed
	// again with the same Seed, in a new [Context], gets the same results from uuid.
	Seed string
}

func volatileFunctions(apply *Apply) table {
	unlessPlanning := func(call func(args []cty.Value) (cty.Value, error)) func([]cty.Value) (cty.Value, error) {
		if apply == nil {
			return func([]cty.Value) (cty.Value, error) { return cty.UnknownVal(cty.String), nil }
		}
		return call
	}
	started := typed(cty.String, nil, unlessPlanning(func([]cty.Value) (cty.Value, error) {
		return cty.StringVal(apply.Started.UTC().Format(time.RFC3339)), nil
	}))
	drawn := 0
	return table{
		"timestamp":     started,
		"plantimestamp": started,
		"uuid": typed(cty.String, nil, unlessPlanning(func([]cty.Value) (cty.Value, error) {
			drawn++
			return cty.StringVal(uuid.NewHash(sha256.New(), uuid.Nil, fmt.Appendf(nil, "%d %s", drawn, apply.Seed), 4).String()), nil
		})),
		"bcrypt": bcrypt(unlessPlanning(crypto.BcryptFunc.Call)),
	}
}

func bcrypt(call func([]cty.Value) (cty.Value, error)) function.Function {
	return function.New(&function.Spec{
		Params:       stringParams("str"),
		VarParam:     &function.Parameter{Name: "cost", Type: cty.Number},
		Type:         function.StaticReturnType(cty.String),
		RefineResult: notNull,
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if len(args) > 2 {
				return cty.NilVal, errors.New("it takes a string and at most one cost")
			}
			return call(args)
		},
	})
}
