package starlarkapi_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// grammar gives the forms of an expression of each type: S is a string, I an int, B a bool, L a list
// of strings, D a dict of strings and A anything. The first two forms of each are the leaves.
var grammar = map[byte][]string{
	'S': {`s`, `"a,b"`, `t`, `""`, `(S + S)`, `(S * I)`, `("%s-%d" % (S, I))`, `("%r" % (A,))`, `("%(a)s" % D)`, `"{}{k}".format(A, k = S)`, `S.upper()`, `S.strip(S)`,
		`S.replace(S, S)`, `S.join(L)`, `S[I]`, `S[I:]`, `S[::-1]`, `L[I]`, `D[S]`, `D.get(S, S)`, `str(A)`, `repr(A)`, `type(A)`, `json.encode(A)`, `min(L)`, `max(S, S)`,
		`(S if B else S)`, `(S or S)`, `struct(f = S).f`, `getattr(S, "lower")()`, `(lambda x: x + S)(S)`, `chr(97 + I)`,
		`max(L, key = len)`, `S.partition(",")[I]`, `str(bytes(S))`, `S.removeprefix(S)`, `getattr(struct(f = S), "f", S)`, `{"b": S}.get(S, S)`, `"{0!r}".format(A)`},
	'I': {`n`, `1`, `0`, `-1`, `(I + I)`, `(I * I)`, `(I // I)`, `(I % I)`, `(-I)`, `(~I)`, `(I | I)`, `len(S)`, `len(L)`, `len(D)`, `S.find(S)`, `L.index(S)`,
		`int(B)`, `int(str(I))`, `abs(I)`, `(hash(S) % 5)`, `max([I, I])`, `len(set(L))`},
	'B': {`(n > 1)`, `True`, `(A == A)`, `(A != A)`, `(S == S)`, `([S, I] == [S, I])`, `(L < L)`, `((I, S) <= (I, S))`, `(S in L)`, `(S not in S)`, `(S in D)`, `(A in [A, A])`,
		`((S, I) in {("a,b", 1): 0})`, `(not A)`, `(B and B)`, `bool(A)`, `any([A, A])`, `all(L)`, `S.startswith((S, S))`, `(A == None)`, `hasattr(A, "upper")`,
		`({"k": S} == {"k": S})`, `(struct(f = S) == struct(f = S))`, `(I == 1.0)`, `(I in range(I))`, `(S in set(L))`, `(set(L) <= set(L))`, `(A not in (A, None))`,
		`(type(A) == type(A))`, `(A == [])`, `(I != True)`, `(A < A)`, `(D == D)`, `((S, I) in D.items())`, `(S in D.values())`},
	'L': {`l`, `["b", "a,b"]`, `[S, S]`, `(L + L)`, `(L * I)`, `L[I:]`, `S.split(",")`, `sorted(L)`, `sorted(L, key = len, reverse = B)`, `sorted(L, key = lambda x: x[::-1])`,
		`reversed(L)`, `list(D)`, `D.values()`, `[x + S for x in L]`, `[x for x in L if B]`, `list(S.elems())`, `[k for k, _ in sorted(D.items())]`},
	'D': {`d`, `{"a": "b"}`, `{"a": S, "b": S}`, `{S: S}`, `(D | D)`, `dict(D, z = S)`, `dict(zip(L, L))`, `{k: S for k in L}`, `json.decode(json.encode(D))`},
	'A': {`s`, `None`, `S`, `I`, `B`, `L`, `D`, `(A, A)`, `[A]`, `{"k": A}`, `struct(f = A)`, `(I / 2)`, `enumerate(L)`, `(A + A)`, `A[A]`, `range(I % 3)`, `tuple(L)`, `[[S], A][I]`,
		`set(L)`, `(set(L) | set(L))`, `bytes(S)`, `float(I)`, `sorted([(S, I), (S, I)])`, `min([S], [S, S])`, `(A * I)`, `(A % A)`, `(A or A)`, `A[I:]`, `{I: A, 1.0: A}`, `(struct(f = A) + struct(g = A))`},
}

// statements change x (a list), y (a dict) and z, which may come to share parts.
var statements = []string{
	`x.append(S)`, `x += L`, `x = x + L`, `x[I] = S`, `x[0] += S`, `x.extend(L)`, `x.remove(S)`, `x.insert(I, S)`, `x = L`, `z = x`, `z = [x] + L`, `z = [x, y][I]`, `z = y.get(S, x)`,
	`z = (x, S) * I`, `z = str([x, S])`, `z = max([x, L])`, `z = max(x, L)`, `z = dict(D, k = x)`, `z = sorted([x, L])`, `z = [[x]] + [L]`, `y[S] = S`, `y["a"] %= ()`, `y |= D`, `y = D`, `y.update(k = S)`,
	`y.pop(S, None)`, `y.setdefault(S, S)`, `z = y | D`, `z = x == L`, `a, z = S.partition(",")[:2]`, `z = ",".join(x * 20)`, `z = x[:I]`, `z = list(x)`, `z = zip([x], L)`,
}

