package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
)

// addSelectionFlags adds the flags that say what is planned.
func addSelectionFlags(flags *pflag.FlagSet, options *runtime.Options) {
	flags.StringArrayVar(&options.Targets, "target", nil, "only `ADDRESS`, a glob, and what it waits for")
	flags.StringArrayVar(&options.Excludes, "exclude", nil, "leave out `ADDRESS`, a glob, and what waits for it")
	if !options.Destroy {
		flags.StringArrayVar(&options.Replace, "replace", nil, "replace the resource, or run the task, at `ADDRESS`, a glob")
		addLimitFlags(flags, options)
	}
	flags.BoolVar(&options.NoRefresh, "no-refresh", false, "trust state instead of reading each resource anew")
	addParallelismFlag(flags, options)
}

// addLimitFlags adds the flags that choose machines and tasks, and take the rest as state has it.
func addLimitFlags(flags *pflag.FlagSet, options *runtime.Options) {
	flags.Var((*hostPattern)(&options.Limit), "limit", "only the hosts and groups of `PATTERN`, such as 'web:!web3'")
	flags.StringArrayVar(&options.Only, "only", nil, "only the tasks whose name matches `GLOB`")
	flags.StringArrayVar(&options.Skip, "skip", nil, "not the tasks whose name matches `GLOB`")
}

func addLiveFlags(flags *pflag.FlagSet, options *runtime.Options) {
	flags.BoolVar(&options.Live, "live", false, "look at the hosts: find drift, and say what each step would change")
	options.ConnectTimeout = runtime.DefaultConnectTimeout
	flags.Var((*duration)(&options.ConnectTimeout), "connect-timeout", "with --live, give a host `DURATION` to answer")
}

func checkLiveFlags(flags *pflag.FlagSet, options runtime.Options) error {
	switch {
	case !flags.Changed("connect-timeout"):
		return nil
	case !options.Live && !flags.Changed("plan"):
		return &runtime.Diagnostic{Summary: "--connect-timeout has an effect only with --live", Hint: "for an apply, give the connection a timeout"}
	case options.ConnectTimeout == 0:
		return errors.New("--connect-timeout must be more than zero")
	}
	return nil
}

func addParallelismFlag(flags *pflag.FlagSet, options *runtime.Options) {
	options.Parallelism = runtime.DefaultParallelism
	flags.Var((*positive)(&options.Parallelism), "parallelism", "work on at most `N` resources and tasks at once")
}

func addLockFlag(flags *pflag.FlagSet, timeout *time.Duration) {
	flags.Var((*duration)(timeout), "lock-timeout", "wait up to `DURATION` for another run to free the state")
}

// refuseTogether fails if the flag named first was given together with any of the others.
func refuseTogether(flags *pflag.FlagSet, name string, others ...string) error {
	for _, other := range others {
		if flags.Changed(name) && flags.Changed(other) {
			return fmt.Errorf("--%s and --%s cannot be used together", name, other)
		}
	}
	return nil
}

// refuseMissingValues catches `--plan "$UNSET"`, which must not mean that the flag was left out, and
// `--state $UNSET --json`, which must not start a new state named "--json".
func refuseMissingValues(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			word, _, _ := strings.Cut(value, "=")
			switch {
			case value == "":
				err = fmt.Errorf("--%s was given an empty value", flag.Name)
			case strings.HasPrefix(word, "--") && flags.Lookup(word[2:]) != nil,
				len(word) == 2 && word[0] == '-' && flags.ShorthandLookup(word[1:]) != nil:
				err = fmt.Errorf("--%s needs a value, but %s follows it", flag.Name, word)
			}
		}
	})
	return err
}

// hostPattern is the value of --limit. A second one is refused, since it could mean either, both or the last.
type hostPattern string

func (p *hostPattern) Type() string   { return "pattern" }
func (p *hostPattern) String() string { return string(*p) }

func (p *hostPattern) Set(text string) error {
	if *p != "" {
		return errors.New("one pattern, such as 'web:db' or 'web:!web3', and is given once")
	}
	*p = hostPattern(text)
	return nil
}

// positive is a flag's value of 1 or more.
type positive int

func (p *positive) Type() string   { return "positive" }
func (p *positive) String() string { return strconv.Itoa(int(*p)) }

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("a whole number from 1 up")
	}
	*p = positive(n)
	return nil
}

// duration is a flag's value that is written as in scripts: "90s", or a number of seconds.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string { return time.Duration(*d).String() }

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed < 0 {
		return errors.New("a duration such as 90s or 5m")
	}
	*d = duration(parsed)
	return nil
}
