package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/starprov/starprov/internal/hint"
)

// clientVariables has the parameters that libpq acts on and pgx does not, each with its environment
// variable if it has one. pgx would send them to the server, which refuses them.
var clientVariables = map[string]string{
	"hostaddr":                  "PGHOSTADDR",
	"keepalives":                "",
	"keepalives_idle":           "",
	"keepalives_interval":       "",
	"keepalives_count":          "",
	"fallback_application_name": "",
	"sslcrl":                    "PGSSLCRL",
	"sslcrldir":                 "PGSSLCRLDIR",
	"ssl_min_protocol_version":  "PGSSLMINPROTOCOLVERSION",
	"ssl_max_protocol_version":  "PGSSLMAXPROTOCOLVERSION",
	"gssencmode":                "PGGSSENCMODE",
	"requirepeer":               "PGREQUIREPEER",
	// These make no difference to a state.
	"gsslib":             "",
	"gssdelegation":      "",
	"sslcompression":     "",
	"load_balance_hosts": "",
}

// clientSettings holds the values of clientVariables' parameters.
type clientSettings map[string]string

// parseConfig reads a URL, which has no query yet, and its parameters as libpq does.
func parseConfig(address string, hasHost bool, query url.Values) (*pgx.ConnConfig, error) {
	config, err := parseWithDriver(address, query)
	if err != nil {
		return nil, err
	}
	settings := takeClientSettings(config.RuntimeParams)
	if settings["hostaddr"] != "" && (isSocket(config.Host) || !hasHost && !namesHost(query)) {
		// The address then also stands for the server in its certificate and in the password file.
		query.Set("host", settings["hostaddr"])
		config, err = parseWithDriver(address, query)
		if err != nil {
			return nil, err
		}
		takeClientSettings(config.RuntimeParams)
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], settings["fallback_application_name"], "starprov")
	if config.RuntimeParams["client_encoding"] == "auto" {
		config.RuntimeParams["client_encoding"] = "UTF8"
	}
	return config, settings.apply(&config.Config)
}

func parseWithDriver(address string, query url.Values) (*pgx.ConnConfig, error) {
	return pgx.ParseConfig(address + "?" + strings.ReplaceAll(query.Encode(), "+", "%20"))
}

func namesHost(query url.Values) bool {
	return cmp.Or(query.Get("host"), os.Getenv("PGHOST"), query.Get("service"), os.Getenv("PGSERVICE")) != ""
}

func isSocket(host string) bool {
	network, _ := pgconn.NetworkAddress(host, 0)
	return network == "unix"
}

// takeClientSettings removes them from the parameters that go to the server.
func takeClientSettings(parameters map[string]string) clientSettings {
	settings := clientSettings{}
	for name, variable := range clientVariables {
		value, given := parameters[name]
		if !given {
			value = os.Getenv(variable)
		}
		settings[name] = value
		delete(parameters, name)
	}
	return settings
}

func (s clientSettings) apply(config *pgconn.Config) error {
	// pgx keeps the first attempt to connect apart from the others.
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	attempts := append([]*pgconn.FallbackConfig{first}, config.Fallbacks...)
	dialer, err := s.dialer(config.ConnectTimeout)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.checkSupported(attempts), s.setAddresses(attempts), s.restrictTLS(attempts)); err != nil {
		return err
	}
	config.Host = first.Host
	config.DialFunc = dialer.DialContext
	return nil
}

// checkSupported refuses a protection that we cannot give.
func (s clientSettings) checkSupported(attempts []*pgconn.FallbackConfig) error {
	switch s["gssencmode"] {
	case "", "disable", "prefer":
	case "require":
		return hint.With(errors.New("gssencmode=require: starprov cannot encrypt with GSSAPI"), "use gssencmode=prefer with sslmode=verify-full")
	default:
		return errors.New("gssencmode must be disable or prefer")
	}
	for _, attempt := range attempts {
		if s["requirepeer"] != "" && isSocket(attempt.Host) {
			return hint.With(errors.New("requirepeer: starprov cannot check who owns the server's socket"), "leave it out, or connect over TLS")
		}
	}
	return nil
}

// setAddresses has each host reached at its hostaddr. The name stays in the attempt's TLS settings.
func (s clientSettings) setAddresses(attempts []*pgconn.FallbackConfig) error {
	if s["hostaddr"] == "" {
		return nil
	}
	addresses := strings.Split(s["hostaddr"], ",")
	hosts := byHost(attempts)
	if len(addresses) != len(hosts) {
		return fmt.Errorf("hostaddr must have one address for each host: it has %d for %d", len(addresses), len(hosts))
	}
	for i, address := range addresses {
		if address == "" {
			continue
		}
		if _, err := netip.ParseAddr(address); err != nil {
			return hint.With(fmt.Errorf("hostaddr must be an IP address, not %q", address), "give a name as the host")
		}
		for _, attempt := range hosts[i] {
			attempt.Host = address
		}
	}
	return nil
}

// byHost groups attempts by the entry of the host list that they are for. An entry has two when it is
// tried both with TLS and without.
func byHost(attempts []*pgconn.FallbackConfig) (hosts [][]*pgconn.FallbackConfig) {
	for len(attempts) > 0 {
		count := 1
		if len(attempts) > 1 && attempts[0].Host == attempts[1].Host && (attempts[0].TLSConfig == nil) != (attempts[1].TLSConfig == nil) {
			count = 2
		}
		hosts = append(hosts, attempts[:count])
		attempts = attempts[count:]
	}
	return hosts
}

func (s clientSettings) dialer(timeout time.Duration) (*net.Dialer, error) {
	var invalid error
	number := func(name, byDefault string) int {
		value, err := strconv.ParseInt(cmp.Or(s[name], byDefault), 10, 32)
		if err != nil {
			invalid = fmt.Errorf("%s must be a whole number", name)
		}
		return int(value)
	}
	dialer := &net.Dialer{
		Timeout:   timeout,
		KeepAlive: -1, // KeepAliveConfig alone decides
		KeepAliveConfig: net.KeepAliveConfig{
			Enable:   number("keepalives", "1") != 0,
			Idle:     time.Duration(number("keepalives_idle", "0")) * time.Second,
			Interval: time.Duration(number("keepalives_interval", "0")) * time.Second,
			Count:    number("keepalives_count", "0"),
		},
	}
	return dialer, invalid
}
