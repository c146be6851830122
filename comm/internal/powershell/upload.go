package powershell

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/transfer"
)

// pieceSize is the most of a file that one frame holds.
const pieceSize = 192 << 10

// same is what the host finds at a path that already is as its entry.
const same = "same"

type upload struct {
	comm.Upload
	dialogue *dialogue
	// found is same, or the kind of thing that stands at an entry's path.
	found map[string]string
	// extras is what the destination holds beyond the entries, each folder after what it holds.
	extras []string
	// written holds the folders that files were sent to.
	written map[string]bool
	// suffix ends the names of backups, if any are kept.
	suffix string
	result comm.Transfer
}

// Upload implements [comm.Conn]. A mode that gives nothing to group and others makes a file
// private to one account, the administrators and the system; other modes have no meaning on Windows.
func (s Shell) Upload(ctx context.Context, up comm.Upload) (comm.Transfer, error) {
	return s.UploadWithBackups(ctx, up, "")
}

// UploadWithBackups implements [comm.BackupUploader]. With no suffix it keeps none.
func (s Shell) UploadWithBackups(ctx context.Context, up comm.Upload, suffix string) (comm.Transfer, error) {
	if err := checkUpload(up); err != nil {
		return comm.Transfer{}, err
	}
	u := &upload{Upload: up, suffix: suffix, found: map[string]string{}, written: map[string]bool{}}
	err := s.converse(ctx, "upload", func(d *dialogue) error {
		u.dialogue = d
		if err := u.survey(); err != nil {
			return err
		}
		if err := u.clearWay(); err != nil {
			return err
		}
		if err := u.adjustAccess(); err != nil {
			return err
		}
		d.answerPipe.Close() // the other orders have no answers, but mklink prints a line
		return u.sendEntries(ctx)
	})
	if u.dialogue != nil && u.dialogue.stdout.marks < 2 { // it was killed, perhaps with a file half written
		s.tidy(ctx, u.dialogue.mark, "", slices.Sorted(maps.Keys(u.written))...)
	}
	return u.result, err
}

