package modeltest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime"
)

// A login stands in for ssh(...). Its user is the life that its steps belong to.
type login struct {
	*process
	host, life string
}

func (p *process) connect(arguments runtime.Value) (comm.Dialer, error) {
	return login{p, arguments.Get("host").AsString(), arguments.Get("user").AsString()}, nil
}

func (l login) Dial(context.Context, func(string)) (comm.Conn, error) { return l, nil }
func (login) Platform() comm.Platform                                 { return comm.Unix }
func (login) Close() error                                            { return nil }

// step puts a step into the journal. It must be called in act.
func (l login) step(e entry) error {
	e.host, e.life = l.host, l.life
	e.hostIsGone = isBoxID(l.host) && l.boxes[l.host] == nil
	e.failed = e.hostIsGone || l.command.fails(e.op, e.item)
	return l.note(e)
}

func (l login) Run(_ context.Context, command comm.Command) (int, error) {
	var e entry
	if len(command.Lines) == 0 {
		e = entry{op: upload, item: idAt(command.Args[0]), text: string(command.Script)}
	} else {
		words := strings.Fields(command.Lines[0])
		if slices.Contains([]op{hasThing, makeThing, removeThing}, op(words[0])) {
			return l.onThing(words)
		}
		e = entry{op: op(words[0]), item: idAt(words[1]), text: command.Lines[0]}
	}
	err := l.act(func() error {
		if it := l.layout.byID[e.item]; e.op == run && it.output == volatile {
			e.output = fmt.Sprintf("fresh%d-%d", e.item, l.next())
		} else if e.op == run {
			e.output = outputOf(it, e.text)
		}
		return l.step(e)
	})
	if errors.Is(err, errFault) {
		return 1, nil
	}
	if err == nil {
		_, err = io.WriteString(command.Stdout, e.output+"\n")
	}
	return 0, err
}

// Upload checks the content against its entry, as every real connection does.
func (l login) Upload(_ context.Context, up comm.Upload) (comm.Transfer, error) {
	file, err := up.Entries[0].Open()
	if err != nil {
		return comm.Transfer{}, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.NewSectionReader(file, 0, up.Entries[0].Size))
	if err != nil {
		return comm.Transfer{}, err
	}
	if comm.Bytes(content)[0].SHA256 != up.Entries[0].SHA256 {
		return comm.Transfer{}, errors.New("the file changed while it was sent")
	}
	if strings.HasPrefix(up.Destination, "c") {
		return l.configure(idAt(up.Destination), string(content))
	}
	return comm.Transfer{Copied: 1}, l.act(func() error {
		return l.step(entry{op: upload, item: idAt(up.Destination), text: string(content)})
	})
}

func (l login) configure(task id, content string) (counts comm.Transfer, err error) {
	err = l.act(func() error {
		name := fmt.Sprint(l.host, "/", task)
		needless := l.configs[name] == content
		if err := l.step(entry{op: configure, item: task, text: content, needless: needless}); err != nil || needless {
			return err
		}
		l.configs[name] = content
		counts.Copied = 1
		if l.command.killsInChange {
			l.killed = true
			l.end()
			return errKilled
		}
		return nil
	})
	return counts, err
}

func (l login) Download(_ context.Context, down comm.Download) (comm.Transfer, error) {
	it := l.layout.byID[idAt(down.Source)]
	content := fmt.Sprintf("built t%d result=%d", it.id, it.result)
	return comm.Transfer{Copied: 1}, l.act(func() error {
		if err := l.step(entry{op: download, item: it.id, text: content}); err != nil {
			return err
		}
		return l.writeFile(it.id, content)
	})
}
