package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
)

// open returns a stream to the hop's SSH port.
func (c *connector) open(ctx context.Context, via *link) (net.Conn, error) {
	if via != nil {
		return via.tunnel(ctx, "tcp", c.hop.address())
	}
	if c.hop.proxyCommand != "" {
		return startProxy(c.hop.proxyCommand, c.hop.config.Dir)
	}
	network := "tcp" + map[string]string{"inet": "4", "inet6": "6"}[strings.ToLower(c.hop.settings.Text("addressfamily"))]
	source, err := c.sourceAddress(ctx, network)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{LocalAddr: source, KeepAlive: -1} // SSH's own keepalives also cross bastions
	conn, err := dialer.DialContext(ctx, network, c.hop.address())
	if err != nil {
		return nil, explainDial(ctx, err)
	}
	return conn, nil
}

// sourceAddress returns the address to connect from, or nil if any will do.
func (c *connector) sourceAddress(ctx context.Context, network string) (net.Addr, error) {
	if name := c.hop.settings.Text("bindaddress"); name != "" {
		local, err := net.DefaultResolver.LookupIPAddr(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("BindAddress: %w", err)
		}
		return &net.TCPAddr{IP: local[0].IP, Zone: local[0].Zone}, nil
	}
	name := c.hop.settings.Text("bindinterface")
	if name == "" {
		return nil, nil
	}
	if strings.Contains(c.hop.settings.HostName(), ":") {
		network = "tcp6"
	}
	source, err := addressOfInterface(name, network)
	if err != nil {
		return nil, fmt.Errorf("BindInterface %s: %w", name, err)
	}
	return source, nil
}

// addressOfInterface prefers IPv4, unless network is "tcp6".
func addressOfInterface(name, network string) (net.Addr, error) {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil, err
	}
	addresses, err := device.Addrs()
	if err != nil {
		return nil, err
	}
	var ipv6 net.Addr
	for _, address := range addresses {
		own, ok := address.(*net.IPNet)
		switch {
		case !ok || own.IP.IsLinkLocalUnicast():
		case own.IP.To4() != nil && network != "tcp6":
			return &net.TCPAddr{IP: own.IP}, nil
		case own.IP.To4() == nil && network != "tcp4" && ipv6 == nil:
			ipv6 = &net.TCPAddr{IP: own.IP}
		}
	}
	if ipv6 == nil {
		return nil, errors.New("it has no address to connect from")
	}
	return ipv6, nil
}
