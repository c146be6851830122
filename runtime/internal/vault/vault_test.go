package vault

import (
	"bytes"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

func withPassword(t *testing.T, table *record.Table, password string) (*Vault, value.Value) {
	t.Helper()
	variable := program.Variable{Name: "password", Secret: true, Value: value.String(password).SecretVariable("password")}
	v, err := New(table, []program.Variable{variable})
	if err != nil {
		t.Fatal(err)
	}
	return v, variable.Value
}

func TestOnlyASecretsFingerprintDependsOnTheState(t *testing.T) {
	table := record.NewTable()
	first, password := withPassword(t, table, "hunter22")
	secret, plain := value.List(password), value.List(password.Reveal())
	want := first.Digest(secret)
	sameState, _ := withPassword(t, table, "hunter22")
	otherState, _ := withPassword(t, record.NewTable(), "hunter22")
	if sameState.Digest(secret) != want || otherState.Digest(secret) == want || first.Digest(plain) == want {
		t.Error("a secret's fingerprint is not salted with its state's salt")
	}
	if otherState.Digest(plain) != first.Digest(plain) || first.Digest(value.List(value.Unknown())) != "" {
		t.Error("a plain value's fingerprint depends on the state, or an unknown has one")
	}
}

func TestOnlyTheSameVariableUnseals(t *testing.T) {
	table, names := record.NewTable(), []string{"password"}
	v, _ := withPassword(t, table, "hunter22")
	sealed, err := v.Seal(names, []byte("derived"))
	if err != nil || bytes.Contains(sealed, []byte("derived")) {
		t.Fatalf("%q, %v", sealed, err)
	}
	if plain, err := v.Unseal(names, sealed); err != nil || string(plain) != "derived" {
		t.Errorf("%q, %v", plain, err)
	}
	if _, err := v.Unseal(names, sealed[:3]); err == nil {
		t.Error("a text that was cut short was unsealed")
	}
	changed, _ := withPassword(t, table, "hunter23")
	if _, err := changed.Unseal(names, sealed); err == nil || !strings.Contains(err.Error(), "an earlier value of the secret variable password") {
		t.Errorf("got %v", err)
	}
}

func TestDeriveNotesWhetherAVariablePassedThrough(t *testing.T) {
	v, password := withPassword(t, record.NewTable(), "hunter22")
	for result, transformed := range map[string]bool{"pw=hunter22": false, "HUNTER22": true, "hunter22 hunter22": true} {
		marks := value.SecrecyOf(v.Derive(value.String(result), []value.Value{password}))
		if marks == nil || marks.Transformed != transformed {
			t.Errorf("%q is marked %+v", result, marks)
		}
	}
}

func TestTextThatHoldsASecretIsShownAsOne(t *testing.T) {
	v, _ := withPassword(t, record.NewTable(), "hunter22")
	output := value.List(value.String("plain"), value.String("it is hunter22"))
	for _, got := range []value.Value{v.Shown(output), v.ClassifyAll(output)} {
		if got.String() != `["plain", (secret)]` {
			t.Errorf("got %s", got)
		}
	}
}
