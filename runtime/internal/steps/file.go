package steps

import (
	"context"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// privateMode is the mode of a file that holds a secret, and of a download, unless the step gives one.
const privateMode = 0o600

var fileKind = &Kind{
	Name:           program.File,
	SourceArgument: "source",
	decode:         decodeFile,
	rules: map[string]rule{
		"destination": {spell: withoutTrailingSlash, inBody: true},
		"source":      {localPath: true},
		"content":     {inBody: true},
		"mode":        modeRule,
		"exclude":     listRule,
		"sudo":        sudoRule,
	},
}

// fileAction copies a source, or the content that the script gives, to the machine.
type fileAction struct{ upload comm.Upload }

func decodeFile(a *argument.Reader, _ folders.Set) Action {
	a.NeedOne("destination")
	a.NeedOne("source", "content")
	upload := comm.Upload{
		Destination: a.Word("destination"),
		Mode:        a.Mode(),
		Sudo:        a.Sudo(),
		Delete:      a.Flag("delete"),
		Exclude:     a.Texts("exclude"),
		Owner:       a.Scalar("owner"),
		Group:       a.Scalar("group"),
	}
	a.Text("content") // only checked here; load reads it
	if upload.Mode == nil && (a.Get("content").HasSecret() || a.Get("source").HasSecret()) {
		upload.Mode = new(uint32(privateMode))
	}
	return &fileAction{upload}
}

func withoutTrailingSlash(path value.Value) value.Value {
	if len(path.AsString()) <= 1 {
		return path
	}
	return value.String(strings.TrimRight(path.AsString(), `/\`)).SecretLike(path)
}

func (f *fileAction) implied(st *Step) []value.Field {
	if f.upload.Mode != nil && st.Arguments.Get("mode").IsNull() {
		return []value.Field{{Key: "mode", Value: value.Int(privateMode)}}
	}
	return nil
}

func (*fileAction) title(_ *Step, essentials value.Value) string {
	return subject(essentials.Get("destination"))
}

func (f *fileAction) text(st *Step, essentials value.Value, d *Describer) value.Value {
	// A file that only its owner may read, and that is no program, is taken to hold a secret.
	private := f.upload.Mode != nil && *f.upload.Mode&0o144 == 0
	if content := essentials.Get("content"); !content.IsNull() {
		return contentText(content, private)
	}
	return d.sourceText(st, private)
}

func (f *fileAction) load(st *Step) (Action, error) { //nolint:unparam // it implements loader
	loaded := *f
	if st.Tree != nil {
		loaded.upload.Entries = st.Tree.Entries
	} else {
		loaded.upload.Entries = comm.Bytes([]byte(st.Arguments.Get("content").AsString()))
	}
	return &loaded, nil
}

func (f *fileAction) guardSetting() comm.Command { return comm.Command{Sudo: f.upload.Sudo} }

func (f *fileAction) attempt(ctx context.Context, r *runner) (bool, error) {
	upload := f.upload
	upload.Progress = r.observer.Progress
	return r.transfer(ctx, func(ctx context.Context, conn comm.Conn) (comm.Transfer, error) {
		return conn.Upload(ctx, upload)
	})
}
