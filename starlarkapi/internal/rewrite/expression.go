package rewrite

import "go.starlark.net/syntax"

func (r *rewriter) expression(expression syntax.Expr) syntax.Expr {
	if expression == nil {
		return nil
	}
	if !r.enter() {
		return name(None, r.statement)
	}
	defer r.leave()
	switch e := expression.(type) {
	case *syntax.BinaryExpr:
		r.statement = e.OpPos
		if e.Op != syntax.AND && e.Op != syntax.OR {
			return r.operation(Binary(e.Op), e.OpPos, e.X, e.Y)
		}
		e.X, e.Y = r.condition(e.X, e.Op.String()), r.expression(e.Y)
	case *syntax.UnaryExpr:
		if _, isLiteral := e.X.(*syntax.Literal); !isLiteral {
			return r.operation(Unary(e.Op), e.OpPos, e.X)
		}
	case *syntax.DotExpr:
		r.statement = e.Dot
		return r.operation(Attribute, e.Name.NamePos, e.X, text(e.Dot, e.Name.Name))
	case *syntax.IndexExpr:
		r.statement = e.Lbrack
		return r.operation(Index, e.Lbrack, e.X, e.Y)
	case *syntax.SliceExpr:
		return r.operation(Slice, e.Lbrack, e.X, e.Lo, e.Hi, e.Step)
	case *syntax.CallExpr:
		r.call(e)
	case *syntax.CondExpr:
		e.Cond = r.condition(e.Cond, "if")
		e.True = r.expression(e.True)
		e.False = r.expression(e.False)
	case *syntax.Comprehension:
		r.comprehension(e)
	case *syntax.DictEntry:
		if _, isLiteral := e.Key.(*syntax.Literal); !isLiteral {
			e.Key = r.guarded(Key, e.Key)
		}
		e.Value = r.expression(e.Value)
	case *syntax.DictExpr:
		r.each(e.List)
	case *syntax.ListExpr:
		r.each(e.List)
	case *syntax.TupleExpr:
		r.each(e.List)
	case *syntax.LambdaExpr:
		r.parameters(e.Params)
		e.Body = r.expression(e.Body)
	case *syntax.ParenExpr:
		e.X = r.expression(e.X)
	}
	return expression
}

func (r *rewriter) each(list []syntax.Expr) {
	for i := range list {
		list[i] = r.expression(list[i])
	}
}

// operation returns a hidden call, placed at the operator, that starts where its operands do.
func (r *rewriter) operation(function string, operator syntax.Position, operands ...syntax.Expr) syntax.Expr {
	for i, operand := range operands {
		operands[i] = r.expression(operand)
		if operand == nil {
			operands[i] = name(None, operator)
		}
	}
	result := call(function, operator, operands...)
	if start := syntax.Start(operands[0]); start.Line < operator.Line || start.Line == operator.Line && start.Col < operator.Col {
		result.Fn = name(function, start)
	}
	return result
}

// guarded returns a hidden call that checks e, placed at the start of e.
func (r *rewriter) guarded(function string, e syntax.Expr, details ...syntax.Expr) syntax.Expr {
	e = r.expression(e)
	return call(function, syntax.Start(e), append([]syntax.Expr{e}, details...)...)
}

func (r *rewriter) condition(e syntax.Expr, keyword string) syntax.Expr {
	return r.guarded(Condition, e, text(r.statement, keyword))
}

func (r *rewriter) iterated(e, variables syntax.Expr) syntax.Expr {
	return r.guarded(Iterate, e, number(r.statement, len(items(variables))))
}

func (r *rewriter) comprehension(e *syntax.Comprehension) {
	for _, clause := range e.Clauses {
		if !r.enter() { // each clause is compiled inside the one before
			return
		}
		defer r.leave()
		switch c := clause.(type) {
		case *syntax.ForClause:
			c.X, c.Vars = r.iterated(c.X, c.Vars), r.target(c.Vars)
		case *syntax.IfClause:
			c.Cond = r.condition(c.Cond, "if")
		}
	}
	e.Body = r.expression(e.Body)
}

func (r *rewriter) call(e *syntax.CallExpr) {
	r.statement = e.Lparen
	switch function := e.Fn.(type) {
	case *syntax.Ident:
		e.Lparen = function.NamePos
	case *syntax.DotExpr:
		e.Lparen = function.Name.NamePos
	}
	e.Fn = r.expression(e.Fn)
	var site CallSite
	for i, argument := range e.Args {
		if keyword, ok := argument.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
			keyword.Y = r.expression(keyword.Y)
			site.Keywords = append(site.Keywords, keyword.X.(*syntax.Ident))
		} else if star, ok := argument.(*syntax.UnaryExpr); ok && (star.Op == syntax.STAR || star.Op == syntax.STARSTAR) {
			star.X = r.spread(star, e.Fn)
		} else {
			e.Args[i] = r.expression(argument)
			site.Positional = append(site.Positional, syntax.Start(e.Args[i]))
		}
	}
	r.calls[PlaceOf(e.Lparen)] = site
}

// spread tells jinja's ** what it is for, since jinja reads only some of a host's variables.
func (r *rewriter) spread(star *syntax.UnaryExpr, function syntax.Expr) syntax.Expr {
	if called, ok := function.(*syntax.Ident); ok && called.Name == "jinja" && star.Op == syntax.STARSTAR {
		return r.guarded(SpreadFor, star.X, name(called.Name, called.NamePos))
	}
	return r.guarded(Spread, star.X)
}

func call(function string, at syntax.Position, arguments ...syntax.Expr) *syntax.CallExpr {
	return &syntax.CallExpr{Fn: name(function, at), Lparen: at, Args: arguments, Rparen: at}
}

func name(name string, at syntax.Position) *syntax.Ident {
	return &syntax.Ident{Name: name, NamePos: at}
}

func text(at syntax.Position, value string) syntax.Expr {
	return &syntax.Literal{Token: syntax.STRING, TokenPos: at, Value: value}
}

func number(at syntax.Position, value int) syntax.Expr {
	return &syntax.Literal{Token: syntax.INT, TokenPos: at, Value: int64(value)}
}
