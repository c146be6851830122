package taskrun

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// command returns a step that prints text, and that equals the others which print the same.
func command(t *testing.T, runner *InProcess, text string, notify ...*steps.Step) *steps.Step {
	t.Helper()
	st := newTask(t, fmt.Sprintf(`{"commands": "0 %s"}`, text)).Steps[0]
	st.Machine, st.Notify = steps.OwnMachine, notify
	st.Fingerprint(runner.Secrets)
	return st
}

func (l log) printed() (lines []string) {
	for _, entry := range l {
		if _, text, isOutput := strings.Cut(entry, " output "); isOutput {
			lines = append(lines, text)
		}
	}
	return lines
}

// TestNotifiedStepsRunOnceInTheOrderOfEveryList draws lists that agree with one hidden order.
func TestNotifiedStepsRunOnceInTheOrderOfEveryList(t *testing.T) {
	runner := newRunner(t)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		hidden := random.Perm(6)
		var task Task
		var lists [][]string
		wanted := map[string]bool{}
		for range 4 {
			own := command(t, runner, "own")
			own.ReadOnly = random.IntN(3) == 0
			var list []string
			for _, n := range hidden {
				if name := fmt.Sprint("n", n); random.IntN(3) == 0 {
					list = append(list, name)
					own.Notify = append(own.Notify, command(t, runner, name))
					wanted[name] = wanted[name] || !own.ReadOnly
				}
			}
			task.Steps = append(task.Steps, own)
			lists = append(lists, list)
		}
		var events log
		result, err := runner.Run(t.Context(), task, &events)
		ran := events.printed()[len(task.Steps):]
		if err != nil || len(result.Debts.Reactions) > 0 {
			t.Fatalf("seed %d: %v, and %v is owed", seed, err, result.Debts)
		}
		for name, isWanted := range wanted {
			if count := strings.Count(strings.Join(ran, " "), name); count > 1 || (count == 1) != isWanted {
				t.Errorf("seed %d: %v ran, for %v", seed, ran, wanted)
			}
		}
		for _, list := range lists {
			list = slices.DeleteFunc(list, func(name string) bool { return !wanted[name] })
			if !slices.IsSortedFunc(list, func(a, b string) int { return slices.Index(ran, a) - slices.Index(ran, b) }) {
				t.Errorf("seed %d: %v ran, against the list %v", seed, ran, list)
			}
		}
	}
}

func TestStepsThatNotifyEachOtherComeToAnEnd(t *testing.T) {
	runner := newRunner(t)
	first := command(t, runner, "a", command(t, runner, "b", command(t, runner, "a")))
	_, err := runner.Run(t.Context(), Task{Steps: []*steps.Step{command(t, runner, "own", first)}}, &log{})
	if err == nil || !strings.Contains(err.Error(), "notified again after each of its 10 runs") {
		t.Errorf("got %v", err)
	}
}

type journalFunc func(Debts) error

func (f journalFunc) Owe(_ context.Context, debts Debts) error { return f(debts) }

func TestNoStepStartsUnlessItsDebtIsDurable(t *testing.T) {
	runner := newRunner(t)
	task := Task{
		Steps:   []*steps.Step{command(t, runner, "plain"), command(t, runner, "notifies", command(t, runner, "restart"))},
		Journal: journalFunc(func(Debts) error { return errors.New("the disk is full") }),
	}
	var events log
	result, err := runner.Run(t.Context(), task, &events)
	if err == nil || !slices.Equal(events.printed(), []string{"plain"}) || len(result.Debts.Reactions) > 0 {
		t.Errorf("%v, after %v, and %v is owed", err, events.printed(), result.Debts)
	}
}

type refusing struct{ dials *int }

func (r refusing) Dial(context.Context, func(string)) (comm.Conn, error) {
	*r.dials++
	return nil, errors.New("no route to host")
}

func TestRescueAndAlwaysDoNotWaitAgainForAMachine(t *testing.T) {
	runner, dials := newRunner(t), 0
	runner.Pool = connect.NewPool(t.TempDir(), record.NewTable(), map[string]provider.Communicator{
		"shell": func(value.Value) (comm.Dialer, error) { return refusing{&dials}, nil },
	})
	t.Cleanup(runner.Pool.Close)
	list := []*steps.Step{command(t, runner, "any")}
	_, err := runner.Run(t.Context(), Task{Steps: list, Rescue: list, Always: list}, &log{})
	if err == nil || strings.Count(err.Error(), "no route to host") != 3 || dials != 1 {
		t.Errorf("%v, after %d dials", err, dials)
	}
}

func TestADebtPassesToWhatStandsForItsStep(t *testing.T) {
	stored := &steps.Step{}
	named := []Reaction{
		{Key: "reload", Heading: "reload", By: "file a"},
		{Key: "check", Heading: "(secret)", By: "file a"},
		{Key: "tell", Heading: "(secret)", By: "file b"},
		{Key: "inner", Heading: "inner", By: "file c", Nested: true},
	}
	for want, old := range map[string]Reaction{
		"reload":       {Key: "reload", Heading: "renamed", By: "file z"},
		"tell":         {Key: "edited", Heading: "(secret)", By: "file b"},
		"reload check": {Key: "edited", Heading: "relaod", By: "file a"},
		"check tell":   {Key: "edited", Heading: "(secret)", By: "file z"},
		"inner":        {Key: "edited", Heading: "iner", By: "file c", Nested: true, Step: stored},
		"kept":         {Key: "kept", Heading: "(secret)", By: "file a", Nested: true, Step: stored},
		"":             {Key: "gone", Heading: "gone", By: "file z"},
	} {
		due, lost := Resolve([]Reaction{old}, named)
		var keys []string
		for _, reaction := range due {
			keys = append(keys, reaction.Key)
		}
		if got := strings.Join(keys, " "); got != want || (len(lost) == 1) != (want == "") {
			t.Errorf("%+v passed to %q, want %q; lost: %v", old, got, want, lost)
		}
	}
}
