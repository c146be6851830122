// Package server is a small SSH and SFTP server that runs commands as the current user, in the way
// of OpenSSH's: each in a session of its own, and not killed when its channel closes.
package server

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

const loginTime = time.Minute

// Config describes a server.
type Config struct {
	HostKey ssh.Signer
	// Authorized is the one key that may log in, under any name.
	Authorized ssh.PublicKey
	// Home is each command's $HOME and working folder.
	Home  string
	Shell string
	// Windows says that Shell is cmd.exe.
	Windows bool
}

// Server is a running server.
type Server struct {
	config   Config
	listener net.Listener
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// Serve answers the connections to listener until Close.
func Serve(listener net.Listener, config Config) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{config: config, listener: listener, cancel: cancel}
	s.running.Go(func() { s.accept(ctx) })
	return s
}

// Close ends the server and its connections. It may be called again.
func (s *Server) Close() {
	s.cancel()
	s.listener.Close()
	s.running.Wait()
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		switch {
		case err == nil:
			s.running.Go(func() { s.serve(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of file descriptors, which passes
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func (s *Server) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), s.config.Authorized.Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(s.config.HostKey)
	tooSlow := time.AfterFunc(loginTime, func() { conn.Close() })
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	tooSlow.Stop()
	if err != nil {
		return
	}
	s.running.Go(func() { ssh.DiscardRequests(requests) })
	for opening := range channels {
		switch opening.ChannelType() {
		case "direct-tcpip":
			s.running.Go(func() { forward(ctx, opening) })
		case "session":
			if channel, requests, err := opening.Accept(); err == nil {
				session := &session{config: s.config, channel: channel, env: environment(s.config, conn)}
				s.running.Go(func() { session.serve(requests) })
			}
		default:
			_ = opening.Reject(ssh.Prohibited, "only sessions and local forwarding are served")
		}
	}
}
