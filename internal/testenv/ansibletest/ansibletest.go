// Package ansibletest runs the real Ansible, which .ci/setup.d/ansible.sh installs, as an oracle.
package ansibletest

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

// Bin returns the folder of Ansible's programs and of its Python, or skips the test.
func Bin(t testing.TB) string {
	t.Helper()
	return need.Tool(t, "ansible/bin")
}

// Ask has one run of a Python script answer all the questions, since Ansible is slow to start.
// Each question and answer is a line of JSON. settings are added to an otherwise bare environment.
func Ask[Answer, Question any](t testing.TB, script string, questions []Question, settings ...string) []Answer {
	t.Helper()
	var input, log bytes.Buffer
	for _, question := range questions {
		if err := json.NewEncoder(&input).Encode(question); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.CommandContext(t.Context(), filepath.Join(Bin(t), "python"), script)
	command.Env = append([]string{"HOME=" + t.TempDir(), "LC_ALL=C.UTF-8", "ANSIBLE_DEPRECATION_WARNINGS=0"}, settings...)
	command.Stdin, command.Stderr = &input, &log
	output, err := command.Output()
	if err != nil {
		t.Fatalf("Ansible failed: %v\n%s", err, &log)
	}
	answers, decoder := make([]Answer, len(questions)), json.NewDecoder(bytes.NewReader(output))
	for i := range answers {
		if err := decoder.Decode(&answers[i]); err != nil {
			t.Fatalf("answer %d: %v\n%s", i, err, &log)
		}
	}
	return answers
}
