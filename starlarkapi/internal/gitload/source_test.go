package gitload

import (
	"io/fs"
	"strings"
	"testing"
)

var sources = map[string]string{
	"git::https://h.example/a/b.git//lib/x.star?ref=v1.0":  "git::https://h.example/a/b.git?ref=v1.0 lib/x.star",
	"git::https://u:hunter2@h.example:8443/b//./x.star":    "git::https://h.example:8443/b?ref=HEAD x.star",
	"git::https://hunter2@h.example/b//x.star?ref=feat/a":  "git::https://h.example/b?ref=feat/a x.star",
	"git::https://u:hunter2@x@h.example/b//x.star?ref=v1":  "git::https://h.example/b?ref=v1 x.star",
	"git::ssh://git:hunter2@h.example:22/b//x.star?ref=v1": "git::ssh://git@h.example:22/b?ref=v1 x.star",
	"git::git@h.example:team/b.git//x.star?ref=v1+build":   "git::git@h.example:team/b.git?ref=v1+build x.star",
	"git::file:///srv/my repo//é.star?ref=v1":              "git::file:///srv/my repo?ref=v1 é.star",

	"git::https://u:hunter2@h.example/b.git?ref=v1":       "needs //",
	"git::https://h.example/b.git?ref=v1//x.star":         "comes after",
	"git::https://h.example/b//../x.star":                 "stay inside",
	"git::https://h.example/b///x.star":                   "stay inside",
	"git::https://h.example/b//x.star?ref=v1&depth=1":     "only ?ref=",
	"git::https://h.example/b//x.star?ref=":               "name of a tag",
	"git::https://h.example/b//x.star?ref=--upload-pack=": "name of a tag",
	"git::https://h.example/b//x.star?ref=v1/":            "name of a tag",
	"git::https://h.example/b//x.star?ref=a:b":            "name of a tag",
	"git::https://h.example/b//x.star?ref=v1\n":           "control characters",
	"git::https://u:hunter2/x@h.example/b//x.star":        "not valid",
	"git::https://u:123/hunter2@h.example/b//x.star":      "not valid",
	"git::https://u:hunter2?x@h.example/b//x.star":        "only ?ref=",
	"git::ssh://-oOption/b//x.star":                       "not valid",
	"git::ssh://-oOption@h.example/b//x.star":             "not valid",
	"git::--upload-pack=x:y//x.star":                      "a repository is",
	"git::u:hunter2@h.example:b//x.star":                  "a repository is",
	"git::ext::program//x.star":                           "a repository is",
	"git::ftp://h.example/b//x.star":                      "a repository is",
	"git::../b//x.star":                                   "a repository is",
	"git::file://b//x.star":                               "absolute path",
}

func TestParse(t *testing.T) {
	for module, want := range sources {
		source, err := Parse(module)
		got := source.Name() + " " + source.File
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\n got %s\nwant %s", module, got, want)
		}
	}
}

func TestRedactsWhatGitPrints(t *testing.T) {
	source, err := Parse("git::https://hunter%32@h.example/b//x.star")
	if got := source.redact("no password for 'https://hunter2@h.example'"); err != nil || strings.Contains(got, "hunter") {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzParse(f *testing.F) {
	for module := range sources {
		f.Add(module)
	}
	f.Fuzz(func(t *testing.T, module string) {
		source, err := Parse(module)
		if err != nil {
			return
		}
		if strings.HasPrefix(source.fetchURL, "-") || strings.HasPrefix(source.Ref, "-") || !fs.ValidPath(source.File) {
			t.Fatalf("accepted %+v", source)
		}
		again, err := Parse(Prefix + source.URL + "//x.star?ref=" + source.Ref)
		if err != nil || again.Name() != source.Name() || again.fetchURL != again.URL {
			t.Fatalf("%+v came back as %+v, %v", source, again, err)
		}
	})
}
