package render

import (
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// options adds a step's options. With compare, it marks those that differ from its last run.
func (l *layout) options(step runtime.StepChange, compare bool) {
	for _, option := range step.OptionsBefore {
		if !compare || slices.Contains(step.Options, option) {
			continue
		}
		if _, isText := longText(step.Options, optionName(option)); !isText || !hasLongText(option) {
			l.option('-', option)
		}
	}
	for _, option := range step.Options {
		name := optionName(option)
		if !compare || slices.Contains(step.OptionsBefore, option) {
			l.option(' ', option)
		} else if before, wasText := longText(step.OptionsBefore, name); wasText && hasLongText(option) {
			after, _ := optionText(option)
			l.add(2, '~', name+":")
			l.changedDocument(before, after)
		} else {
			l.option('+', option)
		}
	}
}

func (l *layout) option(mark byte, option string) {
	if len(option) < longBlock {
		l.add(2, mark, option)
		return
	}
	name := optionName(option)
	l.add(2, mark, name+":")
	l.addBlock(l.blockOf(blockKey{spelledOption, "", option}, func() *block {
		text, isText := optionText(option)
		if !isText {
			text = strings.TrimPrefix(option, name+" = ")
		}
		return newBlock(quote(' ', text))
	}))
}

func optionName(option string) string {
	name, _, _ := strings.Cut(option, " = ")
	return name
}

// optionText returns the string that an option is set to, if it is one.
func optionText(option string) (string, bool) {
	_, quoted, _ := strings.Cut(option, " = ")
	text, err := strconv.Unquote(quoted)
	return text, err == nil
}

func hasLongText(option string) bool {
	if len(option) <= shortValue {
		return false
	}
	_, isText := optionText(option)
	return isText
}

// longText returns the string of the option of that name, if it is too long to compare by eye.
func longText(options []string, name string) (string, bool) {
	at := slices.IndexFunc(options, func(option string) bool { return optionName(option) == name && hasLongText(option) })
	if at < 0 {
		return "", false
	}
	return optionText(options[at])
}
