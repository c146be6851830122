package syntax

// frame notes the names that one Body mentions, leaving out the bodies inside it.
type frame struct {
	body *Body
	// outer is the frame whose variables this one sees, and previous the one that parsing goes back to.
	outer, previous *frame
	mentioned       map[string]bool
	// conditions is the number of ifs that parsing is inside.
	conditions int
}

func (p *parser) enter(outer *frame) {
	p.frame = &frame{body: &Body{}, outer: outer, previous: p.frame, mentioned: map[string]bool{}}
	p.frames = append(p.frames, p.frame)
}

func (p *parser) leave(statements []Statement) *Body {
	body := p.frame.body
	body.Statements = statements
	p.frame = p.frame.previous
	return body
}

func (p *parser) noteRead(name string) {
	p.frame.mentioned[name] = true
	p.reads[name]++
}

func (p *parser) noteAssigned(name string) {
	f := p.frame
	if !f.mentioned[name] && f.conditions == 0 {
		if f.body.Hidden == nil {
			f.body.Hidden = map[string]bool{}
		}
		f.body.Hidden[name] = true
	}
	f.mentioned[name], p.template.Assigned[name] = true, true
}

func (p *parser) noteTarget(target Expr) {
	switch target := target.(type) {
	case *Name:
		p.noteAssigned(target.Name)
	case *List:
		for _, item := range target.Items {
			p.noteTarget(item)
		}
	}
}

// findHidden keeps hidden only what no frame further out mentions, which is known at the end.
func (p *parser) findHidden() {
	for _, f := range p.frames {
		for name := range f.body.Hidden {
			for outer := f.outer; outer != nil; outer = outer.outer {
				if outer.mentioned[name] {
					delete(f.body.Hidden, name)
				}
			}
		}
	}
}
