package program

import (
	"testing"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/value"
)

func TestAContainerOfConstantsIsAConstant(t *testing.T) {
	got, ok := MapOf([]string{"a", "b"}, []*Expr{ListOf(Const(value.Int(1))), nil}).Constant()
	if !ok || got.String() != `{"a": [1], "b": None}` {
		t.Errorf("got %s, %v", got, ok)
	}
}

func TestFieldOfKeepsAConstantApartFromItsNeighbours(t *testing.T) {
	host := Attribute(diag.Pos{}, &Resource{}, "ip")
	arguments := MapOf([]string{"host", "port"}, []*Expr{host, Const(value.Int(22))})
	if _, ok := arguments.Constant(); ok || FieldOf(arguments, "host") != host || FieldOf(arguments, "user") != nil {
		t.Errorf("got %+v", PartsOf(arguments))
	}
	if port, ok := FieldOf(arguments, "port").Constant(); !ok || port.String() != "22" {
		t.Errorf("the port is %s, %v", port, ok)
	}
}

func TestAddresses(t *testing.T) {
	inner := &Module{Parent: &Module{Name: "outer"}, Name: "inner"}
	for want, declaration := range map[string]Declaration{
		"outer/inner":                inner,
		"outer/inner/data.aws_ami.a": &Resource{Module: inner, Type: "aws_ami", Name: "a", Data: true},
		"instance.web:up":            &Task{Module: inner, Resource: &Resource{Type: TypeInstance, Name: "web"}, Name: "up"},
	} {
		if got := declaration.Address(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
