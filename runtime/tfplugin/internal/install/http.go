package install

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	largestDocument = 32 << 20
	stallTimeout    = time.Minute
	attempts        = 3
)

// client fetches over TLS, or from this machine. Only the registry itself sees its token.
type client struct{ tokenHost, token string }

type statusError struct {
	url  *url.URL
	code int
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", shown(e.url), e.code, http.StatusText(e.code))
}

func (e *statusError) notFound() bool { return e.code == http.StatusNotFound }

func (e *statusError) wantsToken() bool {
	return e.code == http.StatusUnauthorized || e.code == http.StatusForbidden
}

func (e *statusError) passing() bool {
	return e.code >= http.StatusInternalServerError || e.code == http.StatusTooManyRequests
}

// shown leaves out the parts of a URL that may hold credentials.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// RoundTrip holds every request to the rules, those that follow a redirect too.
func (c client) RoundTrip(request *http.Request) (*http.Response, error) {
	address, err := netip.ParseAddr(request.URL.Hostname())
	if local := request.URL.Hostname() == "localhost" || err == nil && address.IsLoopback(); request.URL.Scheme != "https" && !local {
		return nil, fmt.Errorf("%s does not use https", shown(request.URL))
	}
	request = request.Clone(request.Context())
	request.Close = true // there are few requests, and nothing is left open afterwards
	request.Header.Set("User-Agent", "starprov")
	if c.token != "" && request.URL.Host == c.tokenHost {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (c client) getJSON(ctx context.Context, address *url.URL, into any) error {
	data, err := c.get(ctx, address)
	if err == nil && json.Unmarshal(data, into) != nil {
		return fmt.Errorf("%s did not answer as a registry does", shown(address))
	}
	return err
}

func (c client) get(ctx context.Context, address *url.URL) ([]byte, error) {
	var body bytes.Buffer
	err := c.fetch(ctx, transfer{address: address, limit: largestDocument, restart: func() (io.Writer, error) {
		body.Reset()
		return &body, nil
	}})
	return body.Bytes(), err
}

type transfer struct {
	address *url.URL
	limit   int64
	// restart returns an empty destination, for each attempt.
	restart  func() (io.Writer, error)
	progress func(received, total int64)
}

// fetch tries again when a server is briefly unwell or a transfer is cut.
func (c client) fetch(ctx context.Context, t transfer) error {
	for attempt := 1; ; attempt++ {
		err := c.fetchOnce(ctx, t)
		refusal, refused := errors.AsType[*statusError](err)
		if passing := refused && refusal.passing() || errors.Is(err, io.ErrUnexpectedEOF); !passing || attempt == attempts {
			return err
		}
		select {
		case <-time.After(time.Duration(attempt) * 250 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c client) fetchOnce(ctx context.Context, t transfer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("%s sent nothing for a minute", t.address.Host)) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.address.String(), nil)
	if err != nil {
		return err
	}
	response, err := (&http.Client{Transport: c}).Do(request) //nolint:bodyclose // it is, by the defer below
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the URL, which may hold credentials
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return &statusError{response.Request.URL, response.StatusCode}
	}
	destination, err := t.restart()
	if err != nil {
		return err
	}
	_, err = io.Copy(&meter{Writer: destination, count: func(received int64) error {
		if stall.Reset(stallTimeout); max(received, response.ContentLength) > t.limit {
			return fmt.Errorf("%s is larger than %d MiB", shown(t.address), t.limit>>20)
		}
		if t.progress != nil {
			t.progress(received, max(response.ContentLength, 0))
		}
		return nil
	}}, response.Body)
	return err
}

// meter tells how much has passed, and may refuse more.
type meter struct {
	io.Writer
	received int64
	count    func(received int64) error
}

func (m *meter) Write(data []byte) (int, error) {
	m.received += int64(len(data))
	if err := m.count(m.received); err != nil {
		return 0, err
	}
	return m.Writer.Write(data)
}
