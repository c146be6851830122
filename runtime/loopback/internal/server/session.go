package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/process"
)

// inherited are the variables that a login would have too. The rest may be this process's secrets.
var inherited = []string{"PATH", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "TMP", "SystemRoot", "PATHEXT"}

func environment(config Config, conn net.Conn) []string {
	client, server := conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr)
	env := []string{
		"HOME=" + config.Home, "PWD=" + config.Home, "SHELL=" + config.Shell,
		fmt.Sprintf("SSH_CONNECTION=%s %d %s %d", client.IP, client.Port, server.IP, server.Port),
	}
	return append(env, lookUp(inherited)...)
}

// lookUp returns NAME=value for each of names that this process has.
func lookUp(names []string) (env []string) {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// A session runs one command or subsystem.
type session struct {
	config   Config
	channel  ssh.Channel
	env      []string
	terminal *terminalRequest
	started  bool
	process  atomic.Pointer[os.Process] // while it runs
	// files are this end of the command's pipes or terminal.
	files []*os.File
}

func (s *session) serve(requests <-chan *ssh.Request) {
	for request := range requests {
		run, err := s.handle(request)
		_ = request.Reply(err == nil, nil) // if the client has gone, the loop ends
		if run != nil {
			s.started = true
			go func() {
				defer s.channel.Close()
				run()
			}()
		}
	}
	closeAll(s.files)
	s.channel.Close()
}

// handle returns the work that a request starts, if any, to be done once it is answered.
func (s *session) handle(request *ssh.Request) (run func(), err error) {
	var argument struct{ Text string }
	if request.Type == "pty-req" && !s.started {
		s.terminal = new(terminalRequest)
		return nil, ssh.Unmarshal(request.Payload, s.terminal)
	}
	if request.Type == "shell" && !s.started {
		return s.start(loginLine(s.config))
	}
	if request.Type == "window-change" && s.terminal != nil && s.started {
		var size struct{ Columns, Rows, Width, Height uint32 }
		if err := ssh.Unmarshal(request.Payload, &size); err != nil || len(s.files) != 1 {
			return nil, errors.ErrUnsupported
		}
		return nil, process.Resize(s.files[0], int(size.Columns), int(size.Rows))
	}
	if err := ssh.Unmarshal(request.Payload, &argument); err != nil {
		return nil, err
	}
	switch running := s.process.Load(); {
	case request.Type == "signal" && running != nil:
		return nil, signalGroup(running, argument.Text)
	case request.Type == "exec" && !s.started:
		return s.start(argument.Text)
	case request.Type == "subsystem" && argument.Text == "sftp" && !s.started:
		server, err := sftp.NewServer(s.channel, sftp.WithServerWorkingDirectory(s.config.Home))
		if err != nil {
			return nil, err
		}
		return func() { _ = server.Serve() }, nil // the client sees the channel close
	}
	return nil, errors.ErrUnsupported
}

// loginLine starts the shell for a person.
func loginLine(config Config) string {
	if config.Windows {
		return "cmd.exe"
	}
	return `exec "$SHELL"`
}

func (s *session) start(command string) (func(), error) {
	cmd, err := shellCommand(s.config, command)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Env = s.config.Home, append(cmd.Env, s.env...)
	start := startWithPipes
	if s.terminal != nil {
		start = s.terminal.start
	}
	files, err := start(cmd)
	if err != nil {
		return nil, err
	}
	s.files = files
	s.process.Store(cmd.Process)
	return func() { s.attend(cmd, files) }, nil
}

// attend passes on a command's streams and its status. files is a terminal, or stdin, stdout and stderr.
// A copy fails only when one side has gone, which the other learns from the close that follows.
func (s *session) attend(cmd *exec.Cmd, files []*os.File) {
	var output sync.WaitGroup
	if len(files) == 1 {
		go func() { _, _ = io.Copy(files[0], s.channel) }()
		output.Go(func() { _, _ = io.Copy(s.channel, files[0]) })
	} else {
		go func() {
			_, _ = io.Copy(files[0], s.channel)
			files[0].Close()
			_, _ = io.Copy(io.Discard, s.channel)
		}()
		output.Go(func() { _, _ = io.Copy(s.channel, files[1]) })
		output.Go(func() { _, _ = io.Copy(s.channel.Stderr(), files[2]) })
	}
	_ = cmd.Wait()
	s.process.Store(nil)
	if name := signalName(cmd.ProcessState); name != "" {
		_, _ = s.channel.SendRequest("exit-signal", false, ssh.Marshal(struct {
			Signal            string
			CoreDumped        bool
			Message, Language string
		}{Signal: name}))
	} else {
		_, _ = s.channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(cmd.ProcessState.ExitCode())}))
	}
	output.Wait()
	_ = s.channel.CloseWrite()
}

// startWithPipes makes its own pipes, since Wait would close those of package exec while a
// background child still writes to them.
func startWithPipes(cmd *exec.Cmd) ([]*os.File, error) {
	var ours, theirs []*os.File
	defer func() { closeAll(theirs) }()
	for i := range 3 {
		our, their, err := os.Pipe()
		if err != nil {
			closeAll(ours)
			return nil, err
		}
		if i == 0 {
			our, their = their, our
		}
		ours, theirs = append(ours, our), append(theirs, their)
	}
	cmd.Stdin = theirs[0]
	cmd.Stdout = theirs[1]
	cmd.Stderr = theirs[2]
	if err := process.Start(cmd); err != nil {
		closeAll(ours)
		return nil, err
	}
	return ours, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// terminalRequest is the payload of a pty-req.
type terminalRequest struct {
	Term                         string
	Columns, Rows, Width, Height uint32
	Modes                        string
}
