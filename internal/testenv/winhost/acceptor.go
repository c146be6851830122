//go:build linux

package winhost

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/starprov/starprov/internal/testenv/need"
)

// acceptor runs windows/acceptor.py, from the first login on.
type acceptor struct {
	dir string

	mu      sync.Mutex
	process *exec.Cmd
	input   io.WriteCloser
	answers *json.Decoder
}

type exchange struct {
	Verb         string
	Key          int64
	Header, Data []byte
	Complete     bool
	Error        string
}

func (a *acceptor) ask(verb string, key int64, header, data []byte) (answer exchange, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.process == nil {
		if err := a.start(); err != nil {
			return answer, err
		}
	}
	if err := json.NewEncoder(a.input).Encode(exchange{Verb: verb, Key: key, Header: header, Data: data}); err != nil {
		return answer, err
	}
	err = a.answers.Decode(&answer)
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer, err
}

func (a *acceptor) start() error {
	users := filepath.Join(a.dir, "users")
	if err := os.WriteFile(users, []byte(":"+User+":"+Password+"\nCORP:"+User+":"+Password+"\n"), 0o600); err != nil {
		return err
	}
	process := exec.Command(need.ToolPath("windows/bin/python"), source("acceptor.py"))
	process.Stderr = os.Stderr
	process.Env = []string{
		"NTLM_USER_FILE=" + users, "PYTHONUTF8=1", "PYTHONWARNINGS=ignore", "KRB5RCACHEDIR=" + a.dir,
		"KRB5_KTNAME=" + filepath.Join(a.dir, "keytab"), "KRB5_CONFIG=" + filepath.Join(a.dir, "krb5.conf"),
	}
	input, err := process.StdinPipe()
	if err != nil {
		return err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	a.process = process
	a.input = input
	a.answers = json.NewDecoder(output)
	return nil
}

func (a *acceptor) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.process != nil {
		a.input.Close()
		_ = a.process.Wait() // it has printed whatever went wrong
	}
}
