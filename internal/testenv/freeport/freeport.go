// Package freeport finds ports for test servers that cannot be given a listener.
package freeport

import (
	"net"
	"strconv"
)

// Find returns distinct ports of loopback that were free a moment ago.
func Find(count int) (ports []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
