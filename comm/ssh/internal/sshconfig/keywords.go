package sshconfig

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// keywords lists the settings that are obeyed, each with the check of its first argument, if any.
// A test holds it against all that ssh knows, so that none that forbids something is missing.
var keywords = map[string]func(value string) error{
	// Where to connect, and whether.
	"addressfamily":               oneOf("any", "inet", "inet6"),
	"bindaddress":                 nil,
	"bindinterface":               nil,
	"canonicaldomains":            nil,
	"canonicalizefallbacklocal":   isFlag,
	"canonicalizehostname":        oneOf("yes", "true", "no", "false", "always"),
	"canonicalizemaxdots":         between(0, 255),
	"canonicalizepermittedcnames": nil,
	"hostname":                    nil,
	"port":                        between(1, 65535),
	"proxycommand":                nil,
	"proxyjump":                   nil,
	"proxyusefdpass":              isFlag,
	"refuseconnection":            nil,
	"sessiontype":                 oneOf("none", "subsystem", "default"),
	"tag":                         nil,

	// Logging in.
	"certificatefile":              nil,
	"forwardagent":                 nil,
	"identitiesonly":               isFlag,
	"identityagent":                nil,
	"identityfile":                 nil,
	"kbdinteractiveauthentication": isFlag,
	"numberofpasswordprompts":      between(0, math.MaxInt32),
	"passwordauthentication":       isFlag,
	"preferredauthentications":     nil,
	"pubkeyauthentication":         oneOf("yes", "true", "no", "false", "unbound", "host-bound"),
	"user":                         nil,

	// Host keys.
	"checkhostip":           isFlag,
	"globalknownhostsfile":  nil,
	"hostkeyalias":          nil,
	"knownhostscommand":     nil,
	"revokedhostkeys":       nil,
	"stricthostkeychecking": oneOf("yes", "true", "no", "false", "off", "ask", "accept-new"),
	"userknownhostsfile":    nil,

	// Algorithms.
	"casignaturealgorithms":    nil,
	"ciphers":                  nil,
	"hostkeyalgorithms":        nil,
	"kexalgorithms":            nil,
	"macs":                     nil,
	"pubkeyacceptedalgorithms": nil,
	"rekeylimit":               isSize,
	"requiredrsasize":          between(0, math.MaxInt32),

	// Time.
	"connecttimeout":      isDuration,
	"serveralivecountmax": between(0, 1<<30),
	"serveraliveinterval": isDuration,
}

// formerNames holds the old spellings that ssh still takes.
var formerNames = map[string]string{
	"challengeresponseauthentication": "kbdinteractiveauthentication",
	"dsaauthentication":               "pubkeyauthentication",
	"identityfile2":                   "identityfile",
	"pubkeyacceptedkeytypes":          "pubkeyacceptedalgorithms",
	"skeyauthentication":              "kbdinteractiveauthentication",
	"tisauthentication":               "kbdinteractiveauthentication",
}

var isFlag = oneOf("yes", "no", "true", "false")

func oneOf(choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, strings.ToLower(value)) {
			return fmt.Errorf("one of %s", strings.Join(choices, ", "))
		}
		return nil
	}
}

func between(low, high int) func(string) error {
	return func(value string) error {
		if n, err := strconv.Atoi(value); err != nil || n < low || n > high {
			return fmt.Errorf("a number from %d to %d", low, high)
		}
		return nil
	}
}

func isDuration(value string) error {
	if _, ok := parseDuration(value); !ok {
		return errors.New("a time such as 30 or 1m30s")
	}
	return nil
}

func isSize(value string) error {
	if _, ok := parseSize(value); !ok {
		return errors.New("a size such as 512M, or default")
	}
	return nil
}

// A quantity is a number and an optional unit.
var quantity = regexp.MustCompile(`^([0-9]*\.?[0-9]+)([a-z]?)`)

var (
	secondsIn = map[string]float64{"": 1, "s": 1, "m": 60, "h": 60 * 60, "d": 24 * 60 * 60, "w": 7 * 24 * 60 * 60}
	bytesIn   = map[string]float64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40, "p": 1 << 50, "e": 1 << 60}
)

// sumOf adds up quantities such as 1h30m.
func sumOf(text string, units map[string]float64) (sum float64, ok bool) {
	for text = strings.ToLower(text); text != ""; {
		match := quantity.FindStringSubmatch(text)
		if match == nil || units[match[2]] == 0 {
			return 0, false
		}
		number, _ := strconv.ParseFloat(match[1], 64) // too large a one is infinite, which callers refuse
		sum += number * units[match[2]]
		text = text[len(match[0]):]
	}
	return sum, true
}

func parseDuration(value string) (time.Duration, bool) {
	if value == "none" {
		return 0, true
	}
	seconds, ok := sumOf(value, secondsIn)
	return time.Duration(seconds * float64(time.Second)), ok && seconds <= math.MaxInt32
}

func parseSize(value string) (uint64, bool) {
	if value == "default" {
		return 0, true
	}
	size, ok := sumOf(value, bytesIn)
	return uint64(size), ok && size <= math.MaxInt64
}
