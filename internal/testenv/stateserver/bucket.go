package stateserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
)

// Rule makes the S3 server behave as some bucket or some other server does. It sees each write, which
// it may change or refuse.
type Rule func(*http.Request) *Refusal

// Refusal is an error of S3.
type Refusal struct {
	Status        int
	Code, Message string
}

// Front starts a proxy that holds the writes to an S3 server to rules, and passes them on unsigned.
func (s *Server) Front(rules ...Rule) *httptest.Server {
	proxy := &httputil.ReverseProxy{
		Transport: &http.Transport{DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "http", Host: s.Address})
			r.Out.Header.Del("Authorization")
		},
	}
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		refusal := check(request, rules)
		if refusal == nil {
			proxy.ServeHTTP(w, request)
			return
		}
		w.WriteHeader(refusal.Status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", refusal.Code, refusal.Message)
	}))
}

func check(request *http.Request, rules []Rule) *Refusal {
	if request.Method != http.MethodPut {
		return nil
	}
	for _, rule := range rules {
		if refusal := rule(request); refusal != nil {
			return refusal
		}
	}
	return nil
}

// Demand is a bucket policy that denies a write unless a header has some value. The server itself,
// which has no keys and no other accounts, does not get the header.
func Demand(header, value string) Rule {
	return func(request *http.Request) *Refusal {
		if request.Header.Get(header) != value {
			return &Refusal{http.StatusForbidden, "AccessDenied", "denied by the bucket's policy"}
		}
		request.Header.Del(header)
		return nil
	}
}

// ObjectLock is a bucket with a default retention period. The server itself checks the digest.
func ObjectLock(request *http.Request) *Refusal {
	if request.Header.Get("Content-MD5") == "" {
		return &Refusal{http.StatusBadRequest, "InvalidRequest", "Object Lock needs Content-MD5"}
	}
	return nil
}

// RefuseMatch fails every write whose If-Match starts with prefix, even with the right ETag. With a
// quotation mark that is Ceph and DigitalOcean Spaces.
func RefuseMatch(prefix string) Rule {
	return func(request *http.Request) *Refusal {
		etag := request.Header.Get("If-Match")
		if etag != "" && strings.HasPrefix(etag, prefix) {
			return &Refusal{http.StatusPreconditionFailed, "PreconditionFailed", "a condition does not hold"}
		}
		return nil
	}
}

// Ignore is a server that does not know a header.
func Ignore(header string) Rule {
	return func(request *http.Request) *Refusal {
		request.Header.Del(header)
		return nil
	}
}
