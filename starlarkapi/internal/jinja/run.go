package jinja

import (
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

const (
	// maxCalls bounds the nesting of macros, includes, blocks and recursive loops.
	maxCalls = 100
	// maxDepth bounds the nesting of all that is being evaluated, chains of operators included.
	maxDepth = 5000
	// maxNesting bounds the nesting of data.
	maxNesting = 200
	maxIntBits = 1 << 16

	stepsPerCharge = 512
	bytesPerStep   = 16
)

// run is the state of one rendering.
type run struct {
	environment Environment
	options     syntax.Options
	position
	steps int // not yet charged

	ofVariables, ofCalls owner
	variables            *variables
	modules              map[*File]*page // those imported without context
	patterns             map[patternKey]*pyre.Pattern
}

// position is where a run is. A failure leaves it at the fault.
type position struct {
	place   Place
	callers []Place
	depth   int
	nesting int // of the data that is being walked
}

func newRun(file *File, environment Environment) *run {
	r := &run{environment: environment, modules: map[*File]*page{}, patterns: map[patternKey]*pyre.Pattern{}}
	r.place = Place{file.name, 1}
	r.ofVariables.run, r.ofCalls.run = r, r
	r.variables = &variables{lookup: environment.Lookup, known: map[string]value{}}
	return r
}

// finish is deferred by the exported functions.
func (r *run) finish(err *error) {
	switch thrown := recover().(type) {
	case nil:
		if limit := r.environment.Meter.Charge(r.steps); limit != nil {
			*err = r.placed(&Error{Message: limit.Error(), Cause: limit})
		}
	case *Error:
		*err = r.placed(thrown)
	default:
		panic(thrown)
	}
}

func (r *run) placed(err *Error) *Error {
	if err.File == "" {
		err.Place = r.place
	}
	if err.Callers == nil {
		err.Callers = slices.Clone(r.callers)
		slices.Reverse(err.Callers)
	}
	return err
}

// attempt returns the error that ends part, if one does, and lets the run go on.
func (r *run) attempt(part func()) (fault *Error) {
	before := r.position
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case *Error:
			fault = r.placed(thrown)
			r.position = before
		default:
			panic(thrown)
		}
	}()
	part()
	return nil
}

// orUndefined gives an undefined value if compute needs one, as Ansible's filters, tests and calls do.
func (r *run) orUndefined(compute func() value) (result value) {
	fault := r.attempt(func() { result = compute() })
	switch {
	case fault == nil:
		return result
	case !fault.Undefined:
		panic(fault)
	}
	return &undefined{reason: *fault}
}

// within runs a macro, a block or a template of that file.
func (r *run) within(file string, body func()) {
	before := r.position
	if len(r.callers) >= maxCalls {
		fail("macros and templates call each other more than %d deep, which is the limit", maxCalls)
	}
	r.callers, r.place = append(r.callers, r.place), Place{file, 1}
	body()
	r.position = before
}

// enter notes that a statement or an expression begins. It returns what leave needs.
func (r *run) enter(line int) (outerLine int) {
	outerLine, r.place.Line = r.place.Line, line
	r.depth++
	if r.depth > maxDepth {
		fail("operators and blocks are nested or chained more than %d deep, which is the limit", maxDepth)
	}
	r.charge(2)
	return outerLine
}

func (r *run) leave(outerLine int) {
	r.place.Line = outerLine
	r.depth--
}

// descend notes that the inside of a list or dict is walked, until ascend.
func (r *run) descend() {
	r.nesting++
	if r.nesting > maxNesting {
		fail("this value is nested more than %d deep, which is the limit, or contains itself", maxNesting)
	}
	r.charge(4)
}

func (r *run) ascend() { r.nesting-- }

func (r *run) charge(steps int) {
	r.steps += steps
	if r.steps >= stepsPerCharge {
		steps, r.steps = r.steps, 0
		check(r.environment.Meter.Charge(steps))
	}
}

// chargeText charges for one pass over text.
func (r *run) chargeText(text string) { r.charge(len(text) / bytesPerStep) }

// reserve comes before a string of size bytes is made.
func (r *run) reserve(size int) { check(r.environment.Meter.Reserve(size)) }

// reserveItems comes before a list of count items is made.
func (r *run) reserveItems(count int) {
	check(r.environment.Meter.ReserveItems(count))
	r.charge(count)
}

// grown returns items with more, within the limit.
func (r *run) grown(items []value, more ...value) []value {
	const between = 1 << 14
	if size := len(items) + len(more); size/between != len(items)/between {
		check(r.environment.Meter.ReserveItems(size))
	}
	r.charge(len(more))
	return append(items, more...)
}
