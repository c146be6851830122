package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

const (
	// frameRows leaves most of a tall terminal to what has scrolled.
	frameRows   = 30
	pendingRows = 3
	barWidth    = 10
	stepsLabel  = "; steps: "
)

// frame lays out the live view.
type frame struct {
	tracker  *tracker
	palette  terminal.Palette
	waitsFor func(address string) []string
	// slots is how much work may run at once.
	slots int
}

// lines gives the frame in at most so many columns and rows.
func (f *frame) lines(now time.Time, columns, rows int) []string {
	if len(f.tracker.stageOf) == 0 || rows < 1 {
		return nil
	}
	totals := fmt.Sprintf("%s (%s)", f.tracker.totals(), clock(f.tracker.began, now))
	if withBar := bar(int64(f.tracker.ended()), int64(len(f.tracker.stageOf))) + " " + totals; len(withBar) <= columns {
		totals = withBar
	}
	if steps := render.StepTally(f.tracker.steps); steps != "" && len(totals+stepsLabel+steps) <= columns {
		totals += stepsLabel + steps
	}
	lines := []string{f.palette.Paint(terminal.Bold, terminal.Fit(totals, columns))}
	rows = min(rows, frameRows) - 1

	var running, waiting []*work
	for _, w := range f.tracker.oldestFirst() {
		if w.waitingFor == "" {
			running = append(running, w)
		} else {
			waiting = append(waiting, w)
		}
	}
	waitRows := max(rows/3, rows-2*len(running))
	waits := waitLines(waiting, now, columns, waitRows)
	waits = append(waits, f.notStarted(len(running), columns, min(waitRows-len(waits), pendingRows))...)
	lines = append(lines, f.running(running, now, columns, rows-len(waits))...)
	for _, wait := range waits {
		lines = append(lines, f.palette.Paint(terminal.Yellow, terminal.Fit(wait, columns)))
	}
	return lines
}

// running gives two lines to each piece of work if there is room, and else one to as many as fit.
func (f *frame) running(running []*work, now time.Time, columns, rows int) []string {
	if rows < 1 {
		return nil
	}
	shown, roomy := running, 2*len(running) <= rows
	if len(shown) > rows {
		shown = shown[:rows-1]
	}
	nameColumns := 0
	for _, w := range shown {
		nameColumns = min(max(nameColumns, terminal.Width(nameOf(w.address, columns))), columns*2/5)
	}
	var lines []string
	for _, w := range shown {
		text := terminal.FitEnd(nameOf(w.address, columns), nameColumns) + fmt.Sprintf(" %5s ", clock(w.since, now))
		if w.role != "" {
			text += string(w.role) + " "
		}
		if w.steps > 0 {
			text += fmt.Sprintf("%d/%d ", w.step, w.steps)
		}
		doing := terminal.Escape(strings.TrimPrefix(w.doing, string(runtime.RemoteExec)+" "))
		latest := latestOf(w)
		switch {
		case latest == "":
			lines = append(lines, terminal.Fit(text+doing, columns))
		case roomy:
			lines = append(lines, terminal.Fit(text+doing, columns), f.palette.Paint(terminal.Faint, terminal.Fit("    "+latest, columns)))
		default:
			lines = append(lines, terminal.Fit(text+terminal.Fit(doing, (columns-terminal.Width(text))*2/5)+" "+latest, columns))
		}
	}
	if hidden := len(running) - len(shown); hidden > 0 {
		lines = append(lines, terminal.Fit(fmt.Sprintf("... and %d more running", hidden), columns))
	}
	return lines
}

// wideColumns is the width from which there is room for resources' types.
const wideColumns = 120

// nameOf gives an address as a frame of so many columns shows it.
func nameOf(address string, columns int) string {
	local := strings.LastIndexByte(address, '/') + 1
	if _, name, typed := strings.Cut(strings.TrimPrefix(address[local:], "data."), "."); typed && columns < wideColumns {
		address = address[:local] + name
	}
	return terminal.Escape(address)
}

func latestOf(w *work) string {
	switch {
	case w.total > 0:
		return bar(w.done, w.total) + " " + transferText(w.done, w.total)
	case w.lastLine != "":
		return "| " + terminal.Sanitize(w.lastLine)
	}
	return ""
}

func transferText(done, total int64) string {
	return fmt.Sprintf("%d%% of %s", 100*min(done, total)/total, humanize.IBytes(uint64(total)))
}

func bar(done, total int64) string {
	filled := int(barWidth * min(done, total) / total)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", barWidth-filled) + "]"
}

// waitLines says, in at most so many lines, what work is waiting for. Like reasons share a line.
func waitLines(waiting []*work, now time.Time, columns, rows int) []string {
	groups := render.GroupByText(waiting, func(w *work) string { return w.waitingFor })
	slices.SortStableFunc(groups, func(a, b []*work) int { return cmp.Compare(len(b), len(a)) })
	var lines []string
	for _, alike := range groups[:min(len(groups), rows)] {
		first := alike[0]
		head := andMore(first.address, len(alike)-1, columns) + " " + clock(first.since, now) + " "
		// A reason ends with its cause, so its start is what gives way.
		reason := terminal.FitEnd(terminal.Escape(waitingText(first.waitingFor)), columns-terminal.Width(head))
		lines = append(lines, head+strings.TrimRight(reason, " "))
	}
	return lines
}

// notStarted names what the first few pieces of pending work wait for.
func (f *frame) notStarted(running, columns, rows int) []string {
	var lines []string
	for _, change := range f.tracker.planned {
		if rows <= 0 {
			break
		}
		if f.tracker.stageOf[change.Address] != pending || change.Action == runtime.Delete || change.Action == runtime.Forget {
			continue
		}
		rows--
		unfinished := slices.DeleteFunc(slices.Clone(f.waitsFor(change.Address)), func(address string) bool {
			stage, planned := f.tracker.stageOf[address]
			return !planned || stage > active
		})
		if len(unfinished) > 0 {
			lines = append(lines, andMore(change.Address, 0, columns)+" waits for "+andMore(unfinished[0], len(unfinished)-1, columns))
		} else if running >= f.slots {
			lines = append(lines, fmt.Sprintf("%s waits for a free slot (--parallelism %d)", andMore(change.Address, 0, columns), f.slots))
		}
	}
	return lines
}

// andMore gives an address, for a frame of so many columns, and the number of others like it.
func andMore(address string, others, columns int) string {
	text := strings.TrimRight(terminal.FitEnd(nameOf(address, columns), columns*2/5), " ")
	if others > 0 {
		text += fmt.Sprintf(" +%d", others)
	}
	return text
}
