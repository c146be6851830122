package functions

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	gobcrypt "golang.org/x/crypto/bcrypt"
)

func mustEvaluate(t *testing.T, env Environment, text string) cty.Value {
	t.Helper()
	v, err := evaluate(env, text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestWhatDiffersFromRunToRunIsUnknownInAPlan(t *testing.T) {
	for _, call := range []string{"timestamp()", "plantimestamp()", "uuid()", `bcrypt("a")`, `templatestring("$${uuid()}", {})`} {
		name, _, _ := strings.Cut(call, "(")
		if v := mustEvaluate(t, Environment{}, call); v.IsKnown() || v.Type() != cty.String || !NeedsApply(name) {
			t.Errorf("%s is %#v", call, v)
		}
	}
}

func TestAnApplyHasOneTimeAndRepeatableUUIDs(t *testing.T) {
	env := Environment{Apply: &Apply{Started: time.Date(2026, 1, 31, 13, 0, 0, 5, time.FixedZone("", 3600)), Seed: "a"}}
	if got := mustEvaluate(t, env, `"${timestamp()} ${plantimestamp()}"`).AsString(); got != "2026-01-31T12:00:00Z 2026-01-31T12:00:00Z" {
		t.Errorf("the times are %s", got)
	}
	const two = "[uuid(), uuid()]"
	ids := mustEvaluate(t, env, two)
	first, second := ids.AsValueSlice()[0].AsString(), ids.AsValueSlice()[1].AsString()
	if id, err := uuid.Parse(first); err != nil || id.Version() != 4 || first == second || !ids.RawEquals(mustEvaluate(t, env, two)) {
		t.Errorf("got %s and %s, %v", first, second, err)
	}
	if other := mustEvaluate(t, Environment{Apply: &Apply{Seed: "b"}}, "uuid()"); other.AsString() == first {
		t.Error("another seed gives the same id")
	}
	hash, marks := mustEvaluate(t, env, `bcrypt(sensitive("pw"), 4)`).Unmark()
	if err := gobcrypt.CompareHashAndPassword([]byte(hash.AsString()), []byte("pw")); err != nil || len(marks) == 0 {
		t.Errorf("bcrypt gave %#v with %v: %v", hash, marks, err)
	}
}

func TestNoErrorShowsASensitiveArgument(t *testing.T) {
	env := Environment{Files: folder(t.TempDir())}
	const secret = `sensitive("hunter2(")`
	failures := 0
	for _, name := range Names() {
		for _, arguments := range []string{secret, secret + ", 10", secret + ", {}", "{}, " + secret, `"%d", ` + secret, secret + ", " + secret, secret + ", 1, 1"} {
			_, err := evaluate(env, name+"("+arguments+")")
			if err == nil {
				continue
			}
			failures++
			if strings.Contains(err.Error(), "hunter") || strings.Contains(err.Error(), "goroutine") {
				t.Errorf("%s(%s): %v", name, arguments, err)
			}
		}
	}
	if failures == 0 {
		t.Error("no call failed")
	}
}

// The console shows no marks on unknown values.
func TestAnUnknownKeepsItsMarks(t *testing.T) {
	const hidden = "sensitive(tostring(local.unknown))"
	for _, call := range []string{"tostring(%)", "tolist([%])", "upper(%)", "length(%)", "coalesce(%)", `lookup({ a = 1 }, %, 2)`, `lookup({}, "a", %)`, `startswith(%, "a")`, "file(%)", "base64encode(%)"} {
		call = strings.ReplaceAll(call, "%", hidden)
		if v := mustEvaluate(t, Environment{}, call); !v.ContainsMarked() {
			t.Errorf("%s is %#v", call, v)
		}
	}
}

func TestWhereWeDifferOnPurpose(t *testing.T) {
	for call, want := range map[string]string{
		`cidrsubnet("10.0.0.0/16", 8, -1)`:                "no number -1",
		`cidrsubnets("0.0.0.0/0", 1, 1)`:                  `tolist(["0.0.0.0/1","128.0.0.0/1",])`,
		`matchkeys(["x"], ["a"], [local.unknown])`:        "(known after apply)",
		`templatestring("a $${a}", sensitive({ a = 1 }))`: "(sensitive value)",
	} {
		v, err := evaluate(Environment{}, call)
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && shown(v) != want || !differsOnPurpose.MatchString(call) {
			t.Errorf("%s gave %#v, %v; want %s", call, v, err, want)
		}
	}
}

func TestQuickRangeAgreesWithGoCty(t *testing.T) {
	three := cty.NumberIntVal(3)
	for _, args := range [][]cty.Value{
		{}, {cty.Zero}, {three}, {three.Negate()}, {three.Mark(Sensitive)}, {three, cty.Zero}, {cty.NumberFloatVal(2.5)}, {cty.PositiveInfinity},
		{cty.NumberIntVal(longestRange)}, {cty.NumberIntVal(longestRange + 1)}, {cty.UnknownVal(cty.Number)}, {cty.NullVal(cty.Number)}, {cty.DynamicVal},
	} {
		got, err := quickRange().Call(args)
		want, wantErr := stdlib.Range(args...)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !got.RawEquals(want) {
			t.Errorf("range of %#v gives %#v (%v), want %#v (%v)", args, got, err, want, wantErr)
		}
	}
}
