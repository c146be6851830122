package registry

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

// Client fetches over TLS, or from this machine.
type Client struct {
	// hostname is the one that users know the registry by.
	hostname string
	token    string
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
	text := fmt.Sprintf("%s answered %d %s", Shown(e.url), e.code, http.StatusText(e.code))
	if e.retryAfter > longestPause {
		text += fmt.Sprintf(", and asks to be tried again in %v", e.retryAfter.Round(time.Second))
	}
	return text
}

// IsNotFound reports whether a server answered 404.
func IsNotFound(err error) bool {
	refusal, refused := errors.AsType[*statusError](err)
	return refused && refusal.code == http.StatusNotFound
}

func (e *statusError) wantsToken() bool {
	return e.code == http.StatusUnauthorized || e.code == http.StatusForbidden
}

func (e *statusError) temporary() bool {
	return e.code >= http.StatusInternalServerError || e.code == http.StatusTooManyRequests
}

// networkError is a connection that could not be made, or that broke.
type networkError struct{ error }

func (e networkError) Unwrap() error { return e.error }

// Shown leaves out the parts of a URL that may hold credentials.
func Shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// IsLoopback reports whether host is this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// RoundTrip holds every request to the rules, those that follow a redirect too.
func (c Client) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !IsLoopback(request.URL.Hostname()) {
		return nil, fmt.Errorf("%s does not use https", Shown(request.URL))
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

// GetJSON returns where it found the document after any redirects, which its URLs are relative to.
func (c Client) GetJSON(ctx context.Context, address *url.URL, into any) (*url.URL, error) {
	data, answer, err := c.Get(ctx, address)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return nil, fmt.Errorf("%s did not answer as a registry does", Shown(address))
	}
	return answer.Location, nil
}

// Get returns a small document.
func (c Client) Get(ctx context.Context, address *url.URL) (data []byte, answer Answer, err error) {
	var body bytes.Buffer
	restart := func() (io.Writer, error) {
		body.Reset()
		return &body, nil
	}
	answer, err = c.Fetch(ctx, Transfer{Address: address, Limit: largestDocument, Restart: restart})
	return body.Bytes(), answer, err
}

// Answer is what came with a body.
type Answer struct {
	// Location is the URL that answered, after any redirects.
	Location *url.URL
	Header   http.Header
}

// Transfer is one download.
type Transfer struct {
	Address *url.URL
	Limit   int64
	// Restart returns an empty destination, for each attempt.
	Restart  func() (io.Writer, error)
	Progress func(received, total int64)
}

// Fetch tries again when a server is briefly unwell or a connection breaks.
func (c Client) Fetch(ctx context.Context, t Transfer) (Answer, error) {
	for attempt := 1; ; attempt++ {
		answer, err := c.fetchOnce(ctx, t)
		pause, retry := retryPause(err, attempt)
		if !retry {
			return answer, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Answer{}, ctx.Err()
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

func (c Client) fetchOnce(ctx context.Context, t Transfer) (Answer, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("%s sent nothing for a minute", t.Address.Host)) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.Address.String(), nil)
	if err != nil {
		return Answer{}, err
	}
	response, err := (&http.Client{Transport: c}).Do(request)
	if err != nil {
		// Without the URL, which may hold credentials.
		return Answer{}, cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNoContent {
		return Answer{}, newStatusError(response)
	}
	destination, err := t.Restart()
	if err != nil {
		return Answer{}, err
	}
	_, err = io.Copy(destination, &meteredBody{transfer: t, response: response, stall: stall})
	if err != nil {
		return Answer{}, cmp.Or(context.Cause(ctx), err)
	}
	return Answer{response.Request.URL, response.Header}, nil
}

// meteredBody reads a response. It reports progress, and holds the response to the transfer's limit.
type meteredBody struct {
	transfer Transfer
	response *http.Response
	stall    *time.Timer
	received int64
}

func (b *meteredBody) Read(data []byte) (int, error) {
	count, err := b.response.Body.Read(data)
	b.stall.Reset(stallTimeout)
	b.received += int64(count)
	total := max(b.response.ContentLength, 0)
	if max(b.received, total) > b.transfer.Limit {
		return 0, fmt.Errorf("%s is larger than %d MiB", Shown(b.transfer.Address), b.transfer.Limit>>20)
	}
	if b.transfer.Progress != nil {
		b.transfer.Progress(b.received, total)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return count, networkError{err}
	}
	return count, err
}
