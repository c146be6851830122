package owned

import (
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// textsOf returns the strings and numbers that an operation is given, as far as they are known.
func textsOf(st *steps.Step, withSecrets bool) []string {
	var texts []string
	var collect func(v value.Value)
	collect = func(v value.Value) {
		switch kind := v.Kind(); {
		case v.IsSecret() && !withSecrets:
		case kind == value.KindString && v.AsString() != "":
			texts = append(texts, v.AsString())
		case kind == value.KindInt:
			texts = append(texts, values.PlainText(v.Reveal()))
		case kind == value.KindList, kind == value.KindMap:
			for item := range v.Items() {
				collect(item)
			}
		}
	}
	for argument := range st.Arguments.Get("arguments").Items() {
		collect(argument)
		if argument.Kind() == value.KindMap && !argument.IsSecret() && st.Standard == "" { // the library's keys are its own
			texts = append(texts, value.Keys(argument)...)
		}
	}
	return texts
}

// holdsWord reports whether word stands in text with no character next to it that continues accepts.
func holdsWord(text, word string, continues func(rune) bool) bool {
	for from := 0; word != ""; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		from += at
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		after, _ := utf8.DecodeRuneInString(text[from+len(word):])
		first, _ := utf8.DecodeRuneInString(word)
		last, _ := utf8.DecodeLastRuneInString(word)
		runsOn := continues(before) && continues(first) || continues(after) && continues(last)
		if !runsOn {
			return true
		}
	}
	return false
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func isInPath(c rune) bool { return isAlphanumeric(c) || strings.ContainsRune("._-/", c) }

// subjectOf returns a key less its first word, which says what kind of thing it is.
func subjectOf(key string) string {
	if _, subject, hasKind := strings.Cut(key, " "); hasKind {
		return subject
	}
	return key
}

// callOf describes the call of an operation that has just made key. Its words are the arguments that stand
// in the key, less those that are only part of another.
func (b *Book) callOf(st *steps.Step, key string) *record.Call {
	call := &record.Call{Operation: st.Operation.Name, Arguments: b.argumentsOf(st)}
	found := slices.DeleteFunc(textsOf(st, false), func(text string) bool { return !holdsWord(subjectOf(key), text, isAlphanumeric) })
	for _, word := range found {
		isPart := slices.ContainsFunc(found, func(other string) bool { return other != word && strings.Contains(other, word) })
		if !isPart && !b.store.Secrets.Masker.HasSecret(word) {
			call.Words = addOnce(call.Words, word)
		}
	}
	return call
}

func (b *Book) argumentsOf(st *steps.Step) string {
	return b.store.Secrets.Digest(st.Folders.PortablePaths(st.Arguments.Get("arguments")))
}

// standsFor reports whether an operation is called for the thing that an earlier call made.
func standsFor(st *steps.Step, call *record.Call) bool {
	if st.Operation.Name != call.Operation {
		return false
	}
	texts := textsOf(st, true)
	return !slices.ContainsFunc(call.Words, func(word string) bool { return !slices.Contains(texts, word) })
}

// isRenamed reports whether an operation may be the one that made a thing, under a new name: it has the
// very same arguments, and the old step is gone.
func (b *Book) isRenamed(st *steps.Step, h *Holding, thing *record.Thing) bool {
	isOld := func(source *Source) bool { return slices.Contains(thing.Steps, source.Step.Digest) }
	hasItsName := func(source *Source) bool {
		return source.Step.Operation != nil && source.Step.Operation.Name == thing.Call.Operation
	}
	sources := b.sourcesOn(h.Machine)
	return st.Standard == "" && b.argumentsOf(st) == thing.Call.Arguments && !slices.ContainsFunc(sources, isOld) && !slices.ContainsFunc(sources, hasItsName)
}

func wordsOf(text string) []string {
	words := strings.Fields(text)
	for i, word := range words {
		words[i] = strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(word, ":"), "./"), "~/")
	}
	return words
}

func stemOf(word string) string { return strings.TrimSuffix(word, path.Ext(word)) }

func firstArgument(st *steps.Step) string {
	for argument := range st.Arguments.Get("arguments").Items() {
		return argument.AsString()
	}
	return ""
}

// unpunctuated returns text's letters and digits, with a space for all that is between them.
func unpunctuated(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(c rune) bool { return !isAlphanumeric(c) }), " ")
}

// isNamedAfter reports whether a file's name is made of an operation's first argument, as zz-vm.swappiness.conf is.
func isNamedAfter(st *steps.Step, key string) bool {
	kind, name, _ := steps.CutPath(key)
	return kind == steps.FileThing && holdsWord(unpunctuated(path.Base(name)), unpunctuated(firstArgument(st)), isAlphanumeric)
}

// spells reports whether an operation's arguments hold every word of a key.
func spells(st *steps.Step, key string) bool {
	texts := textsOf(st, true)
	given := wordsOf(strings.Join(texts, " "))
	first := firstArgument(st)
	_, part, _ := strings.Cut(key, ": ")
	return !slices.ContainsFunc(wordsOf(subjectOf(key)), func(word string) bool {
		isAfterPath := word == part // as the name of an archive is
		isGiven := func(text string) bool {
			return word == text || path.IsAbs(word) && strings.HasSuffix(word, "/"+text) || isAfterPath && word == path.Base(text)
		}
		return !slices.ContainsFunc(given, isGiven) && (first == "" || stemOf(word) != first)
	})
}

// mayDeclare reports whether an operation that has not been heard could declare a key. The built-in library
// makes its keys of its arguments, and a file may be named as the function is.
func mayDeclare(st *steps.Step, key string) bool {
	if st.Standard == "" || !st.Arguments.IsKnown() || isNamedAfter(st, key) {
		return true
	}
	given := strings.ToLower(strings.Join(append(textsOf(st, true), st.Arguments.Get("cwd").AsString()), " "))
	return slices.ContainsFunc(wordsOf(strings.ToLower(subjectOf(key))), func(word string) bool {
		return strings.Contains(given, stemOf(path.Base(word))) || strings.HasSuffix(st.Standard, ":"+path.Base(word))
	})
}
