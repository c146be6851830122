package ssh

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// through reaches host by its name, which only other hosts know.
func through(bastion Config, host *sshfleet.Host) Config {
	return with(direct(host), func(c *Config) { c.Host, c.Jump = host.Name, &bastion })
}

func threeHosts(t *testing.T) (outer, inner, target *sshfleet.Host) {
	fleet := sshfleet.New(t)
	return fleet.MustAdd(t, sshfleet.Options{}), fleet.MustAdd(t, sshfleet.Options{Dropbear: true}), fleet.MustAdd(t, sshfleet.Options{})
}

func wantLogins(t *testing.T, host *sshfleet.Host, want int) {
	t.Helper()
	awaitLog(t, host, fmt.Sprint(want, " logins"), func() bool { return host.Logins() >= want })
	if got := host.Logins(); got != want {
		t.Errorf("%s had %d logins, want %d", host.Name, got, want)
	}
}

func TestChainOfBastions(t *testing.T) {
	outer, inner, target := threeHosts(t)
	pool, config := newPool(t), through(through(direct(outer), inner), target)
	for range 2 {
		wantOutput(t, mustDial(t, pool, config), "head -c 5000000 /dev/zero >&2; hostname", target.Name)
	}
	wantLogins(t, outer, 1)
	wantLogins(t, inner, 1)

	outer.Stop()
	var restart sync.Once
	conn, err := tryDial(t.Context(), pool, config, func(string) { restart.Do(func() { must(t, outer.Start()) }) })
	must(t, err)
	defer conn.Close()
	wantOutput(t, conn, "hostname", target.Name)

	// Other credentials, or another life of the bastion, get a connection of their own.
	mustDial(t, pool, through(with(direct(outer), func(c *Config) { c.User = "root" }), target))
	mustDial(t, pool, through(with(direct(outer), func(c *Config) { c.Pins = &testPins{scope: "new"} }), target))
	wantLogins(t, outer, 4)
}

func TestProxyJumpFromTheUsersConfig(t *testing.T) {
	outer, inner, target := threeHosts(t)
	dir := newHome(t)
	write(t, dir+"/keys/deploy", read(t, outer.Fleet.KeyFile))
	write(t, dir+"/config", fmt.Sprintf("Include conf.d/*\nHost *\nUser deploy\nPort %d\nIdentityFile ~/.ssh/keys/deploy\n", outer.Port))
	write(t, dir+"/conf.d/lab", fmt.Sprintf(`Host gate
		HostName %s
	Match originalhost web* exec "test %%p -gt 0" host nothing
		HostName wrong
	Host web*
		HostName %s
		ProxyJump gate,ssh://%%r@%s:%%p
	Host circle
		ProxyJump circle`, outer.Address, target.Name, inner.Name))
	pool, gate := newPool(t), outer.Endpoint()
	for _, name := range []string{"web1", "web2"} {
		pins := &testPins{scope: name}
		wantOutput(t, mustDial(t, pool, Config{Host: name, Pins: pins}), "hostname", target.Name)
		for _, endpoint := range []string{gate, "host-2:2222 via " + gate, "host-3:2222 via host-2:2222 via " + gate} {
			if _, ok := pins.Lookup(endpoint); !ok {
				t.Errorf("%s has no pin for %s", name, endpoint)
			}
		}
	}
	wantLogins(t, outer, 1)
	wantLogins(t, inner, 1)

	pins := &testPins{scope: "web3"}
	must(t, pins.Pin(t.Context(), gate, keyLine(target.Key)))
	_, err := tryDial(t.Context(), pool, Config{Host: "web3", Pins: pins}, nil)
	wantError(t, err, "bastion: the host key of gate", "has changed")
	mustRefuse(t, Config{Host: "circle"}, "go round in a circle", "Host * !circle")
}

func TestFaultsAtABastion(t *testing.T) {
	fleet := sshfleet.New(t)
	open, off := fleet.MustAdd(t, sshfleet.Options{}), fleet.MustAdd(t, sshfleet.Options{Off: true})
	closed := fleet.MustAdd(t, sshfleet.Options{Config: []string{"AllowTcpForwarding no"}})
	mustRefuse(t, through(direct(closed), open), "does not allow forwarding", "AllowTcpForwarding")
	mustWait(t, through(direct(open), off), "cannot connect to host-2:2222: the bastion "+open.Endpoint()+" cannot reach it", "Connection refused")
	unreachable := "bastion: cannot connect to " + off.Endpoint()
	mustWait(t, through(direct(off), open), unreachable+": connection refused")
	// The bastion's own timeout ends the dial, whether or not its refusal came first.
	mustFail(t, through(with(direct(off), func(c *Config) { c.Timeout = time.Millisecond }), open), unreachable, "(gave up after 1ms)")
	wrongKey, _ := newKey(t)
	mustFail(t, through(with(direct(open), func(c *Config) { c.PrivateKeyFile = wrongKey }), open), "bastion: cannot log in", wrongKey)
}

