package runtime

import "github.com/starprov/starprov/runtime/diag"

// Pos is a place in a file. See [diag.Pos].
type Pos = diag.Pos

// Diagnostic is an error or a warning, for a script's author. See [diag.Diagnostic].
type Diagnostic = diag.Diagnostic

// Note is a remark on another place than its Diagnostic's own. See [diag.Note].
type Note = diag.Note

// Diagnostics returns the diagnostics that err is made of. See [diag.Diagnostics].
func Diagnostics(err error) []*Diagnostic { return diag.Diagnostics(err) }

// DidYouMean returns the hint "did you mean X?" for the candidate nearest to a misspelt name, or "" if none
// is near. See [diag.DidYouMean].
func DidYouMean(name string, candidates []string) string { return diag.DidYouMean(name, candidates) }
