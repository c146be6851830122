package runtime_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func (w *world) setPassword(text string) {
	w.inputs = []starlarkapi.Input{{Name: "pw", Value: runtime.String(text), Text: true}}
}

const declarePassword = "pw = var(\"pw\", secret = True)\n"

func TestSecretVariableIsNeverStoredOrShown(t *testing.T) {
	const password = "correct-horse"
	w := newWorld(t)
	w.setPassword(password)
	w.write("motd", "the word is "+password)
	script := declarePassword + `
n = null_resource("n", triggers = {"pw": pw, "loud": pw.upper()}, connection = ssh("h", password = pw))
task = n.provision("t", [
    file("motd", source = "motd"),
    remote_exec("login " + base64.encode(pw)),
    remote_exec("bye " + pw, when = "destroy"),
    remote_exec("bye " + base64.encode(pw), when = "destroy"),
    remote_exec("say " + pw),
])
output("said", task.stdout)
output("pw", pw)`
	plan, err := w.tryPlan(script, runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	saved, _ := plan.Save().Marshal()
	w.apply(script)
	shown, _ := json.Marshal(w.events)
	for place, text := range map[string]string{"state": w.stored(), "the events": string(shown), "the saved plan": string(saved)} {
		for _, form := range []string{password, strings.ToUpper(password), base64.StdEncoding.EncodeToString([]byte(password))} {
			if strings.Contains(text, form) {
				t.Errorf("%s holds %s:\n%s", place, form, text)
			}
		}
	}
	if !strings.Contains(string(shown), `"say (secret)"`) {
		t.Errorf("the rest of the output is not shown: %s", shown)
	}
	expect(t, w.apply(declarePassword), "h: bye correct-horse; h: bye Y29ycmVjdC1ob3JzZQ==")
}

func TestRecordedStepsUseAVariablesPresentValueOnlyWhereItStood(t *testing.T) {
	const script = declarePassword + `null_resource("n", connection = ssh("h"), provision = [remote_exec(%s, when = "destroy")])`
	w := newWorld(t)
	w.setPassword("postgres")
	w.apply(fmt.Sprintf(script, `"drop -p" + pw`))
	w.setPassword("rotated")
	expect(t, w.apply(declarePassword), "h: drop -protated")

	w.setPassword("postgres")
	w.apply(fmt.Sprintf(script, `"drop -U postgres -p" + pw`))
	w.setPassword("rotated")
	_, err := w.tryPlan(declarePassword, runtime.Options{})
	expectError(t, err, "an earlier value of the secret variable pw")
	w.inputs = nil
	_, err = w.tryPlan("", runtime.Options{})
	expectError(t, err, "STARPROV_VAR_pw")
}

func TestChangedSecretRunsItsTaskAgain(t *testing.T) {
	const script = declarePassword + `instance("i", ssh("h", password = pw)).provision("a", [remote_exec("a")])
instance("j", ssh("h")).provision("b", [file("b", content = pw)])`
	w := newWorld(t)
	w.setPassword("first one")
	w.apply(script)
	w.setPassword("second one")
	expect(t, w.apply(script), "h: b=second one")
}
