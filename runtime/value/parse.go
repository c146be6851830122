package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"unicode/utf8"
)

// UnmarshalJSON reads plain JSON, keeping the order of keys and every digit of an integer.
func (v *Value) UnmarshalJSON(text []byte) error {
	if !json.Valid(text) { // this also bounds the depth
		return errors.New("not valid JSON")
	}
	reader := jsonReader{rest: text}
	*v = reader.value()
	return reader.err
}

// jsonReader reads JSON that is known to be valid. json.Decoder's tokens cost five times as much,
// and a plan reads every record.
type jsonReader struct {
	rest []byte
	err  error
}

// next returns the first byte of the next value, or a closing bracket.
func (r *jsonReader) next() byte {
	r.rest = bytes.TrimLeft(r.rest, " \t\r\n,:")
	return r.rest[0]
}

func (r *jsonReader) take(length int) []byte {
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}

func (r *jsonReader) value() Value {
	switch r.next() {
	case '"':
		return String(r.text())
	case '[':
		return r.container(KindList)
	case '{':
		return r.container(KindMap)
	}
	end := bytes.IndexAny(r.rest, " \t\r\n,]}")
	if end < 0 {
		end = len(r.rest)
	}
	switch word := string(r.take(end)); word {
	case "null":
		return Value{}
	case "true", "false":
		return Bool(word == "true")
	default:
		return r.number(word)
	}
}

func (r *jsonReader) number(digits string) Value {
	if integer, ok := new(big.Int).SetString(digits, 10); ok {
		return BigInt(integer)
	}
	f, err := strconv.ParseFloat(digits, 64)
	r.err = errors.Join(r.err, err)
	return Float(f)
}

func (r *jsonReader) text() string {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.take(end + 1)
	if !escaped && utf8.Valid(quoted) {
		return string(quoted[1:end])
	}
	var text string
	r.err = errors.Join(r.err, json.Unmarshal(quoted, &text))
	return text
}

func (r *jsonReader) container(kind Kind) Value {
	var keys []string
	var items []Value
	for r.take(1); r.next() != ']' && r.next() != '}'; {
		if kind == KindMap {
			keys = append(keys, r.text())
		}
		items = append(items, r.value())
	}
	r.take(1)
	return container(kind, keys, items)
}
