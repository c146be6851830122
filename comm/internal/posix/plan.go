package posix

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// stageName is the name of the private folders that a shell makes.
func stageName(token string) string { return ".starprov-" + token }

// stagedFile is a file to send, and where it waits to be moved into place.
type stagedFile struct {
	comm.Entry
	staged string
}

// plan is the work of one upload; its paths start at the target's base.
//
// What is new in a folder is first built in a private stage inside that folder. So it is on the
// right file system, inherits what the folder passes on, and nobody can open it before its mode
// and owner are right. A new subfolder is built whole, and moves in with one rename.
type plan struct {
	up     comm.Upload
	target *target
	stage  string

	// staged holds where each new folder is built, and moves what goes into each existing folder.
	staged  map[string]string
	moves   map[string][]string
	folders []string
	files   []stagedFile
	links   script
	// owned holds the paths that get the upload's owner, and modes holds paths by their chmod command.
	owned        []string
	modes        map[string][]string
	replacements replacements
	// backups keeps the files that are replaced.
	backups script
	result  comm.Transfer
}

func newPlan(up comm.Upload, s *target, token string) *plan {
	p := &plan{
		up:           up,
		target:       s,
		stage:        stageName(token),
		staged:       map[string]string{},
		moves:        map[string][]string{},
		replacements: newReplacements(),
		modes:        map[string][]string{},
	}
	for _, entry := range up.Entries {
		if old, exists := s.existing[entry.Path]; exists && (entry.Mode.IsDir() || s.same[entry.Path]) {
			p.keep(entry, old)
		} else {
			p.create(entry)
		}
	}
	p.result.Deleted = len(s.unwanted)
	return p
}

// keep corrects the owner and mode of something whose content is right.
func (p *plan) keep(entry comm.Entry, old fileInfo) {
	name := "./" + p.target.name(entry.Path)
	isOwned := slices.Contains([]string{"", old.user, old.uid}, p.up.Owner) && slices.Contains([]string{"", old.group, old.gid}, p.up.Group)
	isRight := isOwned && (!entry.Mode.IsRegular() || p.modeOf(entry) == old.permissions)
	if !isOwned {
		p.own(name)
	}
	if !isRight {
		p.result.Adjusted++
	}
	if !isRight && entry.Mode.IsRegular() {
		p.chmod(name, p.modeOf(entry))
	}
	if !entry.Mode.IsDir() {
		p.result.Unchanged++
	}
}

func (p *plan) create(entry comm.Entry) {
	folder, base := path.Split(p.target.name(entry.Path))
	folder = path.Clean(folder)
	staged := p.staged[folder] + "/" + base
	if p.staged[folder] == "" {
		staged = p.stageIn(folder) + "/" + base
		p.moves[folder] = append(p.moves[folder], staged)
	}
	p.own(staged)
	switch entry.Mode.Type() {
	case fs.ModeDir:
		p.staged[p.target.name(entry.Path)] = staged
		p.folders = append(p.folders, staged)
		p.result.Adjusted++
		return
	case fs.ModeSymlink:
		p.links.add("ln -s -- %s %s", quote(entry.Target), quote(staged))
	default:
		file := stagedFile{entry, staged}
		p.files = append(p.files, file)
		if old, exists := p.target.existing[entry.Path]; exists && old.kind.IsRegular() {
			p.replace(file, old)
		}
		p.result.Bytes += entry.Size
		p.chmod(staged, p.modeOf(entry))
	}
	p.result.Copied++
}

// backupScript prefers a second name for the old file, which is as private as that ever was.
const backupScript = `sp_back_up() { ln "$1" "$2" 2>/dev/null || (umask 077; cp -p "$1" "$2"); }`

// keepReplaced has each file that is replaced stay under its name plus suffix, unless that is empty.
func (p *plan) keepReplaced(suffix string) {
	for _, file := range p.files {
		old, exists := p.target.existing[file.Path]
		if suffix == "" || !exists || !old.kind.IsRegular() {
			continue
		}
		if p.result.BackedUp == 0 {
			p.backups.add("%s", backupScript)
		}
		name := "./" + p.target.name(file.Path)
		p.backups.add("sp_back_up %s %s", quote(name), quote(name+suffix))
		p.result.BackedUp++
	}
}