func checkUpload(up comm.Upload) error {
	if err := errors.Join(transfer.Validate(up), refuseSudo(up.Sudo)); err != nil {
		return err
	}
	if up.Group != "" {
		return comm.WithHint(errors.New("a file on Windows has no group"), "leave group out, and grant access with icacls")
	}
	if !isText(up.Destination, up.Owner) {
		return errors.New("the destination or the owner is not UTF-8")
	}
	if up.Delete && up.Entries[0].Mode.IsDir() && isSystemFolder(up.Destination) {
		return comm.WithHint(fmt.Errorf("delete = True would remove the system's own files from %s", up.Destination), transfer.CopyItselfHint)
	}
	illegal := regexp.MustCompile(`(?i)[\x00-\x1f<>:"\\|?*]|[. ]$|^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)`)
	// The last part of the destination is a name too, unless it is a drive or dots.
	if name := path.Base(strings.ReplaceAll(up.Destination, `\`, "/")); illegal.MatchString(name) && !matches(`^(\w+:|\.\.?)$`, name) {
		return comm.WithHint(fmt.Errorf("%q cannot be a name on Windows", name), "choose another destination")
	}
	names := map[string]string{}
	for _, entry := range up.Entries[1:] {
		if !isText(entry.Path, entry.Target) || illegal.MatchString(path.Base(entry.Path)) {
			return comm.WithHint(fmt.Errorf("%q cannot be a name on Windows", entry.Path), "rename it, or leave it out with exclude")
		}
		folded := strings.ToUpper(entry.Path)
		if other, taken := names[folded]; taken {
			return comm.WithHint(fmt.Errorf("%q and %q are one name on Windows", other, entry.Path), "rename one, or leave it out with exclude")
		}
		names[folded] = entry.Path
	}
	return nil
}

// isSystemFolder knows where Windows is usually installed. Another drive's root may well be for data.
func isSystemFolder(name string) bool {
	return matches(`(?i)^(c:)?(|/|/windows|/windows/system32|/users|/programdata|/program files|/program files \(x86\))$`,
		path.Clean(strings.ReplaceAll(name, `\`, "/")))
}

func (u *upload) private() bool { return u.Mode != nil && *u.Mode&0o077 == 0 }

func flag(set bool) string {
	if set {
		return "yes"
	}
	return ""
}

// describe gives an entry's size, and its checksum or target.
func describe(entry comm.Entry) (size, content string) {
	if entry.Mode&fs.ModeSymlink != 0 {
		return "0", entry.Target
	}
	return strconv.FormatInt(entry.Size, 10), base64.StdEncoding.EncodeToString(entry.SHA256[:])
}

func (u *upload) survey() error {
	var manifest []string
	for _, entry := range u.Entries {
		size, content := describe(entry)
		manifest = append(manifest, entry.Path, path.Dir(entry.Path), transfer.Kind(entry.Mode), size, content)
	}
	u.dialogue.fields(u.Destination, flag(u.Delete), flag(u.private()), u.Owner, u.suffix)
	u.dialogue.fields(manifest...)
	if err := u.dialogue.flush(); err != nil {
		return err
	}
	for {
		answer, err := u.dialogue.answer(2)
		switch {
		case err != nil || answer[0] == "end":
			return err
		case answer[0] == "extra":
			u.extras = append(u.extras, answer[1])
		default:
			u.found[answer[1]] = answer[0]
		}
	}
}

// clearWay orders the removal of extras and of what stands in an entry's way, if that is allowed.
func (u *upload) clearWay() error {
	var doomed []string
	kept := map[string]bool{}
	// To Windows, Web.config is the web.config that was to be spared.
	folded := []string{strings.ToUpper(comm.OwnFolder)}
	for _, pattern := range u.Exclude {
		folded = append(folded, strings.ToUpper(pattern))
	}
	for _, name := range u.extras {
		if kept[name] || comm.Excluded(u.Exclude, name) || comm.Excluded(folded, strings.ToUpper(name)) {
			kept[path.Dir(name)] = true
		} else {
			doomed = append(doomed, name)
		}
	}
	for _, entry := range u.Entries {
		found := u.found[entry.Path]
		if found == "" || found == same || (found == "folder") == entry.Mode.IsDir() {
			continue
		}
		if !u.Delete || entry.Path == "." || kept[entry.Path] {
			return transfer.Conflict(path.Join(u.Destination, entry.Path), found, transfer.Kind(entry.Mode))
		}
		doomed = append(doomed, entry.Path)
	}
	for _, name := range doomed {
		u.dialogue.fields("remove", name)
	}
	u.result.Deleted = len(doomed)
	return nil
}

func (u *upload) sendEntries(ctx context.Context) error {
	var total int64
	var links []comm.Entry
	for _, entry := range u.Entries {
		if entry.Mode.IsRegular() && u.found[entry.Path] != same {
			total += entry.Size
		}
	}
	meter, piece := transfer.NewMeter(u.Progress, total), make([]byte, min(total, pieceSize))
	for _, entry := range u.Entries {
		// Links come last, since Windows must be told whether each points to a folder.
		if entry.Mode&fs.ModeSymlink != 0 {
			links = append(links, entry)
		} else if err := u.sendEntry(ctx, entry, meter, piece); err != nil {
			return err
		}
	}
	for _, link := range links {
		if err := u.sendEntry(ctx, link, meter, piece); err != nil {
			return err
		}
	}
	return nil
}

func (u *upload) sendEntry(ctx context.Context, entry comm.Entry, meter io.Writer, piece []byte) error {
	unchanged := u.found[entry.Path] == same
	switch size, content := describe(entry); {
	case unchanged:
	case entry.Mode.IsRegular():
		if u.suffix != "" && u.found[entry.Path] == "file" {
			u.result.BackedUp++
		}
		if entry.Path == "." {
			u.written[u.Destination+"/.."] = true
		} else {
			u.written[u.Destination+"/"+path.Dir(entry.Path)] = true
		}
		u.dialogue.fields("file", entry.Path, size, content)
		if err := u.sendContent(ctx, entry, meter, piece); err != nil {
			return err
		}
	default:
		u.dialogue.fields(transfer.Kind(entry.Mode), entry.Path, size, content)
	}
	if u.Owner != "" && !unchanged {
		u.dialogue.fields("own", entry.Path)
	}
	switch {
	case entry.Mode.IsDir() && !unchanged:
		u.result.Adjusted++
	case entry.Mode.IsDir():
	case unchanged:
		u.result.Unchanged++
	default:
		u.result.Copied++
	}
	return nil
}

// adjustAccess corrects the access to the entries whose content is right, and counts those that needed it.
func (u *upload) adjustAccess() error {
	ordered := false
	for _, entry := range u.Entries {
		protect := entry.Mode.IsRegular() && u.private()
		if u.found[entry.Path] == same && (protect || u.Owner != "") {
			u.dialogue.fields("adjust", entry.Path, flag(protect))
			ordered = true
		}
	}
	if !ordered {
		return nil
	}
	u.dialogue.fields("count", ".")
	if err := u.dialogue.flush(); err != nil {
		return err
	}
	answer, err := u.dialogue.answer(1)
	if err != nil {
		return err
	}
	count, err := strconv.Atoi(answer[0])
	u.result.Adjusted += count
	return err
}

func (u *upload) sendContent(ctx context.Context, entry comm.Entry, meter io.Writer, piece []byte) error {
	content, err := transfer.Open(entry)
	if err != nil {
		return err
	}
	defer content.Close()
	for left := entry.Size; left > 0; {
		n, err := io.ReadFull(io.TeeReader(content, meter), piece[:min(left, int64(len(piece)))])
		// The input is closed only some time after ctx has ended, by when the file could be whole.
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		u.dialogue.frame(piece[:n])
		if _, err := u.dialogue.input.Write(nil); err != nil { // the writer remembers its first failure
			return errHungUp
		}
		left -= int64(n)
		u.result.Bytes += int64(n)
	}
	return nil
}