type generator struct{ *rand.Rand }

func (g generator) fill(form string, depth int) string {
	var out strings.Builder
	for i := range len(form) {
		forms := grammar[form[i]]
		if forms == nil {
			out.WriteByte(form[i])
			continue
		}
		if depth == 0 || g.IntN(4) == 0 {
			forms = forms[:2]
		}
		out.WriteString(g.fill(forms[g.IntN(len(forms))], max(depth-1, 0)))
	}
	return out.String()
}

// program returns a script that defines result, from s, t, n, l and d.
func (g generator) program() string {
	if g.IntN(2) == 0 {
		return "result = " + g.fill(string("SIBLDA"[g.IntN(6)]), 3) + "\n"
	}
	script := "x, y, z = [\"b\", \"a,b\"] * 20, {\"a\": \"b\"}, None\n"
	for range 2 + g.IntN(3) {
		script += g.fill(statements[g.IntN(len(statements))], 1) + "\n"
	}
	return script + "result = [x, y, z]\n"
}

const propertyInputs = `{"s": "a,b", "t": "b", "n": 2, "l": ["b", "c"], "d": {"a": "x", "b": "a,b"}}`

// plainResult runs a script on the interpreter alone.
func plainResult(script string) (string, error) {
	predeclared := starlark.StringDict{"json": json.Module, "struct": starlark.NewBuiltin("struct", starlarkstruct.Make)}
	globals, err := starlark.ExecFileOptions(starlarkapi.FileOptions(), &starlark.Thread{}, "plain", bindInputs("given[%q]")+script, predeclared)
	if err != nil {
		return "", err
	}
	return globals["result"].String(), nil
}

func bindInputs(read string) string {
	script := "given = " + propertyInputs + "\n"
	for _, name := range []string{"s", "t", "n", "l", "d"} {
		script += name + " = " + fmt.Sprintf(read, name) + "\n"
	}
	return script
}

func ourResult(t *testing.T, path, script string, attributes runtime.Value) (string, error) {
	source := `box = provider("example/cloud").box("b")` + "\n" + script + `output("result", repr(result))`
	program, err := starlarkapi.Evaluate(t.Context(), path, starlarkapi.Options{Overlay: map[string][]byte{path: []byte(source)}})
	if err != nil {
		return "", err
	}
	simulation, err := runtime.Simulate(t.Context(), program, runtime.Mocks{Attributes: func(*runtime.Resource) runtime.Value { return attributes }})
	if err != nil {
		return "", err
	}
	return simulation.Outputs[0].Value.AsString(), nil
}

// TestRewriteKeepsMeaning checks that a random script gives what plain Starlark does when its inputs
// are known, and that or an error when they are deferred or secret.
func TestRewriteKeepsMeaning(t *testing.T) {
	count := 700
	if need.IsFull() {
		count = 40_000
	}
	var attributes runtime.Value
	if err := attributes.UnmarshalJSON([]byte(propertyInputs)); err != nil {
		t.Fatal(err)
	}
	path, valid, succeeded := filepath.Join(t.TempDir(), "main.star"), 0, map[string]int{}
	modes := map[string]string{"known": "given[%q]", "deferred": "box[%q]", "secret": "secret(given[%q])"}
	for seed := range uint64(count) {
		script := generator{rand.New(rand.NewPCG(seed, 0))}.program()
		want, wantErr := plainResult(script)
		if wantErr == nil {
			valid++
		}
		for mode, read := range modes {
			got, err := ourResult(t, path, bindInputs(read)+script, attributes)
			switch {
			case err == nil && wantErr == nil && got == want:
				succeeded[mode]++
			case mode == "known" && (err == nil) != (wantErr == nil), err == nil && wantErr == nil:
				t.Fatalf("seed %d, %s inputs:\n%sgot  %.500s, %v\nwant %.500s, %v", seed, mode, script, got, err, want, wantErr)
			}
		}
	}
	t.Logf("%d valid scripts; results: %v", valid, succeeded)
	for mode := range modes {
		if valid < count/2 || succeeded[mode] < valid/2 {
			t.Errorf("only %d of %d valid scripts gave a result with %s inputs", succeeded[mode], valid, mode)
		}
	}
}
