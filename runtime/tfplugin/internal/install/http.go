package install

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"
)

const (
	largestDocument = 32 << 20
	stallTimeout    = time.Minute
	attempts        = 3
	firstPause      = 250 * time.Millisecond
	longestPause    = time.Minute
)

// client fetches over TLS, or from this machine.
type client struct {
	token string
	// tokenHosts alone see the token: the registry, and the host that it names for its API.
	tokenHosts []string
}

type statusError struct {
	url  *url.URL
	code int
	// retryAfter is how long the server asked us to wait, if it did.
	retryAfter time.Duration
}

func newStatusError(response *http.Response) *statusError {
	refusal := &statusError{url: response.Request.URL, code: response.StatusCode}
	header := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		refusal.retryAfter = time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		refusal.retryAfter = time.Until(date)
	}
	return refusal
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", shown(e.url), e.code, http.StatusText(e.code))
	if e.retryAfter > longestPause {
		text += fmt.Sprintf(", and asks to be tried again in %v", e.retryAfter.Round(time.Second))
	}
	return text
}

func (e *statusError) notFound() bool { return e.code == http.StatusNotFound }

func (e *statusError) wantsToken() bool {
	return e.code == http.StatusUnauthorized || e.code == http.StatusForbidden
}

func (e *statusError) temporary() bool {
	return e.code >= http.StatusInternalServerError || e.code == http.StatusTooManyRequests
}

// networkError is a connection that could not be made, or that broke.
type networkError struct{ error }

func (e networkError) Unwrap() error { return e.error }

// shown leaves out the parts of a URL that may hold credentials.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// RoundTrip holds every request to the rules, those that follow a redirect too.
func (c client) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !isLoopback(request.URL.Hostname()) {
		return nil, fmt.Errorf("%s does not use https", shown(request.URL))
	}
	request = request.Clone(request.Context())
	request.Close = true // there are few requests, and nothing is left open afterwards
	request.Header.Set("User-Agent", "starprov")
	if c.token != "" && slices.Contains(c.tokenHosts, request.URL.Host) {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); err != nil && !untrusted {
		return nil, networkError{err}
	}
	return response, err
}

// getJSON returns where it found the document after any redirects, which its URLs are relative to.
func (c client) getJSON(ctx context.Context, address *url.URL, into any) (*url.URL, error) {
	data, location, err := c.get(ctx, address)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, fmt.Errorf("%s did not answer as a registry does", shown(address))
	}
	return location, nil
}

func (c client) get(ctx context.Context, address *url.URL) (data []byte, location *url.URL, err error) {
	var body bytes.Buffer
	restart := func() (io.Writer, error) {
		body.Reset()
		return &body, nil
	}
	location, err = c.fetch(ctx, transfer{address: address, limit: largestDocument, restart: restart})
	return body.Bytes(), location, err
}

type transfer struct {
	address *url.URL
	limit   int64
	// restart returns an empty destination, for each attempt.
	restart  func() (io.Writer, error)
	progress func(received, total int64)
}

// fetch tries again when a server is briefly unwell or a connection breaks. It returns the URL that
// answered.
func (c client) fetch(ctx context.Context, t transfer) (*url.URL, error) {
	for attempt := 1; ; attempt++ {
		location, err := c.fetchOnce(ctx, t)
		pause, retry := retryPause(err, attempt)
		if !retry {
			return location, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func retryPause(err error, attempt int) (pause time.Duration, retry bool) {
	pause = time.Duration(attempt) * firstPause
	_, retry = errors.AsType[networkError](err)
	if refusal, refused := errors.AsType[*statusError](err); refused {
		pause = max(pause, refusal.retryAfter)
		retry = refusal.temporary()
	}
	return pause, retry && attempt < attempts && pause <= longestPause
}

func (c client) fetchOnce(ctx context.Context, t transfer) (*url.URL, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("%s sent nothing for a minute", t.address.Host)) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Transport: c}).Do(request)
	if err != nil {
		// Without the URL, which may hold credentials.
		return nil, cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, newStatusError(response)
	}
	destination, err := t.restart()
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(destination, &meteredBody{transfer: t, response: response, stall: stall})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return response.Request.URL, nil
}

// meteredBody reads a response. It reports progress, and holds the response to the transfer's limit.
type meteredBody struct {
	transfer transfer
	response *http.Response
	stall    *time.Timer
	received int64
}

func (b *meteredBody) Read(data []byte) (int, error) {
	count, err := b.response.Body.Read(data)
	b.stall.Reset(stallTimeout)
	b.received += int64(count)
	total := max(b.response.ContentLength, 0)
	if max(b.received, total) > b.transfer.limit {
		return 0, fmt.Errorf("%s is larger than %d MiB", shown(b.transfer.address), b.transfer.limit>>20)
	}
	if b.transfer.progress != nil {
		b.transfer.progress(b.received, total)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return count, networkError{err}
	}
	return count, err
}
