package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/starprov/starprov/runtime"
)

// JSON writes document on one line, with < > & as they are.
func JSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func marshal(document any) ([]byte, error) {
	var text bytes.Buffer
	err := JSON(&text, document)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// orEmpty makes a list that JSON writes as [] instead of null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func convert[From, To any](list []From, each func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = each(item)
	}
	return converted
}

type changeJSON struct {
	Address     string          `json:"address"`
	Action      runtime.Action  `json:"action"`
	Uncertain   bool            `json:"uncertain,omitempty"`
	Reason      string          `json:"reason"`
	Position    string          `json:"position"`
	MovedFrom   string          `json:"moved_from,omitempty"`
	ImportID    string          `json:"import_id,omitempty"`
	CreateFirst bool            `json:"create_before_destroy,omitempty"`
	Attributes  []attributeJSON `json:"attributes,omitempty"`
	Steps       []stepJSON      `json:"steps,omitempty"`
	Drift       bool            `json:"drift,omitempty"`
	Removals    []removalJSON   `json:"removals,omitempty"`
	Type        string          `json:"type,omitempty"`
	Provider    string          `json:"provider,omitempty"`
	wholeValuesJSON
}

type attributeJSON struct {
	Path          string         `json:"path"`
	Before        runtime.Value  `json:"before"`
	After         runtime.Value  `json:"after"`
	Unknown       bool           `json:"unknown,omitempty"`
	Secret        bool           `json:"secret,omitempty"`
	ForcesReplace bool           `json:"forces_replace,omitempty"`
	Outside       bool           `json:"changed_outside,omitempty"`
	Recorded      *runtime.Value `json:"recorded,omitempty"`
	Set           string         `json:"set,omitempty"`
	Text          string         `json:"text,omitempty"`
	TextBefore    string         `json:"text_before,omitempty"`
}

type stepJSON struct {
	Kind          runtime.StepKind `json:"kind"`
	Title         string           `json:"title"`
	Position      string           `json:"position,omitempty"`
	Host          string           `json:"host,omitempty"`
	OnDestroy     bool             `json:"on_destroy,omitempty"`
	Role          runtime.StepRole `json:"role,omitempty"`
	Owed          bool             `json:"owed,omitempty"`
	Options       []string         `json:"options,omitempty"`
	Text          string           `json:"text,omitempty"`
	Changed       bool             `json:"changed,omitempty"`
	Before        string           `json:"text_before,omitempty"`
	OptionsBefore []string         `json:"options_before,omitempty"`
	Removed       bool             `json:"removed,omitempty"`
	Pruned        bool             `json:"pruned,omitempty"`
	Moved         bool             `json:"moved,omitempty"`
	Live          *forecastJSON    `json:"live,omitempty"`
}

func toChangeJSON(c *runtime.Change) changeJSON {
	return changeJSON{
		c.Address, c.Action, c.Uncertain, c.Reason, c.Pos.String(), c.MovedFrom, c.ImportID, c.CreateFirst,
		convert(c.Attributes, toAttributeJSON), convert(c.Steps, toStepJSON), c.Drift, convert(c.Removals, toRemovalJSON),
		c.Type, c.Provider, toWholeValuesJSON(c),
	}
}

func toAttributeJSON(a runtime.AttributeChange) attributeJSON {
	secret := a.Before.HasSecret() || a.After.HasSecret()
	attribute := attributeJSON{Path: a.Path, Before: a.Before, After: a.After, Unknown: !a.After.IsKnown(), Secret: secret, ForcesReplace: a.ForcesReplace}
	if a.Outside {
		attribute.Outside, attribute.Recorded = true, &a.Recorded
	}
	if a.Member != nil {
		attribute.Set = a.Member.Set
	}
	if a.Masked != nil {
		attribute.Text, attribute.TextBefore = a.Masked.After, a.Masked.Before
	}
	return attribute
}

func toStepJSON(s runtime.StepChange) stepJSON {
	return stepJSON{
		s.Kind, s.Title, s.Pos.String(), s.Host, s.OnDestroy, s.Role, s.Owed, s.Options, s.Text,
		s.Changed, s.Before, s.OptionsBefore, s.Removed, s.Pruned, s.Moved, toForecastJSON(s.Live),
	}
}

type leftOutJSON struct {
	Changes int  `json:"changes"`
	AtLeast bool `json:"at_least,omitempty"`
}

// PlanJSON writes a whole plan on one line.
func PlanJSON(w io.Writer, plan *runtime.Plan) error { return streamPlan(w, "", plan) }

