package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/runtime"
)

// joinKind is the kind of node that stands for nothing but the meeting of many waits.
const joinKind = "join"

type shape struct{ dot, mermaidOpen, mermaidClose string }

var shapes = map[string]shape{
	"resource":    {"box", "[", "]"},
	"data":        {"cylinder", "[(", ")]"},
	"task":        {"ellipse", "([", "])"},
	"module":      {"folder", "[[", "]]"},
	"provider":    {"hexagon", "{{", "}}"},
	"output":      {"note", ">", "]"},
	"requirement": {"diamond", "{", "}"},
	joinKind:      {"point", "((", "))"},
}

var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// DOT writes a graph for Graphviz.
func DOT(w io.Writer, graph *runtime.Graph) error {
	out := bufio.NewWriter(w)
	out.WriteString("digraph starprov {\n  rankdir=LR\n")
	for i, node := range graph.Nodes {
		fmt.Fprintf(out, "  n%d [label=\"%s\" shape=%s", i, dotText.Replace(label(node)), shapes[node.Kind].dot)
		if place := placeInHCL(node); place != "" {
			fmt.Fprintf(out, " tooltip=\"%s\"", dotText.Replace(place))
		}
		out.WriteString("]\n")
	}
	for i, members := range groupMembers(graph) {
		fmt.Fprintf(out, "  subgraph cluster_%d { label=\"group\" style=dashed %s }\n", i, strings.Join(members, " "))
	}
	for _, edge := range graph.Edges {
		fmt.Fprintf(out, "  n%d -> n%d\n", edge.From, edge.To)
	}
	out.WriteString("}\n")
	return out.Flush()
}

// Mermaid writes a graph as a Mermaid flowchart.
func Mermaid(w io.Writer, graph *runtime.Graph) error {
	out := bufio.NewWriter(w)
	out.WriteString("flowchart LR\n")
	for i, node := range graph.Nodes {
		shape := shapes[node.Kind]
		fmt.Fprintf(out, "  n%d%s\"%s\"%s\n", i, shape.mermaidOpen, mermaidText(label(node)), shape.mermaidClose)
		if place := placeInHCL(node); place != "" {
			fmt.Fprintf(out, "  %%%% n%d: %s\n", i, mermaidText(place))
		}
	}
	for i, members := range groupMembers(graph) {
		fmt.Fprintf(out, "  subgraph g%d [group]\n    %s\n  end\n", i, strings.Join(members, "\n    "))
	}
	for _, edge := range graph.Edges {
		fmt.Fprintf(out, "  n%d --> n%d\n", edge.From, edge.To)
	}
	return out.Flush()
}

func label(node runtime.GraphNode) string {
	if node.Kind == joinKind {
		return " "
	}
	return terminal.Escape(node.Address)
}

var hclFile = lazyre.New(`\.(tf|tofu)(\.json)?$`)

// placeInHCL returns the line of a Terraform module that declares a node, whose address is not written there, or "".
func placeInHCL(node runtime.GraphNode) string {
	if !hclFile().MatchString(node.Pos.File) {
		return ""
	}
	return terminal.Escape(fmt.Sprintf("%s:%d", node.Pos.File, node.Pos.Line))
}

// mermaidText writes as a character code whatever Mermaid could take for markup.
func mermaidText(text string) string {
	var coded strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ._-/:", r) {
			coded.WriteRune(r)
		} else {
			fmt.Fprintf(&coded, "#%d;", r)
		}
	}
	return coded.String()
}

// groupMembers lists the ids of the nodes in each group.
func groupMembers(graph *runtime.Graph) [][]string {
	groupOf := map[string]int{}
	for i, group := range graph.Groups {
		for _, wave := range group.Waves {
			for _, address := range wave {
				groupOf[address] = i
			}
		}
	}
	members := make([][]string, len(graph.Groups))
	for i, node := range graph.Nodes {
		if group, grouped := groupOf[node.Address]; grouped && node.Kind != joinKind {
			members[group] = append(members[group], fmt.Sprintf("n%d", i))
		}
	}
	return members
}
