package winrm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	krbclient "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/starprov/starprov/comm"
)

// ticketReuse is far shorter than any ticket lives.
const ticketReuse = 5 * time.Minute

type kerberos struct {
	config   Config
	settings *krbconfig.Config
	latest   atomic.Pointer[ticket]
}

// ticket admits one user to the host's HTTP service.
type ticket struct {
	messages.Ticket
	key     types.EncryptionKey
	user    types.PrincipalName
	realm   string
	fetched time.Time
}

func newKerberos(config Config) (*kerberos, error) {
	named := os.Getenv("KRB5_CONFIG")
	file := cmp.Or(named, "/etc/krb5.conf")
	text, err := os.ReadFile(file)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		text, err = []byte("[libdefaults]\ndns_lookup_kdc = true\n"), nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading Kerberos's settings: %w", err)
	}
	settings, err := krbconfig.NewFromString(string(text))
	if _, harmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !harmless {
		return nil, fmt.Errorf("reading %s: %w", file, err)
	}
	// As for MIT's tools, a realm that the file does not list is looked up in DNS.
	settings.LibDefaults.DNSLookupKDC = settings.LibDefaults.DNSLookupKDC || !strings.Contains(string(text), "dns_lookup_kdc")
	return &kerberos{config: config, settings: settings}, nil
}

func (k *kerberos) login(ctx context.Context, c *channel) error {
	ticket, err := k.ticket(ctx)
	if err != nil {
		return err
	}
	session, token, err := startKerberosSession(ticket, c.binding)
	if err != nil {
		return err
	}
	reply, proof, err := c.negotiate(ctx, token)
	switch {
	case err != nil:
		return err
	case reply.status != http.StatusOK && !offers(reply, "Kerberos") && proof == nil:
		return switchedOff(k.config, reply)
	case reply.status != http.StatusOK:
		k.latest.Store(nil)
		return comm.WithHint(fmt.Errorf("%w: the host did not accept the Kerberos ticket of %s", errRefused, ticket.user.PrincipalNameString()),
			"the account must be allowed to use WinRM, the clocks must agree, and "+k.service()+" must belong to this host")
	}
	if err := session.confirm(proof); err != nil {
		return permanent{fmt.Errorf("the host did not prove that it is %s: %w", k.service(), err)}
	}
	if !k.config.HTTPS {
		c.sealer = session
		return session.checkCipher()
	}
	return nil
}

func (k *kerberos) service() string { return "HTTP/" + strings.ToLower(k.config.Host) }

func (k *kerberos) ticket(ctx context.Context) (*ticket, error) {
	if latest := k.latest.Load(); latest != nil && time.Since(latest.fetched) < ticketReuse {
		return latest, nil
	}
	// The library takes no context, but gives up on each KDC by itself within seconds.
	fetched := make(chan error, 1)
	var fresh *ticket
	go func() {
		var err error
		fresh, err = k.fetch()
		fetched <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-fetched:
		if err == nil {
			k.latest.Store(fresh)
		}
		return fresh, err
	}
}

func (k *kerberos) fetch() (*ticket, error) {
	client, err := k.newClient()
	if err != nil {
		return nil, permanent{err}
	}
	defer client.Destroy()
	fresh := &ticket{user: client.Credentials.CName(), realm: client.Credentials.Domain(), fetched: time.Now()}
	err = client.AffirmLogin()
	if err == nil {
		fresh.Ticket, fresh.key, err = client.GetServiceTicket(k.service())
	}
	if err != nil {
		return nil, k.explain(err, fresh.user.PrincipalNameString()+"@"+fresh.realm)
	}
	return fresh, nil
}

func (k *kerberos) newClient() (*krbclient.Client, error) {
	plain := krbclient.DisablePAFXFAST(true) // Active Directory does not negotiate it
	name, realm, _ := strings.Cut(k.config.User, "@")
	realm = strings.ToUpper(realm)
	if k.config.Password != "" {
		realm = cmp.Or(realm, k.settings.LibDefaults.DefaultRealm)
		if realm == "" || strings.Contains(name, `\`) {
			return nil, comm.WithHint(fmt.Errorf("the Kerberos realm of %s is not known", name), "write the user as name@EXAMPLE.COM")
		}
		return krbclient.NewWithPassword(name, realm, k.config.Password, k.settings, plain), nil
	}
	file := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())), "FILE:")
	cache, err := loadTickets(file)
	if err != nil {
		return nil, comm.WithHint(fmt.Errorf("there is no password, and no Kerberos tickets could be read: %w", err),
			"give a password, or run kinit with KRB5CCNAME set to a file")
	}
	holder := cache.GetClientPrincipalName().PrincipalNameString()
	if name != "" && !strings.EqualFold(name, holder) || realm != "" && realm != cache.GetClientRealm() {
		return nil, comm.WithHint(fmt.Errorf("the tickets in %s are those of %s@%s, not of %s", file, holder, cache.GetClientRealm(), k.config.User),
			"run kinit for that user, or give a password")
	}
	return krbclient.NewFromCCache(cache, k.settings, plain)
}

func loadTickets(file string) (cache *credentials.CCache, err error) {
	defer func() {
		if recover() != nil { // the library reads past the end of a short file
			err = fmt.Errorf("%s is damaged", file)
		}
	}()
	return credentials.LoadCCache(file)
}

// explain goes by the text of the library's errors, which wrap nothing.
func (k *kerberos) explain(err error, user string) error {
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case says("KDC_ERR_PREAUTH_FAILED"), says("KDC_ERR_C_PRINCIPAL_UNKNOWN"), says("password/keytab incorrect"):
		return fmt.Errorf("%w: wrong user name or password for %s", errRefused, user)
	case says("KDC_ERR_CLIENT_REVOKED"), says("KDC_ERR_KEY_EXPIRED"):
		return permanent{fmt.Errorf("the account %s is locked or disabled, or its password has expired", user)}
	case says("KRB_AP_ERR_SKEW"), says("clock skew"):
		return permanent{errors.New("this machine's clock is too far from the Kerberos server's")}
	case says("KDC_ERR_S_PRINCIPAL_UNKNOWN") && net.ParseIP(k.config.Host) != nil:
		return permanent{comm.WithHint(fmt.Errorf("the realm knows no service %s", k.service()), "Kerberos needs the host's full name, not its address")}
	case says("KDC_ERR_S_PRINCIPAL_UNKNOWN"):
		return comm.WithHint(fmt.Errorf("%w: the realm knows no service %s", errRefused, k.service()), "use the host's full name, as the domain knows it")
	case k.config.Password == "" && !says("Networking_Error"):
		return permanent{comm.WithHint(fmt.Errorf("the Kerberos tickets of %s are of no use: %w", user, err), "run kinit again")}
	}
	return comm.WithHint(fmt.Errorf("getting a Kerberos ticket for %s: %w", user, err), "this machine must reach the realm's KDC itself; see /etc/krb5.conf")
}
