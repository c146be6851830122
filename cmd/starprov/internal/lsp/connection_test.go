package lsp

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestServerOutlivesBadMessages(t *testing.T) {
	var in, out strings.Builder
	for _, body := range []string{
		`{"id": 1,, }`,
		`{"id": 1, "method": "cut short`,
		`{"jsonrpc": "2.0", "id": 2, "result": null}`,
		`{"jsonrpc": "2.0", "method": "$/unknown"}`,
		`{"jsonrpc": "2.0", "id": 3, "method": "unknown"}`,
		`{"jsonrpc": "2.0", "id": "4", "method": "textDocument/hover", "params": {"position": "here"}}`,
		`{"jsonrpc": "2.0", "id": 5, "method": "shutdown"}`,
	} {
		fmt.Fprintf(&in, "Content-Length: %d\r\n\r\n%s", len(body), body)
	}
	if err := Serve(t.Context(), strings.NewReader(in.String()), &out, Extensions{}); err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`"id":[^,}]+|-32\d+|"result":\w+`).FindAllString(out.String(), -1)
	want := []string{`"id":null`, "-32700", `"id":null`, "-32700", `"id":3`, "-32601", `"id":"4"`, "-32602", `"id":5`, `"result":null`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q in:\n%s", got, &out)
	}
}

func TestOtherInputIsRefused(t *testing.T) {
	for _, input := range []string{"help\n", "Can you help?\n", "Content-Length: -1\r\n\r\n", "Content-Length: 5\r\n"} {
		if err := Serve(t.Context(), strings.NewReader(input), new(strings.Builder), Extensions{}); !errors.Is(err, errNotAnEditor) {
			t.Errorf("%q: got %v", input, err)
		}
	}
}
