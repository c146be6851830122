package install

import "testing"

func TestParseSource(t *testing.T) {
	for text, full := range map[string]string{
		"aws":                           defaultHost + "/hashicorp/aws",
		"DigitalOcean/digitalocean":     defaultHost + "/digitalocean/digitalocean",
		"example.com:8443/team/my-kind": "example.com:8443/team/my-kind",
		"":                              "", "a//b": "", "../a/b": "", "a/..": "", "a/b/c/d": "", "example.com/aws": "", `a/b\c`: "", "a/b c": "",
	} {
		source, err := ParseSource(text)
		if (err != nil) != (full == "") || err == nil && source.Full() != full {
			t.Errorf("%q gave %q, %v", text, source.Full(), err)
		}
	}
}
