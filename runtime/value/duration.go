package value

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
)

// ParseDuration reads a duration as scripts write it: a number of seconds, or text such as "90s" or "1h30m".
func ParseDuration(v Value) (time.Duration, error) {
	seconds := math.NaN()
	switch text := strings.TrimSpace(v.AsString()); v.Kind() {
	case KindInt, KindFloat:
		seconds = v.AsFloat()
	case KindString:
		if duration, err := time.ParseDuration(text); err == nil && duration >= 0 {
			return duration, nil
		}
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			seconds = number
		}
	}
	if seconds >= 0 && seconds < float64(math.MaxInt64/time.Second) {
		return time.Duration(math.Ceil(seconds * float64(time.Second))), nil
	}
	return 0, comm.WithHint(fmt.Errorf("%s is not a duration", v), `write a number of seconds, or text such as "90s", "5m" or "1h30m"`)
}
