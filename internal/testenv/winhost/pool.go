//go:build linux

package winhost

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// pool keeps PowerShells warm, since starting one costs many times what a script does.
type pool struct {
	environment []string
	turns       chan struct{}

	mu   sync.Mutex
	idle []*worker
}

type job struct {
	script, dir string
	environment []string
	pipes       [3]*os.File
}

// worker runs windows/worker.ps1.
type worker struct {
	process       *exec.Cmd
	kill          context.CancelFunc
	jobs, answers *os.File
	lines         *bufio.Scanner
}

func newPool(size int, environment []string) *pool {
	return &pool{environment: environment, turns: make(chan struct{}, size)}
}

func (p *pool) run(ctx context.Context, j job) int {
	select {
	case p.turns <- struct{}{}:
		defer func() { <-p.turns }()
	case <-ctx.Done():
		return killed
	}
	w, err := p.take()
	if err != nil {
		fmt.Fprintln(j.pipes[2], err)
		return 1
	}
	stop := context.AfterFunc(ctx, w.kill)
	status, alive := w.run(j)
	if !stop() || !alive {
		return w.close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
	return status
}

func (p *pool) take() (*worker, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w, nil
	}
	theirJobs, jobs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirJobs.Close()
	answers, theirAnswers, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirAnswers.Close()
	ctx, kill := context.WithCancel(context.Background())
	w := &worker{kill: kill, jobs: jobs, answers: answers, lines: bufio.NewScanner(answers)}
	w.process = newProcess(ctx, p.environment, source("bin/pwsh"), "-NoProfile", "-NonInteractive", "-File", source("worker.ps1"))
	w.process.ExtraFiles = []*os.File{theirJobs, theirAnswers}
	return w, w.process.Start()
}

func (w *worker) run(j job) (status int, alive bool) {
	var fields []string
	for _, pipe := range j.pipes {
		fields = append(fields, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), pipe.Fd()))
	}
	fields = append(append(fields, j.dir, j.script), j.environment...)
	fmt.Fprintln(w.jobs, base64.StdEncoding.EncodeToString([]byte(strings.Join(fields, "\x00"))))
	if !w.lines.Scan() {
		return 0, false
	}
	status, err := strconv.Atoi(w.lines.Text())
	return status, err == nil
}

// close returns the status of a worker that ended by itself.
func (w *worker) close() int {
	defer w.kill()
	w.jobs.Close()
	w.answers.Close()
	return wait(w.process)
}

func (p *pool) close() {
	for _, w := range p.idle {
		w.kill()
		w.close()
	}
	p.idle = nil
}
