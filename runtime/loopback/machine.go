package loopback

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"

	"github.com/starprov/starprov/runtime"
)

// Ports are drawn from below the range that systems use for outgoing connections.
const firstPort, portCount = 20000, 12000

var (
	localhost = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	validID   = regexp.MustCompile(`^lo-[0-9a-f]{16}$`)
)

type machine struct {
	id      string
	address netip.AddrPort
	keys    keys
}

// keys is a machine's private data in state: the seeds of two ed25519 keys.
type keys struct {
	Host  []byte `json:"host_key"`
	Login []byte `json:"login_key"`
}

func idOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return fmt.Sprintf("lo-%x", sum[:8])
}

func newMachine(token string) (*machine, error) {
	m := &machine{id: idOf(token), keys: keys{make([]byte, ed25519.SeedSize), make([]byte, ed25519.SeedSize)}}
	rand.Read(m.keys.Host)
	rand.Read(m.keys.Login)
	draw := sha256.Sum256([]byte(m.id))
	own := netip.AddrFrom4([4]byte{127, 1 + draw[0]%254, draw[1], 1 + draw[2]%254})
	listener, err := listen(netip.AddrPortFrom(own, firstPort+binary.BigEndian.Uint16(draw[3:])%portCount))
	if err != nil {
		return nil, err
	}
	m.address = listener.Addr().(*net.TCPAddr).AddrPort()
	return m, listener.Close()
}

// listen takes the nearest thing to address that is free. macOS has no loopback address but 127.0.0.1.
func listen(address netip.AddrPort) (listener net.Listener, err error) {
	for _, ip := range []netip.Addr{address.Addr(), localhost} {
		for _, port := range []uint16{address.Port(), 0} {
			listener, err = net.Listen("tcp4", netip.AddrPortFrom(ip, port).String())
			if err == nil {
				return listener, nil
			}
		}
	}
	return nil, fmt.Errorf("cannot listen on the loopback interface: %w", err)
}

// machineOf checks what it reads, since the id becomes a folder to delete and the address is listened on.
func machineOf(object *runtime.Object) (*machine, error) {
	m := &machine{id: object.Attributes.Get("id").AsString()}
	var err error
	m.address, err = netip.ParseAddrPort(fmt.Sprintf("%s:%d", object.Attributes.Get("host").AsString(), object.Attributes.Get("port").AsInt()))
	if errors.Join(err, json.Unmarshal(object.Private, &m.keys)) != nil || !validID.MatchString(m.id) || !m.address.Addr().IsLoopback() ||
		len(m.keys.Host) != ed25519.SeedSize || len(m.keys.Login) != ed25519.SeedSize {
		return nil, &runtime.Diagnostic{Summary: "the record of this loopback instance is damaged", Hint: "forget it with `starprov state rm`"}
	}
	return m, nil
}

func (m *machine) object(dir string) (*runtime.Object, error) {
	private, err := json.Marshal(m.keys)
	host := runtime.String(m.address.Addr().Unmap().String())
	return &runtime.Object{Private: private, Attributes: runtime.Map(
		runtime.Field{Key: "id", Value: runtime.String(m.id)},
		runtime.Field{Key: "host", Value: host},
		runtime.Field{Key: "private_ip", Value: host},
		runtime.Field{Key: "port", Value: runtime.Int(int64(m.address.Port()))},
		runtime.Field{Key: "dir", Value: runtime.String(dir)},
	)}, err
}
