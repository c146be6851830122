//go:build linux

package winhost

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
)

// peer is one connection, which is what NTLM and Kerberos log in.
type peer struct {
	socket   net.Conn
	key      int64
	loggedIn bool
}

type peerKey struct{}

var peers atomic.Int64

func (h *Host) admit(ctx context.Context, socket net.Conn) context.Context {
	return context.WithValue(ctx, peerKey{}, &peer{socket: socket, key: peers.Add(1)})
}

func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := r.Context().Value(peerKey{}).(*peer)
	body, err := io.ReadAll(r.Body)
	if err == nil && len(body) == 0 && h.failLogin(w, r) {
		return
	}
	if err != nil || !h.authenticate(w, r, p) || len(body) == 0 {
		return
	}
	sealed := strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/")
	if sealed {
		body, err = h.unseal(p, body)
	}
	switch {
	case err != nil || r.URL.Path != "/wsman":
		w.WriteHeader(http.StatusBadRequest)
	case !sealed && !h.options.HTTPS && !h.options.Basic:
		h.refuse(w)
	case len(body) > h.options.MaxEnvelopeKB<<10:
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	default:
		h.answer(w, r, p, body, sealed)
	}
}

func (h *Host) answer(w http.ResponseWriter, r *http.Request, p *peer, body []byte, sealed bool) {
	m, err := parseMessage(body)
	if err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	fault := h.count(m)
	if fault.Call != nil {
		fault.Call()
	}
	sleep(r.Context(), fault.Delay)
	if fault.Status != 0 {
		w.WriteHeader(fault.Status)
		return
	} else if fault.Drop || r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	status, reply := h.serve(r.Context(), m, fault.Code)
	w.Header().Set("Content-Type", "application/soap+xml;charset=UTF-8")
	if sealed {
		w.Header().Set("Content-Type", `multipart/encrypted;protocol="`+protocol+`";boundary="Encrypted Boundary"`)
		reply, err = h.seal(p, reply)
	}
	if fault.LoseReply || err != nil {
		panic(http.ErrAbortHandler)
	} else if fault.Tamper {
		reply[len(reply)-100] ^= 1
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	w.WriteHeader(status)
	_, _ = w.Write(reply) // the client may have gone
	if fault.HangUp {
		_ = http.NewResponseController(w).Flush()
		p.socket.Close()
	}
}

// failLogin answers a leg of a login with the fault that was injected, if any.
func (h *Host) failLogin(w http.ResponseWriter, r *http.Request) bool {
	h.mu.Lock()
	fault := h.nextFault("Login")
	h.mu.Unlock()
	if fault.Code == 0 {
		return false
	}
	status, reply := h.serve(r.Context(), message{}, fault.Code)
	w.WriteHeader(status)
	_, _ = w.Write(reply) // the client may have gone
	return true
}

// authenticate reports whether the request may go on, and else answers it.
func (h *Host) authenticate(w http.ResponseWriter, r *http.Request, p *peer) bool {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if user, password, _ := r.BasicAuth(); h.options.Basic && user == User && password == Password || scheme == "" && p.loggedIn {
		return true
	}
	token, err := base64.StdEncoding.DecodeString(text)
	if scheme != "Negotiate" || h.options.NoNegotiate || err != nil {
		h.refuse(w)
		return false
	}
	var binding []byte // demanded, as by CbtHardeningLevel Strict
	if h.options.HTTPS {
		sum := sha256.Sum256(h.fleet.certificate.Certificate[0])
		binding = append([]byte("tls-server-end-point:"), sum[:]...)
	}
	step, err := h.fleet.acceptor.ask("step", p.key, binding, token)
	p.loggedIn = step.Complete
	if err != nil {
		h.refuse(w)
		return false
	}
	if len(step.Data) > 0 {
		w.Header().Set("WWW-Authenticate", "Negotiate "+base64.StdEncoding.EncodeToString(step.Data))
	}
	if !p.loggedIn {
		w.WriteHeader(http.StatusUnauthorized)
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stats.Logins++
	return true
}

func (h *Host) refuse(w http.ResponseWriter) {
	if !h.options.NoNegotiate {
		w.Header()["Www-Authenticate"] = []string{"Negotiate", "Kerberos"}
	}
	if h.options.Basic {
		w.Header().Add("WWW-Authenticate", `Basic realm="WSMAN"`)
	}
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusUnauthorized)
}

const (
	protocol   = "application/HTTP-SPNEGO-session-encrypted"
	sealedHead = "--Encrypted Boundary\r\n\tContent-Type: " + protocol + "\r\n" +
		"\tOriginalContent: type=application/soap+xml;charset=UTF-8;Length=%d\r\n" +
		"--Encrypted Boundary\r\n\tContent-Type: application/octet-stream\r\n"
	sealedTail = "--Encrypted Boundary--\r\n"
)

var headPattern = regexp.MustCompile("^" + strings.Replace(regexp.QuoteMeta(sealedHead), "%d", `(\d+)`, 1))

// unseal takes exactly the framing that pywinrm sends to Windows, in one part.
func (h *Host) unseal(p *peer, body []byte) ([]byte, error) {
	head := headPattern.FindSubmatch(body[:min(len(body), 512)])
	if head == nil {
		return nil, errors.New("bad framing")
	}
	data, whole := bytes.CutSuffix(body[len(head[0]):], []byte(sealedTail))
	if !whole || len(data) < 4 || 4+int(binary.LittleEndian.Uint32(data)) > len(data) {
		return nil, errors.New("bad framing")
	}
	split := 4 + binary.LittleEndian.Uint32(data)
	plain, err := h.fleet.acceptor.ask("unseal", p.key, data[4:split], data[split:])
	if err == nil && strconv.Itoa(len(plain.Data)) != string(head[1]) {
		err = errors.New("bad length")
	}
	return plain.Data, err
}

func (h *Host) seal(p *peer, message []byte) ([]byte, error) {
	sealed, err := h.fleet.acceptor.ask("seal", p.key, nil, message)
	body := binary.LittleEndian.AppendUint32(fmt.Appendf(nil, sealedHead, len(message)), uint32(len(sealed.Header)))
	return append(append(append(body, sealed.Header...), sealed.Data...), sealedTail...), err
}
