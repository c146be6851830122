package sshconfig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// ignored gives the reason why each keyword that is not obeyed forbids nothing that starprov does.
var ignored = map[string]string{
	"it is about something that starprov never does": `AddKeysToAgent BatchMode ClearAllForwardings Compression ControlMaster
		ControlPath ControlPersist DynamicForward EnableEscapeCommandline EnableSSHKeysign EscapeChar ExitOnForwardFailure
		ForkAfterAuthentication ForwardX11 ForwardX11Timeout ForwardX11Trusted GatewayPorts GSSAPIAuthentication
		GSSAPIDelegateCredentials HashKnownHosts HostbasedAcceptedAlgorithms HostbasedAuthentication LocalCommand LocalForward
		ObscureKeystrokeTiming PermitLocalCommand PermitRemoteOpen PKCS11Provider RemoteForward SecurityKeyProvider SendEnv SetEnv
		StreamLocalBindMask StreamLocalBindUnlink Tunnel TunnelDevice UpdateHostKeys XAuthLocation`,
	"it can only add trust":       "NoHostAuthenticationForLocalhost VerifyHostKeyDNS",
	"it is about ssh's own words": "FingerprintHash IgnoreUnknown LogLevel LogVerbose SyslogFacility VersionAddendum VisualHostKey WarnWeakCrypto",
	"each step says that itself":  "ChannelTimeout ConnectionAttempts RemoteCommand RequestTTY StdinNull",
	"it is a hint to the peer":    "IPQoS KbdInteractiveDevices TCPKeepAlive",
}

func TestEveryKeywordIsObeyedOrHarmless(t *testing.T) {
	manual, err := os.ReadFile(filepath.Join(sshfleet.NewOpenSSH(t, "ssh"), "../../share/man/cat5/ssh_config.5"))
	if err != nil {
		t.Fatal(err)
	}
	text := regexp.MustCompile("(?s).\b").ReplaceAllString(string(manual), "")
	_, text, _ = strings.Cut(text, "case-sensitive):")
	text, _, _ = strings.Cut(text, "\nPATTERNS")
	headings := regexp.MustCompile(`(?m)^ {5}([A-Z]\w+)`).FindAllStringSubmatch(text, -1)
	if len(headings) < 100 {
		t.Fatalf("only %d keywords were found in the manual", len(headings))
	}
	accounted := []string{"Host", "Match", "Include"}
	for _, names := range ignored {
		accounted = append(accounted, strings.Fields(names)...)
	}
	for _, heading := range headings {
		if _, obeyed := keywords[strings.ToLower(heading[1])]; obeyed == slices.Contains(accounted, heading[1]) {
			t.Errorf("%s must be either obeyed, or listed with the reason why not", heading[1])
		}
	}
}

func TestValuesAgreeWithNewSSH(t *testing.T) {
	t.Setenv("LOGIN", "from-env")
	for _, text := range []string{
		"User %u", "User ${LOGIN}", "User a%%b-%h-%n-%p-%i", "User %r", "User %C", "User %z", "User ${NOT_SET}",
		"User %u\nMatch user %u\nPort 1", "User ${LOGIN}\nUserKnownHostsFile /%r",
		"UserKnownHostsFile ~root/known", "UserKnownHostsFile ~daemon", "UserKnownHostsFile ~nobody-at-all/known",
		"ConnectTimeout 1d", "ConnectTimeout 2W1h30", "ConnectTimeout 1y", "ConnectTimeout -1", "ConnectTimeout 100000w",
		"RekeyLimit 1G 1h", "RekeyLimit 1.5k", "RekeyLimit default none", "RekeyLimit much",
		"RefuseConnection no", `"RefuseConnection" no`, "Host other\nRefuseConnection no", "Match final\nRefuseConnection no",
		"Match version OpenSSH_*\nRefuseConnection no", "Match version OpenSSH_7*\nPort 1",
		"Match command *\nRefuseConnection no", "Match command \"\"\nPort 1", "Match tagged *\nPort 1", "Match tagged \"\"\nPort 1",
		"ChallengeResponseAuthentication no", "TISAuthentication no\nKbdInteractiveAuthentication yes",
	} {
		file := write(t, t.TempDir()+"/config", text+"\n")
		output, sshErr := exec.Command(sshfleet.NewOpenSSH(t, "ssh"), "-G", "-F", file, "web", "sh").CombinedOutput()
		s, err := resolve(t.Context(), file, "web")
		var knownHosts []string
		if err == nil {
			knownHosts, err = s.Paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
		}
		if (err == nil) != (sshErr == nil) {
			t.Errorf("%q: got the error %v; ssh says %v: %.100s", text, err, sshErr, output)
		}
		if err != nil || sshErr != nil {
			continue
		}
		timeout := "none"
		if s.Text("connecttimeout") != "" {
			timeout = fmt.Sprintf("%.0f", s.Duration("connecttimeout").Seconds())
		}
		printed := strings.ReplaceAll(string(output), "/\n", "\n")
		for _, line := range []string{
			"user " + s.User() + "\n",
			fmt.Sprintln("port", s.Port()),
			fmt.Sprintln("connecttimeout", timeout),
			fmt.Sprintf("rekeylimit %d ", s.Size("rekeylimit")),
			fmt.Sprintln("userknownhostsfile", strings.Join(knownHosts, " ")),
			fmt.Sprintln("kbdinteractiveauthentication", map[bool]string{true: "no", false: "yes"}[s.IsOff("kbdinteractiveauthentication")]),
		} {
			if !strings.Contains(printed, "\n"+line) {
				t.Errorf("%q gives %q, and ssh does not", text, line)
			}
		}
	}
}
