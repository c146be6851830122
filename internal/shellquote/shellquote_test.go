package shellquote

import (
	"os/exec"
	"testing"
)

func TestEachQuotingGivesOneWord(t *testing.T) {
	words := []string{"", "a b", "it's", `"$HOME"`, "`id`", "a\nb", "*", "~", "a=b", "#", "é", `\`, "a;b", "{a,b}", "-n"}
	want := ""
	command := `printf '%s\0'`
	for _, word := range words {
		command += " " + Word(word) + " " + WordIfNeeded(word)
		want += word + "\x00" + word + "\x00"
	}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", command).Output()
	if string(got) != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
