// Package remote holds what the stores on a network have in common: their URLs, and keeping a lock alive.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/starprov/starprov/internal/hint"
)

// Timing bounds a store's waits.
type Timing struct {
	// Timeout is how long one small request may take.
	Timeout time.Duration
	// Lease is how long a silent holder keeps the lock.
	Lease time.Duration
}

// ParseURL returns location without its query, the query without "timeout" and "lease", and those.
// Its errors quote nothing that could be a password.
func ParseURL(location string) (*url.URL, url.Values, Timing, error) {
	timing := Timing{Timeout: 30 * time.Second, Lease: 30 * time.Second}
	invalid := hint.With(errors.New("the state's URL is not valid"),
		"in a user name, password or parameter, write @ as %40, / as %2F, ? as %3F, # as %23 and % as %25")
	address, err := url.Parse(location)
	// A bare / ? or # in a password makes the rest of it look like another part of the URL.
	if err != nil || strings.Contains(location, "#") || address.Opaque != "" || hasBareAt(location) {
		return nil, nil, timing, invalid
	}
	query, err := url.ParseQuery(address.RawQuery)
	if err != nil {
		return nil, nil, timing, invalid
	}
	for name, values := range query {
		if len(values) > 1 {
			return nil, nil, timing, fmt.Errorf("the state's URL has the parameter %q twice", name)
		}
	}
	// After state=NAME, a second ? would become part of the name.
	if strings.Contains(address.RawQuery, "?") {
		return nil, nil, timing, hint.With(errors.New("the state's URL is not valid: join its parameters with &"), "in a parameter, write ? as %3F")
	}
	address.RawQuery = ""
	for name, duration := range map[string]*time.Duration{"timeout": &timing.Timeout, "lease": &timing.Lease} {
		if !query.Has(name) {
			continue
		}
		*duration, err = time.ParseDuration(query.Get(name))
		if err != nil || *duration < time.Second || *duration > 24*time.Hour {
			return nil, nil, timing, hint.With(fmt.Errorf("%s in the state's URL must be a duration from 1s to 24h", name), "for example "+name+"=90s")
		}
		query.Del(name)
	}
	return address, query, timing, nil
}

// hasBareAt reports whether there is an @ after the URL's host.
func hasBareAt(location string) bool {
	_, rest, _ := strings.Cut(location, "://")
	end := strings.IndexAny(rest, "/?")
	return end >= 0 && strings.Contains(rest[end:], "@")
}

// Patience returns how long a request that moves size bytes may take.
func (t Timing) Patience(size int64) time.Duration {
	const bytesPerTimeout = 2 << 20
	return t.Timeout * time.Duration(1+max(size, 0)/bytesPerTimeout)
}

// Within calls request with a context that ends after the Patience for size bytes.
func (t Timing) Within(ctx context.Context, size int64, request func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, t.Patience(size))
	defer cancel()
	err := request(bounded)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case bounded.Err() != nil:
		return hint.With(fmt.Errorf("no answer within %s", t.Patience(size)),
			"check the server and the network; timeout=2m in the state's URL allows longer")
	}
	return err
}
