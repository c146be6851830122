package steps

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// privateMode is the mode of a file that holds a secret, and of a download, unless the step gives one.
const privateMode = 0o600

// A backup's name is the file's, and then the time in UTC.
const (
	backupLayout = ".20060102T150405.000Z~"
	backupGlob   = "*.????????T??????.???Z~"
)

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
		"validate":    {incidental: true},
		"backup":      {incidental: true},
	},
}

// fileAction copies a source, or the content that the script gives, to the machine.
type fileAction struct {
	upload comm.Upload
	// validate is a command that must accept the new file, or "".
	validate string
	backup   bool
}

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
	backup := a.Flag("backup")
	if backup && upload.Delete {
		upload.Exclude = append(upload.Exclude, backupGlob)
	}
	return &fileAction{upload: upload, validate: readValidate(a), backup: backup}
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
		return d.contentText(content, private)
	}
	return d.sourceText(st, private)
}

func (f *fileAction) checkSource(st *Step, tree *localfs.Tree) error {
	if f.validate == "" || tree.Entries[0].Mode.IsRegular() {
		return nil
	}
	return problem.New(st.Pos, "validate checks one file, and %s is a folder", st.Folders.Portable(st.Source)).
		WithHint("check the folder with a command after this step, or give the file that matters a step of its own")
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
	if f.validate != "" {
		if err := f.validateFirst(ctx, r); err != nil {
			return false, err
		}
	}
	upload := f.upload
	upload.Progress = r.observer.Progress
	return r.transfer(ctx, len(upload.Entries) == 1, func(ctx context.Context, conn comm.Conn) (comm.Transfer, error) {
		if f.backup {
			return uploadWithBackups(ctx, r, conn, upload)
		}
		return conn.Upload(ctx, upload)
	})
}

func uploadWithBackups(ctx context.Context, r *runner, conn comm.Conn, upload comm.Upload) (comm.Transfer, error) {
	uploader, ok := conn.(comm.BackupUploader)
	if !ok {
		return comm.Transfer{}, comm.WithHint(errors.New("this kind of connection cannot keep a backup"), "copy the file with a command first, and leave backup out")
	}
	r.result.BackupSuffix = time.Now().UTC().Format(backupLayout)
	return uploader.UploadWithBackups(ctx, upload, r.result.BackupSuffix)
}
