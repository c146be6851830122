package trigger

import (
	"fmt"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/value"
)

func newCodec() Codec {
	table := record.NewTable()
	secrets, _ := vault.New(table, nil)
	return Codec{Secrets: secrets, Values: codec.New(table, secrets, "")}
}

// parse reads "path=value ...". The value ? is unknown, and one that starts with ! is secret.
func (c Codec) parse(text string) []Trigger {
	var triggers []Trigger
	for field := range strings.FieldsSeq(text) {
		path, given, _ := strings.Cut(field, "=")
		v := value.String(given)
		if secret, ok := strings.CutPrefix(given, "!"); ok {
			v = value.String(secret).Secret()
		} else if given == "?" {
			v = value.Unknown()
		}
		triggers = append(triggers, c.New(path, v))
	}
	return triggers
}

func TestAChangeIsCertainUnlessOnlyUnknownsDiffer(t *testing.T) {
	c := newCodec()
	stored := c.Records(c.parse("triggers.a=1 triggers.b=2")...)
	for now, want := range map[string]string{
		"triggers.b=2 triggers.a=1":              "[] false",
		"triggers.a=3 triggers.b=2":              "[triggers.a] true",
		"triggers.a=? triggers.b=2":              "[triggers.a] false",
		"triggers.a=1":                           "[triggers.b] true",
		"triggers.a=1 triggers.b=2 triggers.c=?": "[triggers.c] true",
		"triggers.a=1 triggers.b=2 port=?":       "[port] false",
		"triggers=?":                             "[triggers] false",
	} {
		changes, certain := c.Changes(stored, c.parse(now))
		if got := fmt.Sprint(diff.Paths(changes), certain); got != want {
			t.Errorf("%s: got %s, want %s", now, got, want)
		}
	}
}

func TestIgnoredTriggersStayButAnIdentityDoesNot(t *testing.T) {
	c := newCodec()
	stored := c.Records(c.parse("host=a triggers.x=1 triggers.xy=1")...)
	for ignored, want := range map[string]string{"triggers.x": "[host triggers.xy]", "triggers": "[host]", "*": "[host]"} {
		changes, _ := c.Changes(stored, c.KeepIgnored(c.parse("host=b triggers.x=2 triggers.xy=2"), stored, []string{ignored}))
		if got := fmt.Sprint(diff.Paths(changes)); got != want {
			t.Errorf("ignoring %s, %s change", ignored, got)
		}
	}
}

func TestBecomingSecretIsNoChange(t *testing.T) {
	c := newCodec()
	stored := c.Records(c.parse("triggers.a=same")...)
	now := c.parse("triggers.a=!same")
	if changes, _ := c.Changes(c.Restated(stored, now), now); len(changes) > 0 {
		t.Errorf("got %v", changes)
	}
	if restated := c.Restated(stored, c.parse("triggers.a=!other")); restated != nil {
		t.Errorf("another value was restated as %v", restated)
	}
}

func TestOnlyWhatThePlanKnewMustBeKept(t *testing.T) {
	c := newCodec()
	planned := c.parse("triggers.a=1 triggers.b=?")
	if err := CheckKept(planned, c.parse("triggers.a=1 triggers.b=2")); err != nil {
		t.Error(err)
	}
	if err := CheckKept(planned, c.parse("triggers.a=2 triggers.b=2")); err == nil || !strings.Contains(err.Error(), "triggers.a has changed since") {
		t.Errorf("got %v", err)
	}
}
