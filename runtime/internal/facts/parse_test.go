package facts

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for _, c := range []struct{ name, output, want string }{{
		"Debian with two cards", `a greeting of the login
system=Linux
node=web1.example.org
machine=i686
release=ID=debian
release=VERSION_ID="12"
release=VERSION_CODENAME=bookworm
debian_version=12.7
service_manager=systemd
init_scripts=yes
program=dnf
program=apt-get
memory=MemTotal:        2097200 kB
route=default via 10.0.0.1 dev eth1
interface=1: lo    inet 127.0.0.1/8 scope host lo
interface=2: eth0    inet6 2001:db8::5/64 scope global
interface=2: eth0    inet 172.17.0.2/16 brd 172.17.255.255 scope global eth0
interface=3: eth1    inet 10.0.0.5/24 scope global eth1
interface=3: eth1    inet6 fe80::1/64 scope link`,
		`os_family="Debian";distribution_version="12.7";distribution_major_version="12";distribution_release="bookworm";architecture="i386";hostname="web1";fqdn="web1.example.org";` +
			`ipv4="10.0.0.5";addresses=["172.17.0.2", "10.0.0.5", "2001:db8::5"];memory_mb=2048;service_manager="systemd";package_manager="apt";selinux="disabled";cpus=None`,
	}, {
		"Rocky", "system=Linux\nrelease=ID=\"rocky\"\nrelease=VERSION=\"9.4 (Blue Onyx)\"\nrelease=VERSION_ID=\"9.4\"\nselinux=1\nprogram=dnf\nprogram=yum",
		`os_family="RedHat";distribution="Rocky";distribution_major_version="9";distribution_release="Blue Onyx";package_manager="dnf";selinux="enforcing";ipv4=None`,
	}, {
		"a relative of a known one", "system=Linux\nrelease=NAME='Pop!_OS'\nrelease=ID=pop\nrelease=ID_LIKE=\"ubuntu debian\"",
		`os_family="Debian";distribution="Pop!_OS";distribution_version=None`,
	}, {
		"FreeBSD", "system=FreeBSD\nkernel=14.1-RELEASE\nmemory_bytes=1073741824\nprogram=pkg\nroute=  interface: em1\n" +
			"ifconfig=em0: flags=1\nifconfig=\tinet 192.0.2.1 netmask 0xffffff00\nifconfig=em1: flags=1\nifconfig=\tinet 192.0.2.2 netmask 0xffffff00",
		`os_family="FreeBSD";distribution_version="14.1";memory_mb=1024;package_manager="pkgng";service_manager="bsdinit";ipv4="192.0.2.2"`,
	}, {
		"Windows", "system=Win32NT\r\ncaption=Microsoft Windows Server 2022\r\nkernel=10.0.20348.0\r\nnode=WEB\r\ndomain=corp.example\r\naddress=10.0.0.4\r\naddress=10.1.0.4\r\nrouted=10.1.0.4\r\n",
		`os_family="Windows";distribution_major_version="10";fqdn="WEB.corp.example";ipv4="10.1.0.4";package_manager=None`,
	}} {
		facts := parse(c.output)
		for pair := range strings.SplitSeq(c.want, ";") {
			name, want, _ := strings.Cut(pair, "=")
			if got, found := facts.Lookup(name); !found || got.String() != want {
				t.Errorf("%s: %s is %s, want %s", c.name, name, got, want)
			}
		}
	}
}
