package steps

import (
	"context"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

var downloadKind = &Kind{
	Name:   program.Download,
	Traits: Traits{WritesFiles: true},
	decode: decodeDownload,
	rules: map[string]rule{
		"destination": {localPath: true, inBody: true},
		"mode":        modeRule,
		"exclude":     listRule,
		"sudo":        sudoRule,
	},
}

// downloadAction copies a file or a folder from the machine to this one.
type downloadAction struct{ download comm.Download }

func decodeDownload(a *argument.Reader, paths folders.Set) Action {
	a.NeedOne("source")
	a.NeedOne("destination")
	download := comm.Download{
		Source:      a.Word("source"),
		Destination: paths.Absolute(a.Word("destination")),
		Mode:        privateMode,
		Sudo:        a.Sudo(),
		Exclude:     a.Texts("exclude"),
	}
	if mode := a.Mode(); mode != nil {
		download.Mode = *mode
	}
	return &downloadAction{download}
}

func (*downloadAction) title(_ *Step, essentials value.Value) string {
	return subject(essentials.Get("destination"))
}

func (*downloadAction) text(*Step, value.Value, *Describer) value.Value { return value.String("") }

func (d *downloadAction) product() string { return d.download.Destination }

func (d *downloadAction) guardSetting() comm.Command { return comm.Command{Sudo: d.download.Sudo} }

func (d *downloadAction) attempt(ctx context.Context, r *runner) (bool, error) {
	download := d.download
	download.Progress = r.observer.Progress
	return r.transfer(ctx, false, func(ctx context.Context, conn comm.Conn) (comm.Transfer, error) {
		return conn.Download(ctx, download)
	})
}
