package facts

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/value"
)

// report holds what a script printed: the values of each name, in order.
type report map[string][]string

func (r report) get(name string) string {
	if len(r[name]) == 0 {
		return ""
	}
	return strings.TrimSpace(r[name][0])
}

func readReport(lines []string) report {
	r := report{}
	for _, line := range lines {
		if name, text, ok := strings.Cut(strings.TrimSuffix(line, "\r"), "="); ok {
			r[name] = append(r[name], text)
		}
	}
	return r
}

// parse returns the facts in a script's output. One that the machine does not have is null.
func parse(output string) value.Value {
	r := readReport(strings.Split(output, "\n"))
	d := distributionOf(r)
	major, _, _ := strings.Cut(d.version, ".")
	hostname, _, _ := strings.Cut(r.get("node"), ".")
	addresses, ipv4 := addressesOf(r)
	return value.Map(
		textField("os_family", d.family),
		textField("system", r.get("system")),
		textField("distribution", d.name),
		textField("distribution_version", d.version),
		textField("distribution_major_version", major),
		textField("distribution_release", d.release),
		textField("architecture", architectureOf(r.get("machine"))),
		textField("kernel", r.get("kernel")),
		textField("hostname", hostname),
		textField("fqdn", fqdnOf(r)),
		textField("ipv4", ipv4),
		value.Field{Key: "addresses", Value: values.Strings(addresses)},
		countField("cpus", number(r.get("cpus"))),
		countField("memory_mb", memoryOf(r)>>20),
		textField("service_manager", serviceManagerOf(r)),
		textField("package_manager", packageManagerOf(r, d.family)),
		textField("selinux", cmp.Or(map[string]string{"1": "enforcing", "0": "permissive"}[r.get("selinux")], "disabled")),
		textField("user", r.get("user")),
		textField("home", r.get("home")),
	)
}

// Names lists the facts.
func Names() []string { return value.Keys(parse("")) }

func textField(name, text string) value.Field {
	if text == "" {
		return value.Field{Key: name}
	}
	return value.Field{Key: name, Value: value.String(text)}
}

func countField(name string, count int64) value.Field {
	if count <= 0 {
		return value.Field{Key: name}
	}
	return value.Field{Key: name, Value: value.Int(count)}
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // zero stands for not known
	return n
}

// wordAfter returns the word that follows marker in a line, or "".
func wordAfter(line, marker string) string {
	words := strings.Fields(line)
	if i := slices.Index(words, marker); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

func memoryOf(r report) int64 {
	return cmp.Or(number(wordAfter(r.get("memory"), "MemTotal:"))<<10, number(r.get("memory_bytes")))
}

func architectureOf(machine string) string {
	if slices.Contains([]string{"i486", "i586", "i686"}, machine) {
		return "i386"
	}
	return machine
}

func fqdnOf(r report) string {
	node, domain := r.get("node"), r.get("domain")
	if domain != "" && domain != "(none)" && !strings.HasSuffix(node, "."+domain) {
		return node + "." + domain
	}
	return cmp.Or(r.get("fqdn"), node)
}

func serviceManagerOf(r report) string {
	switch system := r.get("system"); {
	case r.get("service_manager") != "":
		return r.get("service_manager")
	case system == "Darwin":
		return "launchd"
	case strings.HasSuffix(system, "BSD"):
		return "bsdinit"
	case r.get("init") == "runit":
		return "runit"
	case r.get("init_scripts") != "":
		return "sysvinit"
	case system == "Linux":
		return "service"
	}
	return ""
}

// packageManagerOf prefers the family's own, since a machine may have another's installed as a tool.
func packageManagerOf(r report, family string) string {
	own := map[string][]string{
		"Debian": {"apt-get"}, "RedHat": {"dnf5", "dnf", "yum"}, "Suse": {"zypper"}, "Alpine": {"apk"}, "Archlinux": {"pacman"},
	}[family]
	spellings := map[string]string{
		"apt-get": "apt", "emerge": "portage", "xbps-install": "xbps", "pkg": "pkgng", "pkg_add": "openbsd_pkg", "brew": "homebrew",
	}
	for _, program := range slices.Concat(own, r["program"]) {
		if slices.Contains(r["program"], program) {
			return cmp.Or(spellings[program], program)
		}
	}
	return ""
}

// addressesOf returns the addresses that other machines may reach, IPv4 first, and the one of the default route.
func addressesOf(r report) (all []string, ipv4 string) {
	route := strings.Join(r["route"], " ")
	routedDevice := cmp.Or(wordAfter(route, "dev"), wordAfter(route, "interface:"))
	found, routed := r["address"], append([]string{wordAfter(r.get("route"), "src")}, r["routed"]...)
	note := func(device, line string) {
		address := strings.TrimPrefix(cmp.Or(wordAfter(line, "inet"), wordAfter(line, "inet6")), "addr:")
		found = append(found, address)
		if strings.TrimSuffix(device, ":") == routedDevice {
			routed = append(routed, address)
		}
	}
	for _, line := range r["interface"] { // 2: eth0 inet 10.0.0.5/24 ...
		if words := strings.Fields(line); len(words) > 1 {
			note(words[1], line)
		}
	}
	device := ""
	for _, line := range r["ifconfig"] { // a device's first line is not indented
		if words := strings.Fields(line); len(words) > 0 && strings.HasPrefix(line, words[0]) {
			device = words[0]
		}
		note(device, line)
	}
	all = reachable(found)
	for _, address := range append(reachable(routed), all...) {
		if !strings.Contains(address, ":") {
			return all, address
		}
	}
	return all, ""
}

func reachable(texts []string) []string {
	var v4, v6 []string
	for _, text := range texts {
		text, _, _ = strings.Cut(text, "/")
		switch address, err := netip.ParseAddr(text); {
		case err != nil || !address.IsGlobalUnicast():
		case address.Is4():
			v4 = append(v4, address.String())
		default:
			v6 = append(v6, address.String())
		}
	}
	return append(v4, v6...)
}
