package inventory

import (
	"errors"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func FuzzINI(f *testing.F) {
	for _, text := range []string{
		"alone:2222 a=1 b=\"x y\" c='[1, (2,), {\"k\": None}]' # note\n[web]\nweb[01:03].example.com\ndb-[a:c]\n[2001:db8::1]:22\n",
		"[prod:children]\nweb\n[web]\nw[1:9:2]\n[prod:vars]\nansible_group_priority=-0x1_0\nt={{ a }}\ns=rb'\\x41\\101' \"\"\"\\u00e9\"\"\"\n",
		"; note\r\n[a:children]\r\nb\r\n[b:children]\r\na\r\n[all:vars]\r\nx={1, 2.5e3}\r\n",
		"a[0:99][0:99][0:19] b=1 c=2\n",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		inv, engine := newInventory(), deferred.NewEngine(t.Context(), nil)
		// A few ranges name 200,000 hosts, which takes seconds. With so few steps left they are refused instead.
		if err := engine.Charge(deferred.MaxSteps - 50_000); err != nil {
			t.Fatal(err)
		}
		err := builder{inventory: inv, engine: engine}.readINI(origin{name: "hosts", names: &secretNames{}}, text)
		if err == nil {
			err = inv.settle()
		}
		if err != nil {
			lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r")
			fault, ok := errors.AsType[*runtime.Diagnostic](err)
			if !ok || fault.Pos.File != "hosts" || fault.Pos.Line < 1 || fault.Pos.Line > lines || fault.Hint == "" {
				t.Errorf("the error lacks a line of the text, or a hint: %v", err)
			}
			return
		}
		for _, host := range inv.Hosts {
			if problem := checkHostName(host.Name); problem != nil {
				t.Errorf("a host was let in: %v", problem)
			}
		}
	})
}
