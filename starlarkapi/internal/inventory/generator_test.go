package inventory_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator draws an inventory in which many places set the same few variables.
type generator struct {
	random *rand.Rand
	files  map[string]string
	// values counts those that were drawn, so that each is another.
	values int
}

var (
	// A group's children come later in this list, which is not sorted, so that depth and name disagree.
	groupNames  = []string{"all", "prod", "eu", "web", "db", "canary", "app"}
	hostEntries = []string{"web1", "web[1:3]", "web[02:06:2].example.com", "db-[a:b]", "db-a:2222", "192.0.2.[1:2]", "cache", "node[8:10]:22"}
	hostNames   = []string{"web1", "web2", "web04.example.com", "db-a", "192.0.2.1", "cache", "node9"}
	iniValues   = []string{"%d", "word%d", "%d.5", "'%d'", `"[%d, True]"`, "0%d", "1.2.%d", `"a %d"`, `"{'k': %d}"`, "-%d", "%d,", "%de1", "%d_0"}
	yamlValues  = []string{"%d", "word%d", "%d.5", "'%d'", "[%d, yes, off]", "0%d", "{k: %d}", "%d:30", "%de1", "0x%d"}
)

func (g *generator) pick(from []string) string { return from[g.random.IntN(len(from))] }

func (g *generator) sometimes() bool { return g.random.IntN(3) == 0 }

// variables returns some, each as format writes its name and value.
func (g *generator) variables(format string, values []string) (drawn []string) {
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		if g.random.IntN(4) == 0 {
			g.values++
			drawn = append(drawn, fmt.Sprintf(format, name, fmt.Sprintf(g.pick(values), g.values)))
		}
	}
	return drawn
}

// inventory fills files, and returns the inventory's path among them.
func (g *generator) inventory() string {
	path := "site"
	switch g.random.IntN(3) {
	case 0:
		path = "site/hosts"
		g.files[path] = g.ini()
	case 1:
		path = g.pick([]string{"site/hosts", "site/hosts.yml"})
		g.files[path] = g.yaml()
	default:
		g.files[g.pick([]string{"site/a.ini", "site/z"})] = g.ini()
		g.files["site/m.yaml"] = g.yaml()
	}
	for _, top := range []string{"site/", ""} {
		g.variableFiles(top+"group_vars/", append([]string{"ungrouped"}, groupNames...))
		g.variableFiles(top+"host_vars/", hostNames)
	}
	return path
}

func (g *generator) variableFiles(folder string, names []string) {
	for _, name := range names {
		for _, ending := range []string{".yml", ".yaml", "/main.yml", "/more"} {
			if g.random.IntN(6) == 0 {
				g.files[folder+name+ending] = strings.Join(g.variables("%s: %s\n", yamlValues), "")
			}
		}
	}
}

func (g *generator) hosts() (entries []string) {
	for _, i := range g.random.Perm(len(hostEntries))[:g.random.IntN(4)] {
		entries = append(entries, hostEntries[i])
	}
	return entries
}

func (g *generator) children(of int) (names []string) {
	for _, i := range g.random.Perm(len(groupNames)) {
		if i > of && g.sometimes() {
			names = append(names, groupNames[i])
		}
	}
	return names
}

func (g *generator) ini() string {
	hostLines := func(entries []string) (lines string) {
		for _, entry := range entries {
			lines += entry + strings.Join(g.variables(" %s=%s", iniValues), "") + "\n"
		}
		return lines
	}
	var sections []string
	for i, name := range groupNames {
		variables := g.variables("%s=%s\n", iniValues)
		if g.sometimes() {
			variables = append(variables, fmt.Sprintf("ansible_group_priority=%d\n", g.random.IntN(3)))
		}
		sections = append(sections, "["+name+"]\n"+hostLines(g.hosts()), "["+name+":vars]\n"+strings.Join(variables, ""),
			"["+name+":children]\n"+strings.Join(g.children(i), "\n")+"\n")
	}
	g.random.Shuffle(len(sections), func(i, j int) { sections[i], sections[j] = sections[j], sections[i] })
	return hostLines(append(g.hosts(), "lone")) + strings.Join(sections, "")
}

func (g *generator) yaml() string {
	text := "ungrouped:\n  hosts: lone\n"
	for _, i := range g.random.Perm(len(groupNames)) {
		text += groupNames[i] + ":\n  vars: {" + strings.Join(g.variables("%s: %s", yamlValues), ", ") + "}\n  children:\n"
		for _, child := range g.children(i) {
			text += "    " + child + ":\n"
			if g.sometimes() {
				text += "      hosts: " + g.pick(hostNames) + "\n"
			}
		}
		text += "  hosts:\n"
		for _, entry := range g.hosts() {
			text += "    " + entry + ":\n" + strings.Join(g.variables("      %s: %s\n", yamlValues), "")
		}
	}
	return text
}

func (g *generator) patterns(count int) (patterns []string) {
	terms := []string{"web*", "*.example.com", "db-?", "*", "~(web|db).*", "~.*[12]$", "all[1]", "all[1:3]", "prod[-1]", "all[2:]", "ungrouped", "c*", "node[89]*", "192.0.2.*"}
	for range count {
		var parts []string
		for range 1 + g.random.IntN(3) {
			from := [][]string{groupNames, groupNames, terms, hostNames}[g.random.IntN(4)]
			parts = append(parts, g.pick([]string{"", "", "", "&", "!"})+g.pick(from))
		}
		patterns = append(patterns, strings.Join(parts, g.pick([]string{":", ",", ", "})))
	}
	return patterns
}
