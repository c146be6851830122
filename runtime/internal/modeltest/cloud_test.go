package modeltest

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// A realBox is a machine in the cloud. A change of its image or base replaces it.
type realBox struct {
	id, token   string
	item        id
	image, size int
	base, links string
	halfMade    bool
	// foreign marks a box that was there to be imported, until state has it.
	foreign bool
}

func number(v runtime.Value) int { return int(v.AsInt().Int64()) }

func (b *realBox) set(arguments runtime.Value) {
	b.item = id(number(arguments.Get("label")))
	b.image, b.size = number(arguments.Get("image")), number(arguments.Get("size"))
	b.base, b.links = arguments.Get("base").AsString(), arguments.Get("links").AsString()
}

func (b *realBox) object() *runtime.Object {
	if b == nil {
		return nil
	}
	return &runtime.Object{Attributes: runtime.Map(
		runtime.Field{Key: "id", Value: runtime.String(b.id)},
		runtime.Field{Key: "ip", Value: runtime.String(b.id)},
		runtime.Field{Key: "zone", Value: runtime.String(zoneOf(b.item))},
		runtime.Field{Key: "label", Value: runtime.Int(int64(b.item))},
		runtime.Field{Key: "image", Value: runtime.Int(int64(b.image))},
		runtime.Field{Key: "size", Value: runtime.Int(int64(b.size))},
		runtime.Field{Key: "base", Value: runtime.String(b.base)},
		runtime.Field{Key: "links", Value: runtime.String(b.links)},
	)}
}

func (b *realBox) refersTo(boxID string) bool {
	return slices.Contains(strings.Fields(b.base+" "+b.links), boxID)
}

func zoneOf(i id) string { return fmt.Sprintf("zone%d", i) }

func isBoxID(name string) bool { return strings.HasPrefix(name, "box") }

// outputOf returns what a data source gives or a task prints, unless that is volatile.
func outputOf(it *item, inputs string) string {
	if it.output == echo {
		return fmt.Sprintf("echo%d-%x", it.id, crc32.ChecksumIEEE([]byte(inputs)))
	}
	return fmt.Sprintf("out%d-%d", it.id, it.result)
}

// cloud is the provider "fake".
type cloud struct{ *process }

var (
	boxAttributes = []string{"id", "ip", "zone", "label", "image", "size", "base", "links"}
	forcingNames  = []string{"image", "base"}
)

func (cloud) Schema(_ context.Context, of runtime.ResourceType) (*runtime.Schema, error) {
	if of.Data {
		return &runtime.Schema{Attributes: []string{"label", "query", "value"}}, nil
	}
	return &runtime.Schema{Attributes: boxAttributes}, nil
}

func (cloud) Validate(context.Context, runtime.ResourceType, runtime.Value) error { return nil }
func (cloud) Close() error                                                        { return nil }

func (c cloud) find(matches func(*realBox) bool) (found *runtime.Object, err error) {
	err = c.act(func() error {
		for _, b := range c.boxes {
			if matches(b) {
				found = b.object()
			}
		}
		return nil
	})
	return found, err
}

func (c cloud) Read(_ context.Context, _ string, prior *runtime.Object) (*runtime.Object, error) {
	return c.find(func(b *realBox) bool { return b.id == prior.Attributes.Get("id").AsString() })
}

func (c cloud) Recover(_ context.Context, _, token string) (*runtime.Object, error) {
	return c.find(func(b *realBox) bool { return b.token == token })
}

func (c cloud) Import(_ context.Context, _, importID string) (*runtime.Object, error) {
	return c.find(func(b *realBox) bool { return b.foreign && b.item == idAt(importID) })
}

// offerImports sees to it that there is a box for each import_id, as the script describes it.
func (w *world) offerImports(l *layout) {
	offered := map[id]*realBox{}
	for _, b := range w.boxes {
		if b.foreign {
			offered[b.item] = b
		}
	}
	for _, it := range l.order {
		if !it.imports {
			continue
		}
		b := offered[it.id]
		if b == nil {
			b = &realBox{id: fmt.Sprintf("box%d-%d", it.id, w.next()), item: it.id, foreign: true}
			w.boxes[b.id] = b
		}
		b.image = it.image
	}
}

func (c cloud) ReadData(_ context.Context, _ string, arguments runtime.Value) (runtime.Value, error) {
	it := c.layout.byID[number(arguments.Get("label"))]
	return runtime.Map(runtime.Field{Key: "value", Value: runtime.String(outputOf(it, arguments.Get("query").AsString()))}), nil
}

func (cloud) Plan(_ context.Context, request runtime.PlanRequest) (*runtime.Proposal, error) {
	proposal := &runtime.Proposal{Changed: request.Prior == nil}
	var fields []runtime.Field
	for _, name := range boxAttributes {
		wanted, isArgument := request.Arguments.Lookup(name)
		switch {
		case request.Prior == nil && !isArgument:
			wanted = runtime.Unknown()
		case request.Prior == nil:
		case !isArgument || slices.Contains(request.IgnoreChanges, name):
			wanted = request.Prior.Attributes.Get(name)
		case !wanted.Equal(request.Prior.Attributes.Get(name)):
			proposal.Changed = true
			if slices.Contains(forcingNames, name) {
				proposal.Replace = append(proposal.Replace, name)
			}
		}
		fields = append(fields, runtime.Field{Key: name, Value: wanted})
	}
	proposal.Attributes = runtime.Map(fields...)
	return proposal, nil
}

func (c cloud) Apply(_ context.Context, request runtime.ApplyRequest) (*runtime.Object, error) {
	left := request.Prior
	err := c.act(func() (err error) {
		var b *realBox
		if request.Prior == nil {
			b, err = c.create(request)
		} else {
			b, err = c.change(request)
		}
		left = b.object()
		return err
	})
	return left, err
}

func (c cloud) create(request runtime.ApplyRequest) (*realBox, error) {
	b := &realBox{token: request.Token}
	b.set(request.Proposal.Attributes)
	if c.command.fails(create, b.item) {
		return nil, c.note(entry{op: create, item: b.item, failed: true})
	}
	b.id = fmt.Sprintf("box%d-%d", b.item, c.next())
	b.halfMade = c.command.fails(halfCreate, b.item)
	c.boxes[b.id] = b
	return b, c.note(entry{op: create, item: b.item, life: b.id, text: b.base, failed: b.halfMade})
}

// change updates or deletes a box.
func (c cloud) change(request runtime.ApplyRequest) (*realBox, error) {
	prior := request.Prior.Attributes
	e := entry{op: update, item: id(number(prior.Get("label"))), life: prior.Get("id").AsString()}
	if request.Proposal == nil {
		e.op = remove
	}
	b := c.boxes[e.life]
	e.hostIsGone = b == nil
	e.failed = e.hostIsGone || c.command.fails(e.op, e.item)
	if e.op == remove {
		for _, other := range c.boxes {
			if other.refersTo(e.life) {
				e.referrers = append(e.referrers, other.id)
			}
		}
	}
	if err := c.note(e); err != nil {
		return b, err
	}
	if e.op == remove {
		delete(c.boxes, e.life)
		return nil, nil
	}
	b.set(request.Proposal.Attributes)
	return b, nil
}
