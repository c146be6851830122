package server

import (
	"context"
	"net"
	"strconv"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/relay"
)

const dialTime = time.Minute

// forward makes the TCP connection that a direct-tcpip channel asks for.
func forward(ctx context.Context, opening ssh.NewChannel) {
	var request struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	err := ssh.Unmarshal(opening.ExtraData(), &request)
	var conn net.Conn
	if err == nil {
		dialer := net.Dialer{Timeout: dialTime}
		conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(request.Host, strconv.Itoa(int(request.Port))))
	}
	if err != nil {
		_ = opening.Reject(ssh.ConnectionFailed, err.Error())
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	relay.Join(conn, channel)
}
