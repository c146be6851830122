package plan

import "testing"

func FuzzParseSavedPlan(f *testing.F) {
	f.Add([]byte(`{"starprov_plan":1,"salt":"s","variables":{"a":[1,2.5,null]},"changes":{}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		saved, err := ParseSavedPlan(data)
		if err != nil {
			return
		}
		again, err := saved.Marshal()
		if err == nil {
			_, err = ParseSavedPlan(again)
		}
		if err != nil {
			t.Fatalf("a plan that was read cannot be saved and read again: %v", err)
		}
	})
}