func TestTunnel(t *testing.T) {
	bastion := sshfleet.Start(t, sshfleet.Options{})
	echo := serveTCP(t, "127.0.0.1:0", func(conn net.Conn) { _, _ = io.CopyN(conn, conn, 5) })
	tunnel, err := newPool(t).Tunnel(direct(bastion))
	must(t, err)
	for range 2 {
		conn, err := tunnel(t.Context(), "tcp", fmt.Sprintf("host-1:%d", bastion.Port))
		must(t, err)
		must(t, conn.Close())
		conn, err = tunnel(t.Context(), "tcp", fmt.Sprintf("127.0.0.1:%d", echo.Port))
		must(t, err)
		must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		fmt.Fprint(conn, "hello")
		if got, err := io.ReadAll(conn); string(got) != "hello" || err != nil {
			t.Errorf("read %q, %v", got, err)
		}
		conn.Close()
	}
	wantLogins(t, bastion, 1)

	_, err = tunnel(t.Context(), "tcp", "127.0.0.1:1")
	if _, final := errors.AsType[permanentError](err); err == nil || final {
		t.Errorf("a port that may yet open gave %#v", err)
	}
	tunnel, err = newPool(t).Tunnel(with(direct(bastion), func(c *Config) { c.PrivateKeyFile += ".missing" }))
	must(t, err)
	if _, err = tunnel(t.Context(), "tcp", "127.0.0.1:1"); !errors.As(err, new(permanentError)) {
		t.Errorf("a missing key gave %#v", err)
	}
}

// lightHost serves logins and nothing else, with a host key of its own.
func lightHost(t testing.TB, address string, server *ssh.ServerConfig) Config {
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewSignerFromKey(private)
	must(t, err)
	server.AddHostKey(key)
	config := serveTCP(t, address, func(conn net.Conn) {
		if _, channels, requests, err := ssh.NewServerConn(conn, server); err == nil {
			go ssh.DiscardRequests(requests)
			for channel := range channels {
				_ = channel.Reject(ssh.Prohibited, "")
			}
		}
	})
	config.HostKey = keyLine(key.PublicKey())
	return config
}

func lightHosts(t testing.TB, count int) []Config {
	keyFile, _ := newKey(t)
	configs := make([]Config, count)
	for i := range configs {
		configs[i] = lightHost(t, fmt.Sprintf("127.254.%d.%d:0", i/250, 1+i%250), &ssh.ServerConfig{
			PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) { return nil, nil },
		})
		configs[i].PrivateKeyFile = keyFile
	}
	return configs
}

func TestTwoHundredHostsBehindOneStockBastion(t *testing.T) {
	bastion, configs := sshfleet.Start(t, sshfleet.Options{Off: true}), lightHosts(t, 200)
	for i := range configs {
		configs[i].Jump = new(direct(bastion))
	}
	var boot sync.Once
	inParallel(t, newPool(t), configs, func(string) {
		boot.Do(func() {
			if err := bastion.Start(); err != nil {
				t.Error(err)
			}
		})
	})
	wantLogins(t, bastion, 1)
}

func TestHostsShareARejectedLoginAtTheirBastion(t *testing.T) {
	defer func(usual []time.Duration) { rejectionPauses = usual }(rejectionPauses)
	rejectionPauses = slices.Repeat([]time.Duration{time.Hour}, len(rejectionPauses))
	bastion, pool := sshfleet.Start(t, sshfleet.Options{Config: []string{"LogLevel VERBOSE"}}), newPool(t)
	wrongKey, _ := newKey(t)
	config := through(with(direct(bastion), func(c *Config) { c.PrivateKeyFile = wrongKey }), bastion)
	for range 20 {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := tryDial(ctx, pool, config, func(string) { cancel() })
		wantError(t, err, "bastion: cannot log in")
		cancel()
	}
	if got := strings.Count(bastion.Log(), "Connection from"); got != 1 {
		t.Errorf("the bastion saw %d connections, want 1", got)
	}
}

// BenchmarkConnect holds connections to 5,000 hosts. Its figures include the servers' ends.
func BenchmarkConnect(b *testing.B) {
	configs := lightHosts(b, 5000)
	inUse := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapInuse + stats.StackInuse
	}
	before, most := inUse(), uint64(0)
	for b.Loop() {
		conns := inParallel(b, newPool(b), configs, nil)
		most = max(most, inUse())
		closeAll(conns)
	}
	b.ReportMetric(float64(most-before)/1024/float64(len(configs)), "KiB/host")
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(configs)), "µs/host")
}
