package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/starprov/starprov/comm"
)

// keyAgent is an SSH agent. Each request has a connection of its own, so that one that waits for a
// person can be given up without the others.
type keyAgent struct {
	socket string
	calls  semaphore
}

var errNoAgent = comm.WithHint(errors.New("there is no SSH agent"), "start ssh-agent, and see that SSH_AUTH_SOCK is set")

// agentAt returns the agent that IdentityAgent or ForwardAgent names, or nil if there is none.
func (h *hop) agentAt(keyword string) (*keyAgent, error) {
	socket := h.settings.Text(keyword)
	switch {
	case socket == "" || socket == "SSH_AUTH_SOCK":
		socket = usualAgent()
	case strings.HasPrefix(socket, "$") && !strings.HasPrefix(socket, "${"):
		socket = os.Getenv(socket[1:])
	default:
		paths, err := h.settings.Paths(keyword)
		if len(paths) == 0 {
			return nil, err
		}
		socket = paths[0]
	}
	if socket == "" {
		return nil, nil
	}
	return &keyAgent{socket, h.pool.agentCalls}, nil
}

// agentToForward returns the agent that the machine may use, or nil.
func (h *hop) agentToForward() (*keyAgent, error) {
	keyword, wanted := "identityagent", true
	switch strings.ToLower(h.settings.Text("forwardagent")) {
	case "", "no", "false":
		wanted = false
	case "yes", "true":
	default:
		keyword = "forwardagent"
	}
	if h.config.ForwardAgent != nil {
		wanted = *h.config.ForwardAgent
	}
	if !wanted {
		return nil, nil
	}
	forwarded, err := h.agentAt(keyword)
	if err == nil && forwarded == nil && h.config.ForwardAgent != nil {
		err = fmt.Errorf("forward_agent is set, but %w", errNoAgent)
	}
	return forwarded, err
}

func (a *keyAgent) call(ctx context.Context, request func(agent.ExtendedAgent) error) error {
	if err := a.calls.acquire(ctx); err != nil {
		return err
	}
	defer a.calls.release()
	conn, err := dialAgent(ctx, a.socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	err = request(agent.NewClient(conn))
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (a *keyAgent) identities(ctx context.Context) ([]identity, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, firstAnswerTimeout, errNoAnswer)
	defer cancel()
	var identities []identity
	err := a.call(ctx, func(client agent.ExtendedAgent) error {
		keys, err := client.List()
		for _, key := range keys {
			if public, err := ssh.ParsePublicKey(key.Blob); err == nil {
				identities = append(identities, identity{name: fmt.Sprintf("%q in the agent", key.Comment), public: public, agent: a})
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the agent at %s cannot be used: %w", a.socket, err)
	}
	return identities, nil
}

// agentSigner signs with an agent's key, for the length of one handshake.
type agentSigner struct {
	ctx    context.Context
	agent  *keyAgent
	public ssh.PublicKey
	failed func(error)
}

func (s agentSigner) PublicKey() ssh.PublicKey { return s.public }

func (s agentSigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, "")
}

func (s agentSigner) SignWithAlgorithm(_ io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	flags := map[string]agent.SignatureFlags{ssh.KeyAlgoRSASHA256: agent.SignatureFlagRsaSha256, ssh.KeyAlgoRSASHA512: agent.SignatureFlagRsaSha512}
	err = s.agent.call(s.ctx, func(client agent.ExtendedAgent) (err error) {
		signature, err = client.SignWithFlags(s.public, data, flags[algorithm])
		return err
	})
	if err != nil {
		s.failed(err)
	}
	return signature, err
}

// serve answers the machine's requests for the agent until the link ends.
func (a *keyAgent) serve(link *link) {
	requests := link.client.HandleChannelOpen("auth-agent@openssh.com")
	go func() {
		for request := range requests {
			go a.forward(link.ctx, request)
		}
	}()
}

func (a *keyAgent) forward(ctx context.Context, request ssh.NewChannel) {
	conn, err := dialAgent(ctx, a.socket)
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "the agent cannot be reached")
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(conn, channel) // the program on the machine reports a broken stream
		conn.Close()
	}()
	_, _ = io.Copy(channel, conn)
}
