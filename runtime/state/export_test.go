package state

import (
	"bytes"
	"testing"
)

func TestExportAsPeopleSaveIt(t *testing.T) {
	text := must((&Snapshot{Lineage: "l", Serial: 3, Records: Batch{"é": []byte(`{"a":"☃"}`), "b": []byte("null")}}).Export())
	for i, saved := range asSaved(string(text)) {
		if again := must(must(ParseExport([]byte(saved), "x.json")).Export()); !bytes.Equal(again, text) {
			t.Errorf("form %d became %s", i, again)
		}
	}
}

func TestBadExports(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "x.json:1: unexpected end",
		"{\n\"starprov_state\": 1,\nrecords":   "x.json:3: invalid character",
		`[]`:                                   "not an exported state",
		`{"starprov_state": 1}`:                "not an exported state",
		`{"starprov_state": 2, "records": []}`: "newer starprov",
		"{\"starprov_state\": 1, \"records\": {\"\xe9\": 1}}": "not in UTF-8",
	} {
		_, err := ParseExport([]byte(text), "x.json")
		wantError(t, err, want)
	}
}