func (p *plan) modeOf(entry comm.Entry) uint32 {
	old, replaces := p.target.existing[entry.Path]
	switch {
	case p.up.Mode != nil:
		return *p.up.Mode & 0o7777
	case !replaces || !old.kind.IsRegular():
		return uint32(entry.Mode.Perm())
	case entry.Mode&0o100 == 0:
		return old.permissions &^ 0o111
	case old.permissions&0o100 == 0:
		return old.permissions | 0o100 | old.permissions&0o044>>2
	}
	return old.permissions
}

func (p *plan) own(name string) {
	if p.up.Owner != "" || p.up.Group != "" {
		p.owned = append(p.owned, name)
	}
}

func (p *plan) chmod(name string, mode uint32) {
	command := fmt.Sprintf("chmod %04o {}", mode)
	p.modes[command] = append(p.modes[command], name)
}

func (p *plan) stageIn(folder string) string { return "./" + path.Join(folder, p.stage) }

func (p *plan) stages() []string {
	var stages []string
	for _, folder := range slices.Sorted(maps.Keys(p.moves)) {
		stages = append(stages, p.stageIn(folder))
	}
	return stages
}

func (p *plan) isEmpty() bool {
	return len(p.moves)+len(p.owned)+len(p.modes)+len(p.target.unwanted) == 0
}

// prepare makes all that is new, but for the files. Like the other scripts, it runs in the base.
func (p *plan) prepare() string {
	var s script
	for _, folder := range slices.Sorted(maps.Keys(p.moves)) { // mkdir's own error would name the stage, which the user never heard of
		s.add(`[ -w %s ] || { printf 'cannot write in %%s/: Permission denied, or read-only\n' %s >&2; exit 1; }`,
			quote("./"+folder), quote(strings.TrimSuffix(path.Join(p.target.base, folder), "/")))
	}
	s.each("mkdir -m 700 {}", p.stages())
	for _, folder := range slices.Sorted(maps.Keys(p.moves)) { // BusyBox's -m drops the bit that passes on a group
		s.add("[ ! -g %s ] || [ -g %[2]s ] || chmod g+s %[2]s 2>/dev/null || :", quote("./"+folder), quote(p.stageIn(folder)))
	}
	s.each("mkdir {}", p.folders)
	return s.String() + p.links.String()
}

// commit puts everything in place.
func (p *plan) commit() string {
	var s script
	switch {
	case p.up.Group == "":
		s.add(`sp_own() { chown -h -- %s "$@"; }`, quote(p.up.Owner))
	case p.up.Owner == "":
		s.add(`sp_own() { chgrp -h -- %s "$@"; }`, quote(p.up.Group))
	default:
		s.add(`sp_own() { chown -h -- %s "$@"; }`, quote(p.up.Owner+":"+p.up.Group))
	}
	// The order matters: chown clears set-id bits and capabilities, and an ACL comes with a mode.
	p.replacements.keepOwners(&s)
	s.each("sp_own {}", p.owned)
	p.replacements.keepAttributes(&s, p.stage)
	s.eachOf(p.modes)
	s.eachOf(p.replacements.narrowings)
	s.WriteString(p.backups.String())
	var files, folders []string
	for _, it := range slices.Backward(p.target.unwanted) {
		if it.kind.IsDir() {
			folders = append(folders, "./"+it.path)
		} else {
			files = append(files, "./"+it.path)
		}
	}
	s.each("rm -f {}", files)
	s.each("rmdir {}", folders)
	for _, folder := range slices.Sorted(maps.Keys(p.moves)) {
		s.add("sp_into=%s", quote("./"+folder+"/"))
		s.each(`mv -f {} "$sp_into"`, p.moves[folder])
	}
	return s.String() + p.cleanup()
}

func (p *plan) cleanup() string {
	var s script
	s.each("rm -rf {}", p.stages())
	return s.String()
}
