package jinja

import (
	"path"
	"path/filepath"
	"strings"

	"go.starlark.net/starlark"
)

func pathFilters() functions {
	changes := func(change func(string) string) function {
		return function{"", func(_ *run, c *call) value { return starlark.String(change(c.subjectText())) }}
	}
	return functions{
		"basename":     changes(func(text string) string { return text[strings.LastIndexByte(text, '/')+1:] }),
		"dirname":      changes(func(text string) string { return folderOf(text, "/") }),
		"normpath":     changes(normalPath),
		"win_basename": {"", windowsPart},
		"win_dirname":  {"", windowsPart},
		"splitext":     {"", splitExtension},
		"path_join":    {"", joinPaths},
		"relpath":      {"start", relativePath},
	}
}

func folderOf(text, separators string) string {
	folder := text[:strings.LastIndexAny(text, separators)+1]
	if trimmed := strings.TrimRight(folder, separators); trimmed != "" {
		return trimmed
	}
	return folder
}

// normalPath keeps exactly two slashes at the start, as POSIX does.
func normalPath(text string) string {
	if strings.HasPrefix(text, "//") && !strings.HasPrefix(text, "///") {
		return "/" + path.Clean(text)
	}
	return path.Clean(text)
}

func windowsPart(_ *run, c *call) value {
	const separators = `\/`
	text, drive := c.subjectText(), ""
	if len(text)-len(strings.TrimLeft(text, separators)) > 1 || !isASCII(text[:min(1, len(text))]) {
		c.fail("only a path with a drive's letter, or with none, is supported")
	}
	if len(text) > 1 && text[1] == ':' && !strings.Contains(separators, text[:1]) {
		drive, text = text[:2], text[2:]
	}
	if c.name == "win_basename" {
		return starlark.String(text[strings.LastIndexAny(text, separators)+1:])
	}
	folder := folderOf(text, separators)
	if strings.Trim(folder, separators) == "" {
		folder = folder[:min(1, len(folder))]
	}
	return starlark.String(drive + folder)
}

func splitExtension(_ *run, c *call) value {
	text := c.plainText(subjectName)
	extension := path.Ext(strings.TrimLeft(text[strings.LastIndexByte(text, '/')+1:], "."))
	return newTuple(starlark.String(strings.TrimSuffix(text, extension)), starlark.String(extension))
}

func joinPaths(r *run, c *call) value {
	if is[starlark.String](c.subject) {
		return c.subject
	}
	if !is[*list](c.subject) || !truth(c.subject) {
		c.wrongType(subjectName, "a string, or a list that is not empty")
	}
	joined := ""
	for _, item := range r.items(c.subject) {
		part, ok := item.(starlark.String)
		switch {
		case !ok:
			c.fail("an item is %s, not a string", aType(item))
		case strings.HasPrefix(string(part), "/"):
			joined = ""
		case joined != "" && !strings.HasSuffix(joined, "/"):
			joined += "/"
		}
		joined = r.concat(joined, string(part))
	}
	return starlark.String(joined)
}

func relativePath(_ *run, c *call) value {
	target, start := c.subjectText(), c.text("start")
	relative, err := filepath.Rel(path.Clean(start), path.Clean(target))
	if err != nil || !path.IsAbs(target) || !path.IsAbs(start) {
		c.fail("both paths must be absolute")
	}
	return starlark.String(path.Clean(filepath.ToSlash(relative)))
}
