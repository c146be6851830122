read_file("files/motd.tmp") ### cannot read files/motd.tmp: no such file or directory hint: did you mean motd.tmpl\?
read_file("built/later") ### depends_on = \[task\]
read_file("files") ### not a regular file
template("files/motd.tmpl", ownr = "a", users = []) ### files/motd.tmpl needs a value for owner hint: did you mean ownr\? note: files/motd.tmpl:1
template("files/motd.tmpl", ownr = null_resource("a").id, users = []) ### needs a value for owner
template("files/motd.tmpl", owner = "a", users = [{}]) ### no value for "name".*files/motd.tmpl:2
template("files/unclosed.tmpl") ### unexpected EOF.*files/unclosed.tmpl
template("files/terraform.tmpl", port = 1) ### has \$\{port\}.*write \{\{.port\}\}.*terraform.tmpl:2
glob("files/[") ### is not a pattern
---
load("lib/nams.star", "greet") ### cannot read lib/nams.star: .* did you mean names.star\?
---
load("lib/names.star", "gret", "greet") ### lib/names.star does not define gret hint: did you mean greet\?
gret(greet("a"))
file() ### destination is missing
---
load("lib/names.star", "known")
known.append("b") ### frozen
---
load("lib/names.star", "misplaced")
misplaced() ### lib/names.star:\d+:\d+: cannot read note.txt.*write path\("note.txt"\)
---
load("lib/sub/cycle.star", "a") ### lib/sub/cycle.star:1:1: these files load each other: main.star -> lib/sub/cycle.star -> main.star
---
load("@std//packages.star", "package")
package("a b") ### ^"a b" is not a valid package name[^@]*$
---
load("nowhere.star", "a") ### hint: a load's path starts at