// streamPlan writes a plan's fields after those in head. It takes one change at a time, since
// thousands of them may each spell out one large shared value.
func streamPlan(w io.Writer, head string, plan *runtime.Plan) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"format":%d,%s"changes":[`, format, head)
	for i, change := range plan.Changes {
		text, err := marshal(toChangeJSON(change))
		if err != nil {
			return err
		}
		if i > 0 {
			out.WriteByte(',')
		}
		out.Write(text)
	}
	type groupJSON struct {
		Waves [][]string `json:"waves"`
	}
	rest, err := marshal(struct {
		Groups   []groupJSON            `json:"groups"`
		Outputs  []attributeJSON        `json:"outputs"`
		Warnings []Finding              `json:"warnings"`
		Summary  map[runtime.Action]int `json:"summary"`
		FollowUp bool                   `json:"follow_up,omitempty"`
		LeftOut  *leftOutJSON           `json:"left_out,omitempty"`
		Live     bool                   `json:"live,omitempty"`
		Errors   []Finding              `json:"errors,omitempty"`
		Partial  bool                   `json:"partial,omitempty"`
	}{
		convert(plan.Groups, func(g runtime.Group) groupJSON { return groupJSON{g.Waves} }),
		convert(plan.Outputs, toAttributeJSON), orEmpty(Findings(plan.Warnings, nil)),
		countActions(plan.Changes), plan.FollowUp, (*leftOutJSON)(plan.LeftOut), plan.Live, PlanErrors(plan), plan.Partial,
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "],%s\n", rest[1:])
	return out.Flush()
}

type eventHead struct {
	Format int               `json:"format"`
	Event  runtime.EventKind `json:"event"`
	Time   time.Time         `json:"time"`
}

// EventJSON writes an event on one line.
func EventJSON(w io.Writer, e runtime.Event) error {
	if e.Plan != nil {
		head := fmt.Sprintf(`"event":%q,"time":%q,`, e.Kind, e.Time.UTC().Format(time.RFC3339Nano))
		return streamPlan(w, head, e.Plan)
	}
	document := struct {
		eventHead
		Address    string              `json:"address,omitempty"`
		Action     runtime.Action      `json:"action,omitempty"`
		Step       int                 `json:"step,omitempty"`
		Steps      int                 `json:"steps,omitempty"`
		Role       runtime.StepRole    `json:"role,omitempty"`
		Depth      int                 `json:"depth,omitempty"`
		Outcome    runtime.StepOutcome `json:"outcome,omitempty"`
		Text       *string             `json:"text,omitempty"`
		Stderr     bool                `json:"stderr,omitempty"`
		Done       int64               `json:"bytes_done,omitempty"`
		Total      int64               `json:"bytes_total,omitempty"`
		Seconds    float64             `json:"seconds,omitempty"`
		Diagnostic *Finding            `json:"diagnostic,omitempty"`
	}{
		eventHead: eventHead{format, e.Kind, e.Time.UTC()},
		Address:   e.Address, Action: e.Action, Step: e.Step, Steps: e.Steps, Stderr: e.Stderr,
		Role: e.Role, Depth: e.Depth, Outcome: e.Outcome,
		Done: e.Done, Total: e.Total, Seconds: e.Elapsed.Seconds(),
	}
	if e.Text != "" || e.Kind == runtime.OutputLine {
		document.Text = &e.Text
	}
	if e.Diagnostic != nil {
		document.Diagnostic = &Finding{SeverityError, e.Diagnostic}
		if e.Kind == runtime.Warning {
			document.Diagnostic.Severity = SeverityWarning
		}
	}
	return JSON(w, document)
}

// ResultJSON writes the last event of a run. result is nil if nothing was started; errs are those
// that are no task's failure.
func ResultJSON(w io.Writer, result *runtime.Result, ok bool, errs []Finding) error {
	type outcomeJSON struct {
		Address string         `json:"address"`
		Action  runtime.Action `json:"action"`
	}
	type failureJSON struct {
		Address    string   `json:"address"`
		Diagnostic Finding  `json:"diagnostic"`
		Output     []string `json:"output"`
		HeldBack   []string `json:"held_back"`
	}
	type stepsJSON struct {
		Changed   int `json:"changed"`
		Unchanged int `json:"unchanged"`
		Skipped   int `json:"skipped"`
		Failed    int `json:"failed"`
	}
	if result == nil {
		result = &runtime.Result{}
	}
	return JSON(w, struct {
		eventHead
		OK         bool          `json:"ok"`
		Done       []outcomeJSON `json:"done"`
		Failed     []failureJSON `json:"failed"`
		NotStarted []string      `json:"not_started"`
		LeftOver   []changeJSON  `json:"left_over"`
		Outputs    runtime.Value `json:"outputs"`
		Errors     []Finding     `json:"errors"`
		Steps      stepsJSON     `json:"steps"`
	}{
		eventHead{format, "result", time.Now().UTC()}, ok,
		convert(result.Done, func(o runtime.Outcome) outcomeJSON { return outcomeJSON(o) }),
		convert(result.Failed, func(f runtime.Failure) failureJSON {
			return failureJSON{f.Address, Finding{SeverityError, f.Diagnostic}, orEmpty(f.Output), orEmpty(f.HeldBack)}
		}),
		orEmpty(result.NotStarted), convert(result.LeftOver, toChangeJSON), runtime.Map(result.Outputs...), orEmpty(errs),
		stepsJSON(result.Steps),
	})
}
