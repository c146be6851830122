package hint

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

func TestOutermostHintCounts(t *testing.T) {
	inner := fmt.Errorf("reading: %w", With(io.EOF, "inner"))
	outer := With(inner, "outer")
	if Of(nil) != "" || Of(io.EOF) != "" || Of(inner) != "inner" || Of(outer) != "outer" {
		t.Errorf("got %q, %q, %q, %q", Of(nil), Of(io.EOF), Of(inner), Of(outer))
	}
	if outer.Error() != "reading: EOF" || !errors.Is(outer, io.EOF) {
		t.Errorf("the hint changed the error: %v", outer)
	}
}

func TestWholeAddress(t *testing.T) {
	addresses := []string{"instance.web", "app/instance.web", "instance.cobweb", "instance.db:setup"}
	for name, want := range map[string]string{
		"web":               "did you mean app/instance.web?",
		"setup":             "did you mean instance.db:setup?",
		"instance.web":      "did you mean app/instance.web?",
		"instance.db:setup": "",
		"eb":                "",
	} {
		if got := WholeAddress(name, addresses); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestTerraformsAddressesAreTranslated(t *testing.T) {
	addresses := []string{"site-eu/aws_instance.web-0", "null_resource.job", "aws_route.to-10.0.0.0_8"}
	for written, want := range map[string]string{
		`module.site["eu"].aws_instance.web[0]`: "did you mean site-eu/aws_instance.web-0?",
		`module.site["eu"].aws_instance.web`:    "did you mean site-eu/aws_instance.web-*?",
		`module.site["eu"]`:                     "did you mean site-eu?",
		`module.site`:                           "did you mean site-*?",
		`terraform_data.job`:                    "did you mean null_resource.job?",
		`aws_route.to["10.0.0.0/8"]`:            "did you mean aws_route.to-10.0.0.0_8?",
		`module.site["us"]`:                     "",
	} {
		if got := WholeAddress(written, addresses); got != want {
			t.Errorf("%s: got %q, want %q", written, got, want)
		}
	}
}
