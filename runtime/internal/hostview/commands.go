package hostview

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

// Output is what a command gave.
type Output struct {
	Status         int
	Stdout, Stderr steps.Capture
}

// job is a command that changes nothing, or other work that only looks.
type job struct {
	command comm.Command
	limit   time.Duration
	gather  func(context.Context, comm.Conn) (value.Value, error)

	isDone bool
	output Output
	value  value.Value
	err    error
}

// Run returns what a command that changes nothing gives now. It runs once, however often it is asked for.
// A limit of zero stands for the usual one.
func (l *Login) Run(ctx context.Context, command comm.Command, limit time.Duration) (*Output, error) {
	j, err := l.job(ctx, fmt.Sprintf("%#v", command), &job{command: command, limit: limit}, &l.commands)
	return &j.output, err
}

// Gather returns what gather, which changes nothing, makes of the connection. It is called once for each name.
func (l *Login) Gather(ctx context.Context, name string, gather func(context.Context, comm.Conn) (value.Value, error)) (value.Value, error) {
	return l.GatherWithin(ctx, name, 0, gather)
}

// GatherWithin is [Login.Gather] with a time limit. Zero stands for the usual one.
func (l *Login) GatherWithin(ctx context.Context, name string, limit time.Duration, gather func(context.Context, comm.Conn) (value.Value, error)) (value.Value, error) {
	j, err := l.job(ctx, name, &job{gather: gather, limit: limit}, &l.others)
	return j.value, err
}

func (l *Login) job(ctx context.Context, key string, fresh *job, queue *[]*job) (*job, error) {
	if l.jobs == nil {
		l.jobs = map[string]*job{}
	}
	if l.jobs[key] == nil {
		l.jobs[key] = fresh
		*queue = append(*queue, fresh)
	}
	j := l.jobs[key]
	if !j.isDone {
		if err := l.await(ctx); err != nil {
			return j, err
		}
	}
	return j, j.err
}

func (l *Login) runJobs(ctx context.Context, conn comm.Conn, connErr error) {
	if runner, ok := conn.(comm.BatchRunner); ok && connErr == nil {
		runTogether(ctx, runner, l.commands)
	}
	for _, j := range append(l.others, l.commands...) {
		if !j.isDone {
			j.err = connErr
			j.isDone = true
			if connErr == nil {
				j.runAlone(ctx, conn)
			}
		}
	}
	l.commands, l.others = nil, nil
}

func (j *job) runAlone(ctx context.Context, conn comm.Conn) {
	limit := cmp.Or(j.limit, timeLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, &steps.TimeoutError{Limit: limit})
	defer cancel()
	if j.gather != nil {
		j.value, j.err = j.gather(ctx, conn)
		return
	}
	j.output = Output{}
	j.output.Status, j.err = conn.Run(ctx, j.withOutputs(cancel))
	if j.output.Stdout.Overflowed || j.output.Stderr.Overflowed {
		j.err = steps.ErrAnswerTooLong
	}
}

// withOutputs returns the job's command, which calls stop if it prints too much.
func (j *job) withOutputs(stop func()) comm.Command {
	command := j.command
	command.Stdout, command.Stderr = j.output.Stdout.Stopping(stop), j.output.Stderr.Stopping(stop)
	return command
}

// runTogether runs the commands of each user in one round trip. Those that it leaves run alone, which
// also tells which of them is at fault.
func runTogether(ctx context.Context, runner comm.BatchRunner, jobs []*job) {
	const togetherLimit = time.Minute
	byUser := map[string][]*job{}
	for _, j := range jobs {
		if j.limit == 0 {
			byUser[j.command.Sudo] = append(byUser[j.command.Sudo], j)
		}
	}
	for _, batch := range byUser {
		if len(batch) == 1 {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, togetherLimit)
		commands := make([]comm.Command, len(batch))
		for i, j := range batch {
			commands[i] = j.withOutputs(cancel)
		}
		statuses, _ := runner.RunBatch(limited, commands) // what has no status runs again, and meets the error then
		cancel()
		for i, status := range statuses {
			batch[i].output.Status = status
			batch[i].isDone = !batch[i].output.Stdout.Overflowed && !batch[i].output.Stderr.Overflowed
		}
	}
}
