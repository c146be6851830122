package modeltest

// checkOnce is promise 7: the success of a once task lasts for its resource's life.
func (o *outcome) checkOnce() {
	type taskInLife struct {
		life string
		task id
	}
	ran, undoing := map[taskInLife]bool{}, map[string]bool{}
	for _, e := range o.journal {
		if e.op == undo {
			undoing[e.life] = true
		}
		if e.op != run {
			continue
		}
		if ran[taskInLife{e.life, e.item}] {
			o.fail("once/twice in one apply", "t%d ran twice on %s", e.item, e.life)
		}
		ran[taskInLife{e.life, e.item}] = true
		l := o.before.find(e.life)
		if l == nil || !l.tasks[e.item].retired || o.layout.byID[e.item].policy != "once" || undoing[e.life] {
			continue
		}
		if o.forced().has(e.item) {
			o.saw("checked: a forced rerun of a once task")
		} else {
			o.fail("once/again", "t%d had succeeded on %s, and ran again", e.item, e.life)
		}
	}
}
