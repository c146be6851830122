package posix

import (
	"fmt"
	"maps"
	"path"
	"slices"
)

// keepOwnerScript defines `sp_keep_owner UID GID OLD FILE...`, where OLD is a file with that owner
// and group. It notes in $sp_lost what it could not keep, for `sp_if_lost ID COMMAND...`.
const keepOwnerScript = `sp_lost=' '
sp_keep_owner() {
	sp_uid=$1 sp_gid=$2 sp_old=$3 sp_ours=true
	shift 3
	for sp_file in "$sp_old" "$@"; do [ -O "$sp_file" ] && [ -G "$sp_file" ] || sp_ours=false; done
	if $sp_ours || chown "$sp_uid:$sp_gid" "$@" 2>/dev/null; then return; fi
	[ -O "$sp_old" ] || sp_lost="$sp_lost u$sp_uid "
	chgrp "$sp_gid" "$@" 2>/dev/null || sp_lost="$sp_lost g$sp_gid "
}
sp_if_lost() { case $sp_lost in *" $1 "*) shift; "$@" ;; esac; }`

// keepAttributesScript defines `sp_keep_attributes FOLDER STAGE FILE...`, which gives the files in
// STAGE the ACLs, extended attributes and SELinux labels of their namesakes in FOLDER.
//
// GNU's cp does all of that in one call, but it may be built without ACLs, or leave one that a file has
// inherited from the folder. An ACL must be exact: under one, a mode's group bits are only a limit,
// and without it they would be the group's rights. The rest is kept where that can be done.
const keepAttributesScript = `sp_shows_acl() {
	case "
$(ls -ldn "$@")" in *"
"??????????+*) return 0 ;; esac
	return 1
}
sp_has_acl() {
	if sp_shows_acl "$@"; then return; fi
	command -v getfacl >/dev/null || return
	case $(getfacl "$@" 2>/dev/null) in *"
mask::"*) return 0 ;; esac
	return 1
}
sp_clone() { cp -p "$1" "$sp_copy" && chmod u+w "$sp_copy" && cat "$2" >"$sp_copy" && mv -f "$sp_copy" "$2"; }
sp_keep_acl() {
	sp_has_acl "$1" "$2" || return 0
	if command -v setfacl >/dev/null && sp_acl=$(getfacl "$1"); then
		if printf '%s\n' "$sp_acl" | setfacl -b -n -M - "$2"; then return; fi
	fi
	$sp_copied || sp_clone "$1" "$2" || return
	if sp_has_acl "$1"; then sp_has_acl "$2"; else ! sp_has_acl "$2"; fi
}
sp_keep_attributes() (
	cd -P "$1"
	sp_stage=$2 sp_copy=$2/$2.copy sp_copied=true
	shift 2
	if cp --attributes-only --preserve=all --no-preserve=ownership,timestamps,links "$@" "$sp_stage" 2>/dev/null; then
		sp_shows_acl "$sp_stage" "$@" || exit 0
	else
		sp_copied=false
		if command -v getfattr >/dev/null; then
			getfattr -d -m '^(user|trusted|security.selinux)' "$@" | (cd "$sp_stage" && setfattr --restore=-) || :
		fi 2>/dev/null
		sp_has_acl "$sp_stage" "$@" || exit 0
	fi
	for sp_file; do
		sp_keep_acl "$sp_file" "$sp_stage/$sp_file" 2>/dev/null && continue
		printf '` + aclText + ` %s\n' "${sp_file#./}" >&2
		exit 1
	done
)`

const aclText = "cannot keep the ACL of"

// replacements is what the new files of an upload take over from the ones that they replace.
type replacements struct {
	// owners and narrowings hold staged paths by the command to run on them.
	owners, narrowings map[string][]string
	// examples holds one old file for each user and group id.
	examples map[[2]string]string
	// names holds the files in each folder.
	names map[string][]string
	// nonEmpty is a staged file with content, if there is one.
	nonEmpty string
}

func newReplacements() replacements {
	return replacements{
		owners:     map[string][]string{},
		narrowings: map[string][]string{},
		examples:   map[[2]string]string{},
		names:      map[string][]string{},
	}
}

// replace notes that file takes the place of old.
func (p *plan) replace(file stagedFile, old fileInfo) {
	r := &p.replacements
	name := p.target.name(file.Path)
	r.names[path.Dir(name)] = append(r.names[path.Dir(name)], "./"+path.Base(name))
	if file.Size > 0 {
		r.nonEmpty = file.staged
	}
	if p.up.Owner != "" && p.up.Group != "" {
		return
	}
	ids := [2]string{old.uid, old.gid}
	if r.examples[ids] == "" {
		r.examples[ids] = "./" + name
	}
	command := fmt.Sprintf("sp_keep_owner %s {}", quoteAll([]string{old.uid, old.gid, r.examples[ids]}))
	r.owners[command] = append(r.owners[command], file.staged)
	if p.up.Mode != nil {
		return
	}
	// The rights of an owner or a group that cannot be kept must not pass to the writer's.
	narrow := func(id, change string) {
		command := fmt.Sprintf("sp_if_lost %s chmod %s {}", quote(id), change)
		r.narrowings[command] = append(r.narrowings[command], file.staged)
	}
	mode := p.modeOf(file.Entry)
	if p.up.Owner == "" && mode&0o4000 != 0 {
		narrow("u"+old.uid, "u-s")
	}
	if p.up.Group == "" && (mode&0o2000 != 0 || mode>>3&^mode&0o7 != 0) {
		narrow("g"+old.gid, "g=o,g-s")
	}
}

func (r *replacements) keepOwners(s *script) {
	if len(r.owners) > 0 {
		s.add("%s", keepOwnerScript)
		s.eachOf(r.owners)
	}
}

func (r *replacements) keepAttributes(s *script, stage string) {
	if len(r.names) > 0 {
		s.add("%s", keepAttributesScript)
	}
	for _, folder := range slices.Sorted(maps.Keys(r.names)) {
		s.each(fmt.Sprintf("sp_keep_attributes %s ./%s {}", quote("./"+folder), stage), r.names[folder])
	}
	if r.nonEmpty != "" {
		s.add("[ -s %s ] || { echo 'cp --attributes-only emptied the file, as coreutils before 8.17 does' >&2; exit 1; }", quote(r.nonEmpty))
	}
}
