package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/runtime/state/internal/fault"
)

// Export returns the snapshot as a JSON document, with one record a line in the order of their keys.
func (s *Snapshot) Export() ([]byte, error) {
	lineage, _ := json.Marshal(s.Lineage)
	format := formatFor(Batch(s.Records).featuresAfter(nil))
	return exportRecords(fmt.Sprintf("\"starprov_state\": %d,\n  \"lineage\": %s,\n  \"serial\": %d,\n  \"records\"", format, lineage, s.Serial), s.Records)
}

// Export returns the changes as a JSON document for people to read, with null for a deleted record.
// It is no whole state, so [ParseExport] refuses it.
func (b Batch) Export() ([]byte, error) { return exportRecords(`"changes"`, b) }

// exportRecords returns an object that starts with opening, whose last key has records as its value.
func exportRecords(opening string, records Batch) ([]byte, error) {
	out := bytes.NewBufferString("{\n  " + opening + ": {")
	for i, key := range slices.Sorted(maps.Keys(records)) {
		if i > 0 {
			out.WriteByte(',')
		}
		quoted, _ := json.Marshal(key)
		fmt.Fprintf(out, "\n    %s: ", quoted)
		if records[key] == nil {
			out.WriteString("null")
		} else if !utf8.ValidString(key) || json.Compact(out, records[key]) != nil {
			return nil, fmt.Errorf("record %q cannot be written as JSON", key)
		}
	}
	out.WriteString("\n  }\n}\n")
	return out.Bytes(), nil
}

// ParseExport undoes [Snapshot.Export]. Errors speak of subject, such as a file's name.
func ParseExport(data []byte, subject string) (*Snapshot, error) {
	var export struct {
		Format  int                        `json:"starprov_state"`
		Lineage string                     `json:"lineage"`
		Serial  uint64                     `json:"serial"`
		Records map[string]json.RawMessage `json:"records"`
	}
	const advice = "import takes what `starprov state export` wrote, or a terraform.tfstate"
	data, err := text.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", subject, err)
	}
	err = json.Unmarshal(data, &export)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:syntax.Offset], []byte{'\n'})
		return nil, hint.With(fmt.Errorf("%s:%d: %w", subject, line, err), advice)
	}
	var features []string
	for key := range export.Records {
		if name, isFeature := strings.CutPrefix(key, FeaturePrefix); isFeature {
			features = append(features, name)
		}
	}
	switch {
	case isNewer(export.Format, features):
		return nil, fault.Newer(subject, export.Format, formatFor(features))
	case err != nil || export.Format < 1 || export.Records == nil || export.Serial >= 1<<63:
		return nil, hint.With(fmt.Errorf("%s is not an exported state", subject), advice)
	case !utf8.Valid(data):
		return nil, hint.With(fmt.Errorf("%s is not in UTF-8", subject), "save it as UTF-8, or export it again with --out")
	}
	snapshot := &Snapshot{Lineage: export.Lineage, Serial: export.Serial, Records: make(map[string][]byte, len(export.Records))}
	for key, record := range export.Records {
		var compact bytes.Buffer
		if err := json.Compact(&compact, record); err != nil {
			return nil, err
		}
		snapshot.Records[key] = compact.Bytes()
	}
	return snapshot, nil
}
