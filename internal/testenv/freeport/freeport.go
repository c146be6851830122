// Package freeport reserves ports and addresses of loopback, for test servers that cannot be given a listener.
//
// A reservation is a UDP socket that stays open until the process ends. Tests in other processes see it
// too, and it is not in the way of a server's TCP socket.
package freeport

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// These ports lie below those of loopback instances, and below those that the system hands out by itself.
// So nothing takes one while its server starts, or is down.
const firstPort, portCount = 10000, 10000

const maxTries = 1000

// reserved keeps the sockets from the garbage collector, which would close them.
var reserved sync.Map

func reserve(address string) error {
	socket, err := net.ListenPacket("udp4", address)
	if err == nil {
		reserved.Store(address, socket)
	}
	return err
}

// Find returns ports of 127.0.0.1 that are free, and that no other test is given.
func Find(count int) ([]string, error) {
	ports := make([]string, count)
	for i := range ports {
		port, err := findPort()
		if err != nil {
			return nil, err
		}
		ports[i] = port
	}
	return ports, nil
}

func findPort() (port string, err error) {
	for range maxTries {
		port = strconv.Itoa(firstPort + rand.N(portCount))
		err = reservePort("127.0.0.1:" + port)
		if err == nil {
			return port, nil
		}
	}
	return "", fmt.Errorf("no port is free: %w", err)
}

func reservePort(address string) error {
	if err := reserve(address); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

// Network returns the first three parts of addresses that no other test is given, such as "127.8.9". It needs Linux.
func Network() (network string, err error) {
	for range maxTries {
		network = fmt.Sprintf("127.%d.%d", 1+rand.N(250), rand.N(250))
		err = reserve(fmt.Sprintf("%s.1:%d", network, firstPort))
		if err == nil {
			return network, nil
		}
	}
	return "", fmt.Errorf("no network is free: %w", err)
}
