package facts

import (
	"cmp"
	"strings"
)

type distribution struct{ name, family, version, release string }

// distributions gives names and families by the ID of os-release, spelled as Ansible's facts have them.
var distributions = map[string]distribution{
	"debian":              {name: "Debian", family: "Debian"},
	"raspbian":            {name: "Debian", family: "Debian"},
	"ubuntu":              {name: "Ubuntu", family: "Debian"},
	"linuxmint":           {name: "Linux Mint", family: "Debian"},
	"kali":                {name: "Kali", family: "Debian"},
	"devuan":              {name: "Devuan", family: "Debian"},
	"rhel":                {name: "RedHat", family: "RedHat"},
	"centos":              {name: "CentOS", family: "RedHat"},
	"fedora":              {name: "Fedora", family: "RedHat"},
	"rocky":               {name: "Rocky", family: "RedHat"},
	"almalinux":           {name: "AlmaLinux", family: "RedHat"},
	"ol":                  {name: "OracleLinux", family: "RedHat"},
	"amzn":                {name: "Amazon", family: "RedHat"},
	"suse":                {name: "SUSE", family: "Suse"},
	"sles":                {name: "SLES", family: "Suse"},
	"opensuse-leap":       {name: "openSUSE Leap", family: "Suse"},
	"opensuse-tumbleweed": {name: "openSUSE Tumbleweed", family: "Suse"},
	"alpine":              {name: "Alpine", family: "Alpine"},
	"arch":                {name: "Archlinux", family: "Archlinux"},
	"gentoo":              {name: "Gentoo", family: "Gentoo"},
	"flatcar":             {name: "Flatcar", family: "Flatcar"},
}

func distributionOf(r report) distribution {
	switch system := r.get("system"); system {
	case "Linux":
		return linuxDistribution(r)
	case "Win32NT":
		return distribution{name: r.get("caption"), family: "Windows", version: r.get("kernel")}
	case "Darwin":
		return distribution{name: "MacOSX", family: "Darwin", version: r.get("macos"), release: r.get("kernel")}
	default:
		version, _, _ := strings.Cut(r.get("kernel"), "-")
		return distribution{name: system, family: system, version: version, release: r.get("kernel")}
	}
}

func linuxDistribution(r report) distribution {
	release := readReport(r["release"])
	field := func(name string) string { return strings.Trim(release.get(name), `"'`) }
	d := distributions[field("ID")]
	for relative := range strings.FieldsSeq(field("ID_LIKE")) {
		d.family = cmp.Or(d.family, distributions[relative].family)
	}
	d.name = cmp.Or(d.name, field("NAME"), "OtherLinux")
	d.family = cmp.Or(d.family, d.name)
	d.version = field("VERSION_ID")
	if exact := r.get("debian_version"); d.name == "Debian" && strings.HasPrefix(exact, d.version+".") {
		d.version = exact
	}
	_, inBrackets, _ := strings.Cut(field("VERSION"), "(")
	d.release = cmp.Or(field("VERSION_CODENAME"), strings.TrimSuffix(inBrackets, ")"))
	return d
}
