package connect

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

func TestIdentityHasOneSpelling(t *testing.T) {
	for _, c := range []struct{ kind, arguments, want string }{
		{"ssh", `{"host": "h", "port": 22, "user": "u"}`, `{"host": "h", "port": None}`},
		{"ssh", `{"host": "h", "port": " 2222"}`, `{"host": "h", "port": 2222}`},
		{"winrm", `{"host": "h", "port": 5985}`, `{"host": "h", "port": None}`},
		{"winrm", `{"host": "h", "port": 5986}`, `{"host": "h", "port": 5986}`},
		{"winrm", `{"host": "h", "port": 5986, "https": true}`, `{"host": "h", "port": None}`},
		{"farm", `{"host": "h", "port": 22}`, `{"host": "h", "port": 22}`},
	} {
		identity := KindOf(c.kind).IdentityOf(endpoint(t, c.kind, c.arguments).Arguments)
		if got := value.Map(identity...).String(); got != c.want {
			t.Errorf("%s %s is %s, want %s", c.kind, c.arguments, got, c.want)
		}
	}
}

func TestCheckRefusesWrongArgumentsOnceTheyAreKnown(t *testing.T) {
	pool := new(farm).pool(t)
	throughWinRM := endpoint(t, "ssh", `{"host": "h", "ssh_config": false}`)
	throughWinRM.Jump = endpoint(t, "winrm", `{"host": "b"}`)
	for e, want := range map[*Endpoint]string{
		endpoint(t, "ssh", `{"host": "h", "port": 0}`):      "ssh: port must be a whole number from 1 to 65535",
		endpoint(t, "winrm", `{"host": "h", "https": "y"}`): "winrm: https must be True or False",
		endpoint(t, "telnet", `{"host": "h"}`):              `there is no kind of connection "telnet"`,
		throughWinRM:                                        "jump must be an ssh(...) connection",
	} {
		if err := pool.Check(e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		e.Arguments = value.With(e.Arguments, "user", value.Unknown())
		if err := pool.Check(e); err != nil {
			t.Errorf("with an unknown argument: %v", err)
		}
	}
}

func TestRecordedEndpointFindsItsFilesInAnotherCheckout(t *testing.T) {
	records, _ := record.Load(&state.Snapshot{})
	secrets, _ := vault.New(records.Table, nil)
	here, there := t.TempDir(), t.TempDir()
	key := value.Field{Key: "private_key_file", Value: value.String(filepath.Join(here, "key"))}
	e := &Endpoint{Kind: "winrm", Jump: &Endpoint{Kind: "ssh", Arguments: value.Map(key)}}
	back, err := FromRecord(e.Record(codec.New(records.Table, secrets, here), here), codec.New(records.Table, secrets, there), secrets, records)
	if err != nil || back.Jump.Arguments.Get(key.Key).AsString() != filepath.Join(there, "key") {
		t.Errorf("got %+v, %v", back.Jump, err)
	}
}

func TestAKeyIsPinnedForOneLifeUntilItIsForgotten(t *testing.T) {
	records, _ := record.Load(&state.Snapshot{})
	life, nextLife := hostKeys{table: records.Table, machines: []string{"1"}}, hostKeys{table: records.Table, machines: []string{"2"}}
	const web = "web:22 via bastion:22"
	if err := errors.Join(life.Pin(t.Context(), web, "first"), life.Pin(t.Context(), web, "second")); err != nil {
		t.Fatal(err)
	}
	if key, _ := life.Lookup(web); key != "first" {
		t.Errorf("the pinned key is %q", key)
	}
	if _, found := nextLife.Lookup(web); found {
		t.Error("the next life has the pin too")
	}
	if _, err := ForgetPins(records, "bastion"); err == nil {
		t.Error("the bastion's name forgot the key of the host behind it")
	}
	forgotten, err := ForgetPins(records, "WEB")
	if _, found := life.Lookup(web); found || err != nil || !slices.Equal(forgotten, []string{web}) {
		t.Errorf("forgot %q, %v", forgotten, err)
	}
}
