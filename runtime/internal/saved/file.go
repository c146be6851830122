package saved

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
)

// PlanAgain is the hint for a file that cannot be used.
const PlanAgain = "make one with `starprov plan --out FILE`"

// Damaged returns the error for a file that is not as starprov writes them.
func Damaged() error { return &diag.Diagnostic{Summary: "this saved plan is damaged", Hint: PlanAgain} }

// Marshal returns b's file. The shown plan comes last, on one line: indented, it would be several times as large.
func (b Binding) Marshal() ([]byte, error) {
	shown := b.Shown
	if shown != nil {
		b.Checksum = b.sum()
	}
	b.Shown = nil
	data, err := json.MarshalIndent(b, "", "  ")
	if err != nil || shown == nil {
		return data, err
	}
	return slices.Concat(bytes.TrimSuffix(data, []byte("\n}")), []byte(",\n  \"shown\": "), shown, []byte("\n}")), nil
}

// IsEdited reports whether b was read from a file that has been changed since it was written.
func (b Binding) IsEdited() bool {
	return (b.Shown != nil || b.Checksum != "") && b.Checksum != b.sum()
}

// sum is taken of the data and not of the file, whose line ends may change on the way.
func (b Binding) sum() string {
	b.Checksum = ""
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(b) // it is all plain data
	return hex.EncodeToString(hash.Sum(nil))
}
