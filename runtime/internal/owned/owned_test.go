package owned

import (
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

func TestSpellingsOfOnePath(t *testing.T) {
	unix, windows := steps.Login{Home: "/home/u"}, steps.Login{Windows: true, Home: `C:\Users\U`}
	for _, c := range []struct {
		on     steps.Login
		a, b   string
		isSame bool
	}{
		{unix, "~/a/./b/", "/home/u/a//b", true},
		{unix, "a", "/home/u/A", false},
		{unix, `a\b`, "a/b", false},
		{windows, `App\x.TXT`, "c:/users/u/app/X.txt", true},
		{windows, `\App`, `C:\App`, true},
		{windows, `\\server\share\x`, "/server/share/x", false},
		{windows, `D:\App`, `C:\App`, false},
	} {
		idOf := func(path string) string { return nameOf(value.String("file "+c.on.Absolute(path)), c.on.Windows).id }
		if isSame := idOf(c.a) == idOf(c.b); isSame != c.isSame {
			t.Errorf("%q and %q are the same path: %v", c.a, c.b, isSame)
		}
	}
}

func TestAFolderGoesAfterWhatItHolds(t *testing.T) {
	var verdicts []*Verdict
	for made, key := range []string{"file /a/b/old", "user bob", "folder /a", "folder /a/b", "file /a/new"} {
		n := nameOf(value.String(key), false)
		verdicts = append(verdicts, &Verdict{Key: n.key, ID: n.id, Path: n.path, Thing: &record.Thing{Made: int64(made + 1)}})
	}
	sortForRemoval(verdicts)
	var got []string
	for _, v := range verdicts {
		got = append(got, v.Key.AsString())
	}
	if want := []string{"file /a/new", "user bob", "file /a/b/old", "folder /a/b", "folder /a"}; !slices.Equal(got, want) {
		t.Errorf("the order is %q, want %q", got, want)
	}
}

func TestMachinesThatAreOne(t *testing.T) {
	for _, c := range []struct {
		name   string
		a, b   Machine
		isSame bool
	}{
		{"one life at two addresses", Machine{Life: "1", Place: "x"}, Machine{Life: "1", Place: "y"}, true},
		{"two instances at one address", Machine{Life: "1", Place: "x"}, Machine{Life: "2", Place: "x"}, true},
		{"one identity", Machine{Life: "1", Identity: "i", Distinct: true}, Machine{Life: "2", Identity: "i", Distinct: true}, true},
		{"two identities at one address", Machine{Identity: "i", Distinct: true, Place: "x"}, Machine{Identity: "j", Distinct: true, Place: "x"}, false},
		{"nothing known", Machine{}, Machine{}, false},
	} {
		if c.a.Same(c.b) != c.isSame || c.b.Same(c.a) != c.isSame {
			t.Errorf("%s: want the same machine: %v", c.name, c.isSame)
		}
	}
}
